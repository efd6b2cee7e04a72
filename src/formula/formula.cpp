#include "formula/formula.hpp"

#include <algorithm>
#include <array>

#include "base/compiler.hpp"
#include "base/fail.hpp"
#include "formula/tape.hpp"

namespace catena::detail {
namespace {

template <class... Rest>
auto results(const Expr& first, const Rest&... rest) {
  return std::array{first, rest...};
}

// Runs the body of a built-in formula on symbolic values, which gives its tape.
[[gnu::cold]] const Tape& trace_builtin(Formula formula) {
  using T = const Expr;
  switch (formula) {
    // NOLINTBEGIN(bugprone-macro-parentheses, performance-unnecessary-value-param)
#define CATENA_FORMULA(name, domain, parameters, ...) \
  case Formula::name:                                 \
    return trace(#name, [] parameters __VA_ARGS__);
#include "formula/formulas.inc"
#undef CATENA_FORMULA
    // NOLINTEND(bugprone-macro-parentheses, performance-unnecessary-value-param)
  }
  CATENA_UNREACHABLE();
}

}  // namespace

const Tape& AnyFormula::tape() const {
  if (!is_builtin()) return *traced_;
  static constinit std::array<std::atomic<const Tape*>, std::size(formula_traits)> tapes{};
  std::atomic<const Tape*>& tape = tapes[static_cast<std::size_t>(builtin_)];
  if (tape == nullptr) tape = &trace_builtin(builtin_);
  return *tape;
}

std::string_view AnyFormula::traced_name() const noexcept { return traced_->name; }

Dtype compute_dtype(AnyFormula formula, std::span<const Array* const> outputs, std::span<const Operand> inputs) {
  Dtype widest = Dtype::bool_;
  for (const Array* output : outputs) widest = wider_of(widest, output->dtype());
  for (const Operand& input : inputs) {
    if (input.array != nullptr) widest = wider_of(widest, input.array->dtype());
  }
  if (!is_floating(widest) && formula.domain() != Domain::numbers) {
    fail<DtypeError>("{}: it needs floating-point arrays", formula.name());
  }
  return accumulator_dtype(widest);
}

}  // namespace catena::detail
