#include <catena/core/random.hpp>

#include "distributions/shared.hpp"
#include "kernels/reduction.hpp"

namespace catena {

using namespace functions;

void distributions::check_range(const char* distribution, const char* name, const Variable& values, Range range) {
  if (range == Range::any) return;
  static const Tape& admits = trace("check_range", [](E v, E zero_is_bad, E highest) {
    return (!((v < 0) | (v > highest) | ((v == 0) & (zero_is_bad == 1)))).indicator;
  });
  constexpr const char* demands[] = {"", "be positive", "not be negative", "lie in [0, 1]"};
  require_all(
      map(admits, {values.array(), range == Range::positive ? 1.0 : 0.0, range == Range::probability ? 1.0 : infinity},
          Dtype::bool_),
      raise_as<ValueError>, format("{}: {} must {}", distribution, name, demands[static_cast<int>(range)]));
}

namespace detail {

Parametric::Parametric(const char* name, std::initializer_list<Given> parameters, int event_axes) : name_(name) {
  const Given& first = *parameters.begin();
  for (const Given& given : parameters) {
    check_floats(name, {{first.name, first.values}, {given.name, given.values}});
    shape_ = common_shape(name, shape_, given.values.shape());
    distributions::check_range(name, given.name, given.values, given.range);
    parameters_.push_back(kept_wide(given.values));
  }
  const int batch_axes = shape_.ndim() - event_axes;
  if (batch_axes < 0 || product(shape_, batch_axes, shape_.ndim()) == 0)
    fail<ShapeError>("{}: the parameter has shape {}, with no category in a last axis", name, shape_);
  event_ = part(shape_, batch_axes, shape_.ndim());
  shape_.resize(batch_axes);
}

Variable Parametric::wide(int parameter) const { return widened(parameters_[parameter]); }

Variable Parametric::argument(const char* method, const Variable& x, bool is_discrete) const {
  const std::string operation = format("{} {}", name_, method);
  (is_discrete ? check_same_device : check_combinable)(operation, "the parameter", parameters_[0].array(), "x",
                                                       x.array());
  if (x.ndim() < event_.ndim() || sizes_from(x, x.ndim() - event_.ndim()) != event_)
    fail<ShapeError>("{}: x has shape {} but must end in {}", operation, x.shape(), event_);
  common_shape(operation, join(shape_, event_), x.shape());
  return as_dtype(x, accumulator_dtype(parameters_[0].dtype()));
}

Variable Parametric::result(const Variable& x) const {
  const Variable y = as_dtype(x, parameters_[0].dtype());
  const Shape shape = common_shape(name_, x.shape(), shape_);
  return shape == x.shape() ? y : broadcast_to(y, shape);
}

Variable Parametric::per_event(const Variable& x) const { return as_dtype(x, parameters_[0].dtype()); }

Variable Parametric::uniform(const Shape& shape) const {
  // The lower bound is half the step between two draws.
  const Dtype dtype = accumulator_dtype(parameters_[0].dtype());
  return map(Formula::maximum, {random::uniform(shape, {.dtype = dtype, .device = parameters_[0].device()}),
                                dtype == Dtype::float64 ? 0x1p-54 : 0x1p-33});
}

void Parametric::check_comparable(const Parametric& other) const {
  check_floats("kl_divergence", {{"p", parameters_[0]}, {"q", other.parameters_[0]}});
}

}  // namespace detail
}  // namespace catena
