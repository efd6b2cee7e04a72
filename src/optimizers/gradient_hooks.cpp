#include <catena/core/arithmetic.hpp>
#include <catena/optimizers/gradient_hooks.hpp>
#include <cmath>

#include "core/elementwise.hpp"
#include "core/reduction.hpp"
#include "optimizers/ranges.hpp"

namespace catena::optimizers {
namespace {

using namespace detail;

double sum_of_squares(const Array& x) {
  return reduce_all(Reduction::sum, map(Formula::multiply, {x, x}, accumulator_dtype(x.dtype()))).item<double>();
}

// Not finite only if an element is not.
double norm_of(const Array& x) {
  const double squares = sum_of_squares(x);
  if (!std::isinf(squares)) return std::sqrt(squares);
  const auto largest = reduce_all(Reduction::max, map(Formula::absolute, {x})).item<double>();
  return largest * std::sqrt(sum_of_squares(map(Formula::divide, {x, largest}, accumulator_dtype(x.dtype()))));
}

[[noreturn]] void throw_not_finite(const Link& model, const Parameter& param) {
  std::string path;
  for (const auto& [name, listed] : model.namedparams()) {
    if (listed.is(param)) path = name;
  }
  fail<GradientError>("GradientClipping: the gradient of {} holds an infinity or NaN; no weight was changed", path);
}

}  // namespace

WeightDecay::WeightDecay(double rate) : rate_(not_negative(name, "the rate", rate)) {}

void WeightDecay::operator()(UpdateRule& /*rule*/, const Parameter& param) const {
  const Array& gradient = param.grad();
  map_into(Formula::multiply_add, {&gradient}, {param.array(), rate_, gradient});
}

GradientClipping::GradientClipping(double threshold) : threshold_(not_negative(name, "the threshold", threshold)) {}

void GradientClipping::operator()(Optimizer& optimizer) const {
  const std::vector<Parameter> params = optimizer.params();
  double norm = 0;
  for (const Parameter& param : params) {
    norm = std::hypot(norm, norm_of(param.grad()));
    if (!std::isfinite(norm)) throw_not_finite(optimizer.target(), param);
  }
  if (norm <= threshold_) return;
  for (const Parameter& param : params) param.grad() *= threshold_ / norm;
}

}  // namespace catena::optimizers
