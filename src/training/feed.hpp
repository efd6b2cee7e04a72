#pragma once

#include <catena/training/batch_function.hpp>

namespace catena::detail {

/// Converts examples for `model`, calls `function` on the batch and returns its result. The model reports as "main",
/// and the result is reported as "main/loss" if nothing else was.
Variable feed(const std::vector<Example>& examples, Link& model, const BatchFunction& function,
              const BatchOptions& options);

}  // namespace catena::detail
