// Compares a layer's fast kernels with its composite definition, within a property.
#pragma once

#include "support/picks.hpp"
#include "support/support.hpp"

namespace catena::tests {

using LayerFunction = std::function<Variable(const Variables&)>;

/// The result and the gradients of all inputs. Each call draws the same random numbers.
inline Values forward_and_backward(const LayerFunction& function, const Arrays& inputs) {
  Variables xs;
  for (const Array& x : inputs) xs.push_back(leaf(x));
  const detail::ScopedValue same_noise(random::default_generator(), Generator(5));
  const Variable y = function(xs);
  Generator generator(2);
  Array seed = y.array() * 0;  // in the layout of y
  seed += random::randint(-2, 3, y.shape(), {.generator = &generator}).astype(y.dtype()).to(y.device());
  Values all = values(y);
  for (const Variable& gradient : grad({y}, xs, {.grad_outputs = {seed}})) {
    const Values more = values(gradient);
    all.insert(all.end(), more.begin(), more.end());
  }
  return all;
}

inline void expect_fast_equals_composite(const LayerFunction& function, const Arrays& inputs, double tolerance = 0) {
  Values wanted;
  {
    const FastKernels off(false);
    wanted = forward_and_backward(function, inputs);
  }
  expect_on_each_target([&] { return forward_and_backward(function, inputs); }, wanted, tolerance);
}

inline double tolerance_of(Dtype dtype) { return dtype == Dtype::float64 ? 1e-10 : 5e-4; }

}  // namespace catena::tests
