#pragma once

#include <catena/core/elementwise_kernel.hpp>
#include <limits>

#include "functions/common.hpp"

// Built-in functions that are one formula, from which their derivatives are derived.
namespace catena::functions {

using E = const Expr&;

inline constexpr double infinity = std::numeric_limits<double>::infinity();

Variable apply_builtin(const Tape& tape, std::initializer_list<Argument<Variable>> arguments);

/// The first argument is a variable, and the others are variables of its dtype, or numbers. The formula must be a
/// lambda that captures nothing: it is traced once.
template <class Lambda, class... Args>
Variable elementwise(const char* name, Lambda formula, const Args&... args) {
  static_assert(std::is_empty_v<Lambda>);
  static const Tape& tape = trace(name, formula);
  return apply_builtin(tape, {Argument<Variable>(args)...});
}

/// The same for a function of x whose value and gradient are in formulas.inc, which the CPU has compiled. Higher
/// derivatives are derived from the value's formula.
Variable compiled(Formula value, Formula gradient, const Variable& x);

/// `softplus(x) - max(x, 0)`, where 0 counts as negative. `abs` would give it no slope there.
inline Expr softplus_excess(E x) { return log1p(exp(where(x > 0, -x, x))); }

/// Of a probability `p` against one with the logit `x`. A certain outcome that is right costs 0.
inline Expr binary_cross_entropy(E x, E p) {
  const Expr slope = where(x > 0, 1 - p, -p);
  return where((slope == 0) & (abs(x) == infinity), 0, slope * x) + softplus_excess(x);
}

/// `sqrt` with slope 0 at 0, where a norm has no derivative.
inline Expr root(E square) { return where(square == 0, 0, sqrt(square)); }

}  // namespace catena::functions
