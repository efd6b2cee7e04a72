#include "kernels/layers/fourier.hpp"

#include "array/storage.hpp"
#include "backends/cpu/cpu_backend.hpp"
#include "backends/cpu/runtime/thread_pool.hpp"
#include "backends/cpu/simd/layers/fourier_kernels.hpp"

namespace catena::cpu {
namespace {

Array fresh_rows(const Array& like, std::int64_t length) {
  return detail::allocate({like.shape()[0], length}, like.dtype(), like.device());
}

// Divides the rows among threads and vectors. `prepare` fills in the roots and what else all rows share.
void transform_into(const std::pair<Array, Array>& y, const Array& real, const Array& imag, std::int64_t length,
                    const auto& prepare) {
  const std::int64_t rows = real.shape()[0];
  with_real_type(real.dtype(), [&]<class T>(T /*type*/) {
    const FourierLoops<T>& loops = fourier_loops<T>();
    const auto row_of = [](const Array& x, std::int64_t row) {
      return x.defined() ? host_pointer<T>(x) + row * x.strides()[0] : nullptr;
    };
    const auto part = [&](const Array& x, std::int64_t row) -> FourierRows<T>::Part {
      if (!x.defined()) return {};
      return {row_of(x, row), x.strides()[0], x.strides()[1]};
    };
    parallel_for(
        (rows + loops.lanes - 1) / loops.lanes, 16 * length * loops.lanes, [&](std::int64_t first, std::int64_t last) {
          const Array scratch = detail::allocate({4 * (length + 1) * loops.lanes}, real.dtype(), real.device());
          for (std::int64_t row = first * loops.lanes; row < std::min(last * loops.lanes, rows); row += loops.lanes) {
            FourierRows<T> some{std::min(loops.lanes, rows - row),
                                length,
                                {part(real, row), part(imag, row)},
                                {row_of(y.first, row), row_of(y.second, row)},
                                nullptr,
                                nullptr,
                                host_pointer<T>(scratch)};
            prepare(some);
            loops.transform(some);
          }
        });
  });
}

auto with_real_side(RealSide side, const Array& roots, double edge, double middle) {
  return [=]<class T>(FourierRows<T>& rows) {
    const auto table = [&](int number) { return host_pointer<const T>(roots) + number * roots.shape()[2]; };
    rows.cosines = table(0);
    rows.sines = table(1);
    rows.real_side = side;
    rows.fine_cosines = table(2);
    rows.fine_sines = table(3);
    rows.edge = static_cast<T>(edge);
    rows.middle = static_cast<T>(middle);
  };
}

std::pair<Array, Array> transform_rows(const Array& real, const Array& imag, const Array& cosines, const Array& sines) {
  const std::int64_t length = real.shape()[1];
  const std::pair y(fresh_rows(real, length), fresh_rows(real, length));
  transform_into(y, real, imag, length, [&]<class T>(FourierRows<T>& rows) {
    rows.cosines = host_pointer<const T>(cosines);
    rows.sines = host_pointer<const T>(sines);
  });
  return y;
}

std::pair<Array, Array> transform_real_rows(const Array& x, const Array& roots, double edge, double middle) {
  const std::int64_t half = x.shape()[1] / 2;
  const std::pair y(fresh_rows(x, half + 1), fresh_rows(x, half + 1));
  transform_into(y, x.slice(1, {0, {}, 2}), x.slice(1, {1, {}, 2}), half,
                 with_real_side(RealSide::input, roots, edge, middle));
  return y;
}

Array sum_waves(const Array& real, const Array& imag, const Array& roots, double edge, double middle) {
  const std::int64_t half = real.shape()[1] - 1;
  Array y = fresh_rows(real, 2 * half);
  transform_into({y, {}}, real, imag, half, with_real_side(RealSide::output, roots, edge, middle));
  return y;
}

}  // namespace
}  // namespace catena::cpu

const catena::detail::FourierKernels* catena::detail::FourierKernels::of(const Device& device) {
  static constexpr FourierKernels kernels{cpu::transform_rows, cpu::transform_real_rows, cpu::sum_waves};
  return device.is_host() ? &kernels : nullptr;
}
