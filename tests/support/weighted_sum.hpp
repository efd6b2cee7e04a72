#pragma once

#include "support/support.hpp"

namespace catena::tests {

/// The eighths that the fixtures use as the gradients of outputs, from position `first` on.
inline Array pattern_like(const Array& y, std::int64_t first) {
  Values eighths;
  for (std::int64_t i = first; i < first + y.size(); ++i) eighths.push_back(static_cast<double>(i * 7 % 17 - 8) / 8);
  return make_array(eighths, y.shape()).astype(y.dtype()).to(y.device());
}

/// All elements of all variables, in one list.
inline Values all_values(VariableSpan xs) {
  Values all;
  for (const Variable& x : xs) {
    const Values more = values(x);
    all.insert(all.end(), more.begin(), more.end());
  }
  return all;
}

/// The gradients of the outputs, weighted by that pattern, for the inputs that require one. Zeros stand for none.
inline Variables pattern_gradients(VariableSpan ys, VariableSpan xs, bool with_graph = false) {
  Variables outputs;
  GradOptions options{.enable_double_backprop = with_graph};
  for (std::int64_t first = 0; const Variable& y : ys) {
    if (y.requires_grad()) {
      outputs.push_back(y);
      options.grad_outputs.push_back(pattern_like(y.array(), first));
    }
    first += y.size();
  }
  Variables inputs;
  for (const Variable& x : xs) {
    if (x.requires_grad()) inputs.push_back(x);
  }
  Variables gradients = grad(outputs, inputs, options);
  for (int i = 0; i < inputs.size(); ++i) {
    if (!gradients[i].defined()) gradients[i] = zeros_like(inputs[i].array());
  }
  return gradients;
}

}  // namespace catena::tests
