#pragma once

#include <catena/core/elementwise_kernel.hpp>
#include <limits>

#include "functions/common.hpp"

// `elementwise` turns a formula into a differentiable function: it checks the arguments, runs the formula in one pass
// on any device, and records the graph. CONTRIBUTING.md says which of its forms to use.
namespace catena::functions {

/// Keeps the parameter lists of formulas short.
using E = const Expr&;

inline constexpr double infinity = std::numeric_limits<double>::infinity();

/// Applies a traced formula. The first argument is a floating-point variable, and the others are variables of its dtype
/// or numbers. All variables are retained for the backward pass.
Variable apply_builtin(const Tape& tape, std::initializer_list<Argument<Variable>> arguments);

/// Sets the gradients of the first inputs of `tape`, and returns it.
const Tape& with_gradients(const Tape& tape, std::initializer_list<const Tape*> gradients);

/// Applies a lambda to arguments like those of `apply_builtin`. Derivatives of every order are derived from the lambda.
/// It is traced only once, so it must capture nothing.
template <class Lambda, class... Args>
Variable elementwise(const char* name, Lambda formula, const Args&... args) {
  static_assert(std::is_empty_v<Lambda>);
  static const Tape& tape = trace(name, formula);
  return apply_builtin(tape, {Argument<Variable>(args)...});
}

/// A formula, with shorter forms of the gradients of its first arguments than those that would be derived. A gradient
/// takes the formula's arguments and then gy. Higher derivatives are derived from it.
template <class Lambda, class... Gradients>
struct WithGradient {
  WithGradient(Lambda /*formula*/, Gradients... /*gradients*/) {}
};

template <class Lambda, class... Gradients, class... Args>
Variable elementwise(const char* name, WithGradient<Lambda, Gradients...> /*formula*/, const Args&... args) {
  static const Tape& tape = with_gradients(trace(name, Lambda()), {&trace(format("{}_grad", name), Gradients())...});
  return apply_builtin(tape, {Argument<Variable>(args)...});
}

/// Applies a formula of formulas.inc, which the CPU runs compiled and not interpreted. `gradient(x, gy)` is another
/// such formula. A backward pass that records a graph derives the gradient from `formula` instead.
Variable elementwise(Formula formula, const Variable& x, Formula gradient);

/// Returns the gradient of the input, given the retained variable and the gradient of the output.
using GradientFunction = Variable (*)(const Variable& retained, const Variable& gy);

/// Applies a formula of formulas.inc whose gradient is a differentiable function of its own. `retain` is
/// `retain_output` or `retain_inputs`. The ONNX exporter looks the operation up by the formula's name. If `gradient` is
/// a single formula, naming it as `in_place` lets backward write over gy.
Variable elementwise(Formula formula, const Variable& x, Retain retain, GradientFunction gradient,
                     std::optional<Formula> in_place = {});

/// `softplus(x) - max(x, 0)`. It uses `where` and not `abs`, whose slope of 0 at x = 0 would make the gradient wrong.
inline Expr softplus_excess(E x) { return log1p(exp(where(x > 0, -x, x))); }

/// The cross entropy between a target probability p and a prediction with the logit x. An infinite logit that agrees
/// with the target costs 0.
inline Expr binary_cross_entropy(E x, E p) {
  const Expr slope = where(x > 0, 1 - p, -p);
  return where((slope == 0) & (abs(x) == infinity), 0, slope * x) + softplus_excess(x);
}

/// Its derivative with respect to x, `sigmoid(x) - p`, which keeps its digits where the prediction is nearly right.
inline Expr binary_cross_entropy_slope(E x, E p) {
  const Expr small = sigmoid(where(x > 0, -x, x));
  return where(x > 0, (1 - p) - small, small - p);
}

/// `sqrt` with slope 0 at 0, where a norm has no derivative.
inline Expr root(E square) { return where(square == 0, 0, sqrt(square)); }

}  // namespace catena::functions
