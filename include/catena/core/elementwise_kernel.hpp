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

/// Of a formula: its inputs and results together.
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

/// Calls `formula` with as many inputs as it takes.
template <class Callable, std::size_t... Input>
const Tape& trace(std::string name, const Callable& formula, std::index_sequence<Input...> /*inputs*/ = {}) {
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

/// A formula of your own, which runs as one pass over its arrays on any device. It records no graph.
///
///     const ElementwiseKernel lerp("lerp", [](Expr a, Expr b, Expr t) { return a + t * (b - a); });
///     Array y = lerp(a, b, 0.25);
///
/// The callable runs once, here. What it captures becomes part of the kernel's source, so pass what changes as an
/// argument. It returns an Expr, or a std::array of them.
class ElementwiseKernel {
 public:
  template <class Callable>
  ElementwiseKernel(std::string name, const Callable& formula) : tape_(&detail::trace(std::move(name), formula)) {}

  /// Each argument is an array or a number. The arrays broadcast, and the result has the dtype of the first one that
  /// is floating-point.
  template <class... Args>
  Array operator()(const Args&... args) const {
    return run({Argument(args)...});
  }

  /// Writes each result to its floating-point target, which may also be an argument.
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
