#pragma once

#include "support/support.hpp"

namespace catena::tests {

struct ExportCase {
  /// The inputs for a batch of that size.
  std::function<std::vector<Array>(std::int64_t)> inputs;
  std::function<std::vector<Variable>(const std::vector<Variable>&)> model;
  /// Operators that the graph must have.
  std::vector<std::string> operators;
  onnx::ExportOptions options = {};
  /// The names of the inputs' free sizes, if they are more than the batch.
  std::vector<std::string> free_sizes = {};
};

/// Each is made when it is asked for, as it owns a model.
const std::map<std::string, std::function<ExportCase()>>& export_cases();

}  // namespace catena::tests
