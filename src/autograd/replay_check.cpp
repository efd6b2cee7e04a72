#include "autograd/replay_check.hpp"

#include <catena/core/arithmetic.hpp>
#include <catena/core/creation.hpp>
#include <cmath>
#include <functional>

#include "array/layout.hpp"
#include "array/row_major_bytes.hpp"
#include "base/fail.hpp"
#include "kernels/elementwise.hpp"
#include "kernels/launch.hpp"
#include "kernels/reduction.hpp"

namespace catena::detail {
namespace {

constexpr const char* changed_constant =
    "forget: an array that the function reads, such as a mask or running statistics, has changed since the forward "
    "pass; run backward first, or capture a copy() by value";
constexpr const char* changed_result =
    "forget: the function gives another result when it runs again; capture by value whatever changes before backward, "
    "such as a loop's counter";

bool are_alike(const Array& a, const Array& b) {
  return a.shape() == b.shape() && a.dtype() == b.dtype() && a.device() == b.device();
}

}  // namespace

Array fingerprint(const Array& values) {
  if ((values.device().is_host() && thread_context.recording == nullptr) || values.size() == 0) {
    return full({}, static_cast<std::int64_t>(std::hash<std::string_view>()(RowMajorBytes(values).bytes())),
                Dtype::int64);
  }
  // The sum of each element's bits times a random weight, modulo 2^64. The weights are the same in every call. This
  // needs no read on the host, so a GPU does not wait for it, and a static graph can replay it.
  const ArrayBody& body = body_of(values);
  const Array bits =
      make_view(body.storage, same_size_integer(body.dtype), body.device, body.shape, body.strides, body.offset);
  const Array terms = allocate(body.shape, Dtype::int64, body.device);
  launch<&Backend::random>("random", body.device, Draw{Draw::Kind::integers, 1, INT32_MAX}, Written{terms});
  map_into(Formula::multiply, {&terms}, {terms, bits});
  return reduce_all(Reduction::sum, terms);
}

void RunRecord::note_result(const Array& values) {
  constexpr std::int64_t most_per_axis = 4;
  constexpr std::int64_t most = 64;
  if (values.size() == 0) return;
  Array sample = values;
  for (int axis = 0; axis < values.ndim() && sample.size() > most; ++axis) {
    sample =
        sample.slice(axis, {.step = divide_up(values.shape()[axis], axis + 1 < values.ndim() ? most_per_axis : most)});
  }
  samples_.push_back(copy_like(sample));
}

void RunRecord::require_same(const RunRecord& again) const {
  if (!std::ranges::equal(fingerprints_, again.fingerprints_, are_alike)) throw GradientError(changed_constant);
  for (std::size_t i = 0; i < fingerprints_.size(); ++i) {
    require_all(map(Formula::equal, {fingerprints_[i], again.fingerprints_[i]}, Dtype::bool_), raise_as<GradientError>,
                changed_constant);
  }
  if (!std::ranges::equal(samples_, again.samples_, are_alike)) throw GradientError(changed_result);
  for (std::size_t i = 0; i < samples_.size(); ++i) {
    // A user's own kernel need not round the same way twice. A NaN on either side compares false, and so passes.
    const Array& first = samples_[i];
    const Dtype wide = accumulator_dtype(first.dtype());
    const double tolerance = is_narrow_float(first.dtype()) ? 2e-2 : 1e-4;
    // An infinity or a NaN must not set the scale, or every difference would pass.
    const Array sizes = map(Formula::absolute, {first}, wide);
    const Array is_finite = map(Formula::less, {sizes, HUGE_VAL}, Dtype::bool_);
    const Array size = reduce_all(Reduction::max, map(Formula::select, {is_finite, sizes, 0.0}, wide));
    const Array error = map(Formula::absolute, {map(Formula::subtract, {first, again.samples_[i]}, wide)});
    const Array differs = map(Formula::less, {size * tolerance, error}, Dtype::bool_);
    require_all(map(Formula::equal, {differs, 0.0}), raise_as<GradientError>, changed_result);
  }
}

}  // namespace catena::detail
