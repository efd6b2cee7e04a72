#pragma once

#include <catena/links/link.hpp>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace bench {

struct Workload {
  std::shared_ptr<catena::Link> model;
  std::function<void()> step;
  /// Writes the model as an ONNX file. Only the inference workloads set it.
  std::function<void(const std::string& path)> export_onnx = {};
  /// Runs the forward pass alone. Only the training workloads set it.
  std::function<catena::Variable()> loss = {};
  /// The step with its result, for a static graph. It is unset if the step differs from call to call.
  std::function<catena::Variable()> repeatable = {};
};

struct NamedWorkload {
  std::string name;
  Workload (*make)(const catena::Device& device);
  /// Such a workload runs only if it is named, and by default under an Autocast of bfloat16.
  bool is_for_a_gpu = false;
};

/// The networks that the programs in peers/ define, written with Catena's public API.
std::vector<NamedWorkload> workloads();

}  // namespace bench
