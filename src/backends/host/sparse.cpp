// Products with a sparse matrix, as one operation on whole rows for each entry.
#include "kernels/layers/sparse.hpp"

#include <catena/core/threads.hpp>

#include "array/storage.hpp"
#include "backends/cpu/cpu_backend.hpp"
#include "backends/cpu/simd/gemm/gemm_kernels.hpp"

namespace catena::cpu {
namespace {

struct Entries {
  Entries(const Array& given_rows, const Array& given_columns)
      : held{given_rows.contiguous(), given_columns.contiguous()},
        rows(host_pointer<const std::int64_t>(held[0])),
        columns(host_pointer<const std::int64_t>(held[1])),
        count(given_rows.size()) {}

  bool lie_within(std::int64_t height, std::int64_t width) const {
    const auto are_below = [this](const std::int64_t* indices, std::int64_t end) {
      return std::all_of(indices, indices + count, [end](std::int64_t index) { return index >= -1 && index < end; });
    };
    return are_below(rows, height) && are_below(columns, width);
  }

  Array held[2];  // NOLINT(modernize-use-default-member-init): the constructor fills it
  const std::int64_t* rows;
  const std::int64_t* columns;
  std::int64_t count;
};

// Each task owns a range of the result's rows, and adds their entries in order, so the threads change no bit.
Array sparse_product(const Array& values, const Array& rows, const Array& columns, const Array& dense,
                     std::int64_t height) {
  const Entries entries(rows, columns);
  if (!entries.lie_within(height, dense.shape()[0])) return {};
  const Array factors = values.contiguous();
  const Array terms = dense.contiguous();
  const std::int64_t width = dense.shape()[1];
  Array sums = detail::allocate({height, width}, dense.dtype(), dense.device());
  const std::int64_t tasks = get_num_threads();
  with_real_type(sums.dtype(), [&]<class T>(T /*type*/) {
    const auto add_row = gemm_kernels<T>().gemv_axpy;
    parallel_for(tasks, (entries.count + height) * (width + 32) / tasks, [&](std::int64_t first, std::int64_t last) {
      const std::int64_t low = height * first / tasks;
      const std::int64_t high = height * last / tasks;
      T* const target = host_pointer<T>(sums);
      std::fill(target + low * width, target + high * width, T{0});
      for (std::int64_t i = 0; i < entries.count; ++i) {
        if (entries.rows[i] < low || entries.rows[i] >= high || entries.columns[i] < 0) continue;
        add_row(host_pointer<const T>(factors) + i, 0, host_pointer<const T>(terms) + entries.columns[i] * width, 0, 1,
                width, target + entries.rows[i] * width);
      }
    });
  });
  return sums;
}

Array sampled_product(const Array& rows, const Array& columns, const Array& a, const Array& b) {
  const Entries entries(rows, columns);
  if (!entries.lie_within(a.shape()[0], b.shape()[0])) return {};
  const Array left = a.contiguous();
  const Array right = b.contiguous();
  const std::int64_t width = a.shape()[1];
  Array values = detail::allocate(rows.shape(), a.dtype(), a.device());
  with_real_type(values.dtype(), [&]<class T>(T /*type*/) {
    const auto dot = gemm_kernels<T>().gemv_dot;
    parallel_each(entries.count, width + 32, [&](std::int64_t i) {
      T* const value = host_pointer<T>(values) + i;
      *value = 0;
      if (entries.rows[i] < 0 || entries.columns[i] < 0) return;
      dot(host_pointer<const T>(left) + entries.rows[i] * width,
          host_pointer<const T>(right) + entries.columns[i] * width, 0, 1, width, value, 1, false);
    });
  });
  return values;
}

}  // namespace
}  // namespace catena::cpu

const catena::detail::SparseKernels* catena::detail::SparseKernels::of(const Device& device) {
  static constexpr SparseKernels kernels{cpu::sparse_product, cpu::sampled_product};
  return device.is_host() ? &kernels : nullptr;
}
