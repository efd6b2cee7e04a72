// Running sums. Those of float32 are kept in float64, so that long ones stay accurate.
#include "backends/cpu/layers/scan_lines.hpp"
#include "kernels/elementwise.hpp"

namespace catena::cpu {
namespace {

template <class T, class Sum>
void add_along(const Array& x, int axis, bool runs_back, const Array& y) {
  const T* const terms = host_pointer<const T>(x);
  T* const sums = host_pointer<T>(y);
  ScanLines::for_each(x, axis, 2, [&](const ScanLines& lines) {
    (runs_back ? lines.reversed() : lines)
        .run([](std::int64_t /*line*/) { return Sum{0}; },
             [=](Sum& sum, std::int64_t at) { sums[at] = static_cast<T>(sum += static_cast<Sum>(terms[at])); });
  });
}

}  // namespace

Array CpuBackend::cumsum(const Array& x, int axis) {
  // A flipped array, as in the gradient, is read backwards in place, and its result is a flipped view too.
  const bool runs_back = x.strides()[axis] < 0;
  const auto flipped = [&](const Array& array) { return runs_back ? array.slice(axis, {.step = -1}) : array; };
  const Array source = body_of(flipped(x)).dense ? flipped(x) : copy_like(flipped(x));
  const Array y = allocate_like(source);
  if (is_floating(x.dtype())) {
    with_real_type(x.dtype(), [&]<class T>(T /*type*/) { add_along<T, double>(source, axis, runs_back, y); });
  } else {
    add_along<std::uint64_t, std::uint64_t>(source, axis, runs_back, y);
  }
  return flipped(y);
}

}  // namespace catena::cpu
