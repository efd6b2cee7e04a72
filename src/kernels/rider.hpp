#pragma once

#include "kernels/backend.hpp"
#include "platform/float_mode.hpp"

namespace catena::detail {

/// An elementwise call that a replay offers to the kernel beside it, through `thread_context.rider`. A product or a
/// convolution runs it on each block that it has finished, as its epilogue. A reduction runs it on each block that it
/// is about to read. Either way the block is used while it is in the cache. If a product does not take the offer, the
/// replay runs the call after it. A reduction always takes it.
struct Rider {
  AnyFormula formula;
  /// Each array has one element, or the dtype and the dense layout of `shared`.
  std::span<const Array* const> outputs;
  std::span<const Operand> inputs;
  /// The result of the product, or the input of the reduction.
  const Array* shared;
  /// Whether the call must run before the kernel.
  bool leads = false;
  bool is_taken = false;
  /// A product flushes denormals, which the call must not do.
  std::uint64_t float_mode = FloatMode::current();
};

}  // namespace catena::detail
