#pragma once

#include <catena/autograd/variable.hpp>
#include <functional>

// Whole derivatives of a function at a point. x need not require a gradient, and no gradient is stored anywhere. A
// function of several variables captures the others.
namespace catena::functions {

/// Options for `jacobian`, `hessian` and `jvp`.
struct DerivativeOptions {
  /// Whether the result can be differentiated in turn, with respect to x or to the parameters that f uses.
  bool enable_double_backprop = false;
};

/// The derivative of each element of f(x) with respect to each element of x. Its shape is that of f(x) followed by that
/// of x. It runs f once, and backward once for each element of the result.
Variable jacobian(const std::function<Variable(const Variable&)>& f, const Variable& x,
                  const DerivativeOptions& options = {});

/// The second derivatives of an f that gives one element. The result has the shape of x twice.
Variable hessian(const std::function<Variable(const Variable&)>& f, const Variable& x,
                 const DerivativeOptions& options = {});

/// f(x) and its derivative in the direction v, which has the shape of x: the Jacobian times v. It runs backward twice,
/// so f needs second derivatives.
std::pair<Variable, Variable> jvp(const std::function<Variable(const Variable&)>& f, const Variable& x,
                                  const Variable& v, const DerivativeOptions& options = {});

}  // namespace catena::functions
