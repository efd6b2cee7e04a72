#pragma once

#include <catena/optimizers/optimizer.hpp>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace bench {

/// A step is `optimizer.update(loss)`.
struct Workload {
  std::shared_ptr<catena::Link> model;
  catena::Optimizer optimizer;
  std::function<catena::Variable()> loss;
};

struct NamedWorkload {
  std::string name;
  Workload (*make)(const catena::Device& device);
};

/// The networks that the programs in peers/ define, written with Catena's public API.
std::vector<NamedWorkload> workloads();

}  // namespace bench
