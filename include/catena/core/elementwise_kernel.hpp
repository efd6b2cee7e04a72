#pragma once

#include <catena/core/array.hpp>
#include <catena/core/expr.hpp>
#include <concepts>
#include <initializer_list>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace catena {

namespace detail {

struct Tape;

/// The most operands that a formula may have, counting its inputs and its results.
inline constexpr std::size_t max_operands = 16;

/// An array or a number.
template <class Handle>
struct Argument {
  Argument(Handle value) : handle(std::move(value)) {}
  Argument(Scalar value) : scalar(value), is_scalar(true) {}

  Handle handle;
  Scalar scalar;
  bool is_scalar = false;
};

Expr formula_input(std::size_t index);
const Tape& record_formula(std::string name, std::size_t inputs, const std::vector<Expr>& results);

/// Calls `formula` with as many inputs as it takes. That happens once, so the code is optimized for size.
template <class Callable, std::size_t... Input>
[[gnu::cold]] const Tape& trace(std::string name, const Callable& formula,
                                std::index_sequence<Input...> /*inputs*/ = {}) {
  constexpr std::size_t count = sizeof...(Input);
  if constexpr (count > 0 && std::invocable<const Callable&, decltype(formula_input(Input))...>) {
    const auto result = formula(formula_input(Input)...);
    if constexpr (std::convertible_to<decltype(result), Expr>) {
      return record_formula(std::move(name), count, {Expr(result)});
    } else {
      return record_formula(std::move(name), count, {result.begin(), result.end()});
    }
  } else {
    static_assert(count < max_operands, "a formula must take from 1 to 15 arguments of type Expr");
    if constexpr (count < max_operands) return trace(std::move(name), formula, std::make_index_sequence<count + 1>());
  }
}

}  // namespace detail

/// A user-defined elementwise formula, which runs as one fused pass over its arrays on any device. It records no graph;
/// for gradients, use an ElementwiseFunction.
///
///     const ElementwiseKernel lerp("lerp", [](Expr a, Expr b, Expr t) { return a + t * (b - a); });
///     Array y = lerp(a, b, 0.25);
///
/// The callable takes one Expr per argument, and returns an Expr or a std::array of them. It runs only once, in the
/// constructor. Values that it captures become constants of the kernel, so pass anything that changes as an argument.
class ElementwiseKernel {
 public:
  template <class Callable>
  ElementwiseKernel(std::string name, const Callable& formula) : tape_(&detail::trace(std::move(name), formula)) {}

  /// Applies a formula that has one result. Each argument is an array or a number. The arrays broadcast to the shape of
  /// the result, which has the dtype of the first floating-point one.
  template <class... Args>
  Array operator()(const Args&... args) const {
    return run({Argument(args)...});
  }

  /// Applies the formula, and writes each result into the matching floating-point array in `targets`. A target may also
  /// be an argument.
  template <class... Args>
  void into(const Arrays& targets, const Args&... args) const {
    run_into(targets, {Argument(args)...});
  }

 private:
  using Argument = detail::Argument<Array>;

  Array run(std::initializer_list<Argument> arguments) const;
  void run_into(const Arrays& targets, std::initializer_list<Argument> arguments) const;

  const detail::Tape* tape_;
};

}  // namespace catena
