#pragma once

#include <catena/autograd/variable.hpp>
#include <catena/core/elementwise_kernel.hpp>

namespace catena {

/// A differentiable function from one formula, written as for an ElementwiseKernel. Its derivatives of every order are
/// derived from the formula, and each is one pass too.
///
///     const ElementwiseFunction swish("swish", [](Expr x, Expr beta) { return x / (1 + exp(-beta * x)); });
///     Variable y = swish(x, 1.5);
class ElementwiseFunction {
 public:
  template <class Callable>
  ElementwiseFunction(std::string name, const Callable& formula) : tape_(&detail::trace(std::move(name), formula)) {}

  /// Each argument is a variable, an array or a number. They broadcast, and the floating-point ones share one dtype.
  template <class... Args>
  Variable operator()(const Args&... args) const {
    return run({Argument(args)...});
  }

 private:
  using Argument = detail::Argument<Variable>;

  Variable run(std::initializer_list<Argument> arguments) const;

  const detail::Tape* tape_;
};

}  // namespace catena
