// A fused operation is one node of the graph that stands for a composite of several. It is a struct that holds the
// operation's settings, never a Variable, and has these members:
//
//   Variables composite(VariableSpan x) const
//       The definition, in differentiable operations. It gives the higher derivatives, it is what an exporter sees, and
//       the tests compare the fast passes with it.
//   bool supports(VariableSpan x)
//       Whether to fuse this call. If not, the composite is recorded as its parts.
//   Arrays forward(VariableSpan x)
//       Optional: the fast forward pass. It may keep arrays in the struct for `backward`.
//   Arrays backward(const BackwardContext& c) const
//       Optional: the fast backward pass, which returns the gradients of the inputs in order.
//   Retain retain (a static constant, or a field that `forward` may set)
//       What the node keeps. That must include all inputs, from which backward may compute the composite again, unless
//       there is a `composite_backward`, which `fused_rule` describes.
//
// Either fast pass may decline, as a fast kernel does, by returning no defined array. The composite then does its work.
#pragma once

#include <algorithm>
#include <utility>

#include "base/thread_context.hpp"
#include "functions/common.hpp"
#include "kernels/launch.hpp"

namespace catena::functions {

/// False while fast kernels are switched off, and during an export, which needs the parts of each layer.
inline bool may_fuse_layers() noexcept {
  return thread_context.modes.fast_kernels && thread_context.modes.fuses_layers;
}

/// Whether the device of x has a family of kernels/layers, and x has elements for its kernels to work on.
template <class Family>
bool has_kernels(const Variable& x) {
  return x.size() > 0 && Family::of(x.device()) != nullptr;
}

/// The backward rule of a fused operation. It takes the fast pass unless the gradients are to be differentiated again.
///
/// An operation that is one node on every device passes this to `Operation::record` itself, and needs no `supports`,
/// `forward` or `retain`. In the place of `composite` it may have `void composite_backward(BackwardContext&) const`,
/// which sets the gradients with differentiable operations.
template <class Fused>
auto fused_rule(Fused fused) {
  return [fused = std::move(fused)](BackwardContext& c) {
    Arrays gradients;
    if constexpr (requires { fused.backward(c); }) {
      if (!records_graph()) gradients = fused.backward(c);
    }
    if (std::ranges::any_of(gradients, &Array::defined)) {
      for (int i = 0; i < gradients.size(); ++i) {
        if (c.needs_grad(i)) c.set_grad(i, std::move(gradients[i]));
      }
    } else if constexpr (requires { fused.composite_backward(c); }) {
      fused.composite_backward(c);
    } else {
      Variables x;
      const Variables ys = [&] {
        const ScopedValue with_graph(thread_context.modes.enable_backprop, true);
        for (int i = 0; i < c.input_count(); ++i) x.push_back(c.input(i));
        return fused.composite(x);
      }();
      differentiate_again(c, x, ys);
    }
  };
}

/// Applies a fused operation to `x`, as one node named `label` or else as its composite.
template <class Fused>
Variables apply_fused(const char* label, Fused fused, VariableSpan x) {
  const WithoutAutocast already_cast;  // as it is when backward computes the composite again
  if (!may_fuse_layers() || !fused.supports(x)) return fused.composite(x);
  const auto inputs = addresses_of(x);
  Operation operation(label, inputs);
  Arrays ys;
  if constexpr (requires { fused.forward(x); }) ys = fused.forward(x);
  if (std::ranges::none_of(ys, &Array::defined)) {
    const NoBackprop no_graph;
    ys.clear();
    for (const Variable& y : fused.composite(x)) ys.push_back(y.array());
  }
  const Retain retain = fused.retain;
  return operation.record_all(ys, retain, fused_rule(std::move(fused)));
}

}  // namespace catena::functions
