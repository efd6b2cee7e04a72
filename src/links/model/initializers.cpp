#include <catena/core/arithmetic.hpp>
#include <catena/core/creation.hpp>
#include <catena/core/random.hpp>
#include <catena/links/initializers.hpp>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

#include "array/checks.hpp"
#include "array/layout.hpp"
#include "array/storage.hpp"
#include "kernels/random/journal.hpp"
#include "kernels/random/noise_stream.hpp"

namespace catena {

using namespace detail;

namespace {

auto copy_of(const Array& values) {
  return [values = values.to(Device()).copy()](const Array& array) {
    if (!broadcasts_to(values.shape(), array.shape())) {
      fail<ShapeError>("initializer: its values have shape {} but the parameter has {}", values.shape(), array.shape());
    }
    array.copy_from(values);
  };
}

// Computes the standard deviation for weights of a shape, before the user's scale is applied.
using Spread = double (*)(const Shape&);

double unit(const Shape& /*shape*/) { return 1; }
double by_fan(double gain, std::int64_t fan) {
  return std::sqrt(gain / static_cast<double>(std::max<std::int64_t>(fan, 1)));
}
double lecun(const Shape& shape) { return by_fan(1, initializers::get_fans(shape).fan_in); }
double he(const Shape& shape) { return by_fan(2, initializers::get_fans(shape).fan_in); }
double he_by_fan_out(const Shape& shape) { return by_fan(2, initializers::get_fans(shape).fan_out); }
double glorot(const Shape& shape) {
  const initializers::Fans fans = initializers::get_fans(shape);
  return by_fan(2, fans.fan_in + fans.fan_out);
}

auto normal(double scale, Spread spread) {
  return [=](const Array& array) {
    array.copy_from(random::normal(
        array.shape(), {.stddev = scale * spread(array.shape()), .dtype = array.dtype(), .device = array.device()}));
  };
}

auto uniform(double scale, Spread spread) {
  return [=](const Array& array) {
    const double bound = scale * spread(array.shape());
    array.copy_from(random::uniform(array.shape(),
                                    {.low = -bound, .high = bound, .dtype = array.dtype(), .device = array.device()}));
  };
}

// The bounds of a uniform distribution lie this many standard deviations from its mean.
constexpr double uniform_reach = std::numbers::sqrt3;

// Gram-Schmidt on normally distributed rows makes every orthonormal set equally likely. A second pass removes the
// rounding errors of the first.
Array orthonormal_rows(std::int64_t count, std::int64_t length) {
  Array rows = random::normal({count, length}, {.dtype = Dtype::float64});
  double* const data = fresh_span<double>(rows).data();
  for (double* row = data; row != data + count * length; row += length) {
    for (int pass = 0; pass < 2; ++pass) {
      for (const double* done = data; done != row; done += length) {
        const double overlap = std::transform_reduce(done, done + length, row, 0.0);
        for (std::int64_t i = 0; i < length; ++i) row[i] -= overlap * done[i];
      }
    }
    const double norm = std::sqrt(std::transform_reduce(row, row + length, row, 0.0));
    for (std::int64_t i = 0; i < length; ++i) row[i] /= norm;
  }
  return rows;
}

void fill_orthogonal(const Array& array, double scale) {
  if (array.size() == 0) return;
  const std::int64_t rows = array.ndim() == 0 ? 1 : array.shape()[0];
  const std::int64_t columns = array.size() / rows;
  const Array matrix = rows <= columns ? orthonormal_rows(rows, columns) : orthonormal_rows(columns, rows).transpose();
  array.copy_from((matrix * scale).reshape(array.shape()));
}

void fill_identity(const Array& array, double scale) {
  if (array.ndim() != 2 || array.shape()[0] != array.shape()[1]) {
    fail<ShapeError>("Identity: the parameter has shape {} but must be a square matrix", array.shape());
  }
  array.fill(0);
  restride(array, {array.shape()[0]}, {array.strides()[0] + array.strides()[1]}).fill(scale);
}

}  // namespace

Initializer::Initializer(const Array& values) : Initializer(copy_of(values)) {}

Initializer::Initializer(const Initializer& other) = default;
Initializer::Initializer(Initializer&& other) noexcept = default;
Initializer& Initializer::operator=(const Initializer& other) = default;
Initializer& Initializer::operator=(Initializer&& other) noexcept = default;
Initializer::~Initializer() = default;

Initializer Initializer::filling_with(Scalar value) {
  return [value](const Array& array) { array.fill(value); };
}

bool detail::InitializerAccess::leaves_unset(const Initializer& rule) {
  return rule.fill_.target<LeaveUnset>() != nullptr;
}

void Initializer::operator()(const Array& array) const {
  if (dtype_ && *dtype_ != array.dtype()) {
    fail<DtypeError>("initializer: it is for {} but the array is {}", *dtype_, array.dtype());
  }
  const detail::DrawAlike alike;
  fill_(array);
}

namespace initializers {

Array generate_array(const Initializer& initializer, const Shape& shape, std::optional<Dtype> dtype,
                     const Device& device) {
  Array array = empty(shape, dtype.value_or(initializer.dtype().value_or(Dtype::float32)), device);
  if (!detail::InitializerAccess::leaves_unset(initializer)) array.fill(0);
  const detail::JournalScope once;  // a function that is run again finds its parameters initialized
  initializer(array);
  return array;
}

Fans get_fans(const Shape& shape) {
  if (shape.ndim() < 2) fail<ShapeError>("get_fans: shape {} must have at least 2 axes", shape);
  const std::int64_t field = product(shape, 2, shape.ndim());
  return {.fan_in = shape[1] * field, .fan_out = shape[0] * field};
}

using OptionalDtype = std::optional<Dtype>;

Constant::Constant(Scalar value, OptionalDtype dtype)
    : Initializer([value](const Array& a) { a.fill(value); }, dtype) {}
Constant::Constant(const Array& values, OptionalDtype dtype) : Initializer(copy_of(values), dtype) {}
NaN::NaN(OptionalDtype dtype) : Constant(std::numeric_limits<double>::quiet_NaN(), dtype) {}

Identity::Identity(double scale, OptionalDtype dtype)
    : Initializer([scale](const Array& array) { fill_identity(array, scale); }, dtype) {}
Orthogonal::Orthogonal(double scale, OptionalDtype dtype)
    : Initializer([scale](const Array& array) { fill_orthogonal(array, scale); }, dtype) {}

Normal::Normal(double scale, OptionalDtype dtype) : Initializer(normal(scale, unit), dtype) {}
LeCunNormal::LeCunNormal(double scale, OptionalDtype dtype) : Initializer(normal(scale, lecun), dtype) {}
GlorotNormal::GlorotNormal(double scale, OptionalDtype dtype) : Initializer(normal(scale, glorot), dtype) {}
HeNormal::HeNormal(double scale, OptionalDtype dtype, Fan fan)
    : Initializer(normal(scale, fan == Fan::in ? he : he_by_fan_out), dtype) {}

Uniform::Uniform(double scale, OptionalDtype dtype) : Initializer(uniform(scale, unit), dtype) {}
LeCunUniform::LeCunUniform(double scale, OptionalDtype dtype)
    : Initializer(uniform(scale * uniform_reach, lecun), dtype) {}
GlorotUniform::GlorotUniform(double scale, OptionalDtype dtype)
    : Initializer(uniform(scale * uniform_reach, glorot), dtype) {}
HeUniform::HeUniform(double scale, OptionalDtype dtype) : Initializer(uniform(scale * uniform_reach, he), dtype) {}

}  // namespace initializers
}  // namespace catena
