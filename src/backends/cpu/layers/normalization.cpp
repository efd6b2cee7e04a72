// Layer and RMS normalization with their gradient. They treat each row on its own, so this file only divides the rows
// among threads; simd/layers/row_kernels.cpp computes them.
#include "kernels/layers/normalization.hpp"

#include <catena/core/creation.hpp>

#include "array/storage.hpp"
#include "backends/cpu/cpu_backend.hpp"
#include "backends/cpu/runtime/thread_pool.hpp"
#include "backends/cpu/runtime/wide_rows.hpp"
#include "backends/cpu/simd/layers/row_kernels.hpp"
#include "backends/gpu/layers/families.hpp"
#include "kernels/reduction.hpp"

namespace catena::cpu {
namespace {

// Returns `values`, or if that is undefined, an array with `otherwise` for each column of x.
Array given_or(const Array& values, double otherwise, const Array& x) {
  return values.defined() ? values.contiguous()
                          : full({x.shape()[-1]}, otherwise, accumulator_dtype(x.dtype()), x.device());
}

Array normalize_each_row(const Array& given, const Array& gamma, const Array& beta, double eps, bool centers) {
  const Array x = given.contiguous();
  const Array factors = given_or(gamma, 1, x);
  const Array shifts = given_or(beta, 0, x);
  Array y = allocate_like(x);
  const std::int64_t width = x.shape()[-1];
  with_real_type(x.dtype(), [&]<class T>(T /*type*/) {
    const RowScaling<T> scaling{host_pointer<T>(factors), static_cast<T>(eps), centers};
    parallel_for(x.size() / width, 2 * width + 256, [&](std::int64_t first, std::int64_t last) {
      const Rows block{last - first, width, width};
      WideRows<T> results(y, first * width, block);
      row_kernels<T>().normalize(WideRows<T>(x, first * width, block).load(), block, scaling, host_pointer<T>(shifts),
                                 results.data());
      results.store();
    });
  });
  return y;
}

Arrays differentiate_each_row(const Array& given, const Array& gamma, const Array& gy, double eps, bool centers) {
  // Each part of the rows has its own sums for gamma and beta. Its size is fixed, so that the order of the additions
  // does not depend on the threads.
  constexpr std::int64_t part_rows = 64;
  const Array x = given.contiguous();
  const Array gradient = gy.contiguous();
  const Array factors = given_or(gamma, 1, x);
  const Array gx = allocate_like(x);
  const std::int64_t width = x.shape()[-1];
  const std::int64_t rows = x.size() / width;
  const Array sums = zeros({2, divide_up(rows, part_rows), width}, factors.dtype(), x.device());
  const std::int64_t parts = sums.shape()[1];
  with_real_type(x.dtype(), [&]<class T>(T /*type*/) {
    const RowScaling<T> scaling{host_pointer<T>(factors), static_cast<T>(eps), centers};
    parallel_each(parts, part_rows * (4 * width + 512), [&](std::int64_t part) {
      const std::int64_t start = part * part_rows * width;
      const Rows block{std::min(part_rows, rows - part * part_rows), width, width};
      WideRows<T> results(gx, start, block);
      row_kernels<T>().normalize_grad(WideRows<T>(x, start, block).load(), WideRows<T>(gradient, start, block).load(),
                                      block, scaling, results.data(), host_pointer<T>(sums) + part * width,
                                      host_pointer<T>(sums) + (parts + part) * width);
      results.store();
    });
  });
  return {gx, detail::reduce(Reduction::sum, sums[0], 0, false), detail::reduce(Reduction::sum, sums[1], 0, false)};
}

}  // namespace
}  // namespace catena::cpu

const catena::detail::NormalizationKernels* catena::detail::NormalizationKernels::of(const Device& device) {
  static constexpr NormalizationKernels kernels{cpu::normalize_each_row, cpu::differentiate_each_row};
  return device.is_host() ? &kernels : &gpu::normalization_kernels;
}
