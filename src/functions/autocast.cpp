#include "functions/autocast.hpp"

#include "functions/common.hpp"
#include "kernels/cast_cache.hpp"
#include "kernels/map_queue.hpp"

namespace catena::functions {

Variable narrowed(const Variable& x) {
  const Dtype dtype = thread_context.modes.autocast;
  if (dtype == Dtype::float32 || !x.defined() || x.dtype() == dtype || !is_floating(x.dtype()) ||
      accumulator_dtype(x.dtype()) != Dtype::float32) {
    return x;
  }
  CastCache* const cache = thread_context.cast_cache;
  if (cache == nullptr) return cast(x, dtype);
  // Each use gets a node of its own, so the gradients of a weight's uses are added in float32.
  return Operation("cast", {&x})
      .record(cache->rounded(x.array(), dtype, handle_of(x)->is_parameter), retain_nothing, [](BackwardContext& c) {
        const Array total = c.accumulator(0);
        if (!total.defined()) return cast(c.grad_output(), c.input_dtype(0));
        map_into(Formula::add, {&total}, {total, c.grad_output().array()});
        return Variable();
      });
}

void narrow_all(std::span<Variable> inputs) {
  MapQueue queue(inputs[0].defined() && !inputs[0].device().is_host());
  for (Variable& x : inputs) x = narrowed(x);
  queue.settle();
}

}  // namespace catena::functions
