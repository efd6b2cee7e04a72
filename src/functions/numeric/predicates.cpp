#include <catena/functions/comparison.hpp>
#include <catena/functions/math.hpp>
#include <catena/functions/predicates.hpp>

#include "functions/elementwise.hpp"

namespace catena::functions {
namespace {

// Counts the elements that are not zero, or those that are.
Variable count_of(const char* operation, const Variable& x, const ReduceOptions& options, bool zeros) {
  const Ints axes = normalize_axes(operation, options.axis, x.shape());
  if (zeros) return sum(x == 0, {axes, options.keepdims});
  return sum(x.dtype() == Dtype::bool_ ? x : x != 0, {axes, options.keepdims});
}

}  // namespace

Variable(isnan)(const Variable& x) { return x != x; }  // NOLINT(misc-redundant-expression)

Variable(isinf)(const Variable& x) { return is_floating(x.dtype()) ? absolute(x.detach()) == infinity : isnan(x); }

Variable(isfinite)(const Variable& x) { return is_floating(x.dtype()) ? absolute(x.detach()) < infinity : ~isnan(x); }

Variable all(const Variable& x, const ReduceOptions& options) { return count_of("all", x, options, true) == 0; }

Variable any(const Variable& x, const ReduceOptions& options) { return count_of("any", x, options, false) != 0; }

bool allclose(const Variable& a, const Variable& b, const AllcloseOptions& options) {
  if (autocast_mixes(a, b)) return allclose(widened(a), widened(b), options);
  constexpr const char* name = "allclose";
  check_alike(name, "a", a.array(), "b", b.array());
  check_not_negative(name, "rtol", options.rtol);
  check_not_negative(name, "atol", options.atol);
  const NoBackprop no_graph;
  const auto real = [](const Variable& x) { return is_floating(x.dtype()) ? x : cast(x, Dtype::float64); };
  const auto is_close = [](E u, E v, E rtol, E atol, E equal_nan) {
    const Expr within = where(abs(v) < infinity, (abs(u - v) <= fma(rtol, abs(v), atol)).indicator, (u == v).indicator);
    return where(isnan(u), where(isnan(v), equal_nan, 0), within);
  };
  const Scalar equal_nan = options.equal_nan ? 1 : 0;
  const Variable close = elementwise(name, is_close, real(a), real(b), options.rtol, options.atol, equal_nan);
  return close.size() == 0 || min(close).item<bool>();
}

}  // namespace catena::functions
