#pragma once

#include <catena/core/arithmetic.hpp>
#include <catena/functions/arithmetic.hpp>
#include <catena/functions/manipulation.hpp>
#include <catena/functions/reduction.hpp>

#include "autograd/record.hpp"
#include "core/checks.hpp"
#include "core/elementwise.hpp"
#include "core/layout.hpp"

// What most families of functions need.
namespace catena::functions {

using namespace detail;

/// A formula of one floating-point input.
inline Array unary(std::string_view operation, Formula formula, const Variable& x) {
  check_floating(operation, "x", x.array());
  return map(formula, {x.array()});
}

/// x where `mask` is positive, and zero elsewhere. The mask gets no gradient.
Variable masked(const Variable& mask, const Variable& x);

/// `sum_to` or `cast` that add nothing to the graph where they would change nothing.
inline Variable unbroadcast(Variable gradient, const BackwardContext& context, int input) {
  const Shape& shape = context.input_shape(input);
  return gradient.shape() == shape ? std::move(gradient) : sum_to(gradient, shape);
}
inline Variable as_dtype(const Variable& x, Dtype dtype) { return x.dtype() == dtype ? x : cast(x, dtype); }

}  // namespace catena::functions
