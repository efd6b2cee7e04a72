#pragma once

#include <catena/catena.hpp>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace catena::tests {

using MakeOptimizer = std::function<Optimizer(Link&)>;

struct OptimizerCase {
  MakeOptimizer make;
  /// The hyperparameter that a schedule changes.
  const char* scheduled = "lr";
};

/// Every optimizer and hook, under its name in the fixtures.
const std::map<std::string, OptimizerCase>& optimizer_cases();
std::vector<std::string> optimizer_case_names();

}  // namespace catena::tests
