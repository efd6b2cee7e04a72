// The entry point of matrix products: it asks plan.hpp for a plan, and hands blocks of C to the threads, which compute
// them with the loops in loops.hpp.
#include <catena/core/threads.hpp>

#include "array/packed_copies.hpp"
#include "backends/cpu/gemm/loops.hpp"
#include "backends/cpu/gemm/narrow.hpp"
#include "backends/cpu/gemm/pairs.hpp"
#include "kernels/elementwise.hpp"
#include "platform/float_mode.hpp"

namespace catena::cpu {
namespace {

// Computes `gemm_at(i)` for each i below `count`. None of them is larger than `first`, and if there is only one, it is
// `first`.
template <class T, class GemmAt>
void run_gemms(const Gemm<T>& first, std::int64_t count, const GemmAt& gemm_at) {
  const GemmPlan& plan = first.plan;
  if (count == 1 && plan.cost < 2 * parallel_grain) {
    first.run({0, plan.m, 0, plan.n});
    return;
  }
  const GemmGrid grid(plan, first.kernels.cpu, count, get_num_threads(), first.cached_b != nullptr);
  const std::int64_t blocks = grid.count();
  parallel_each(count * blocks, divide_up(plan.cost, count * blocks), [&](std::int64_t task) {
    const GemmBlock block = grid[task % blocks];
    const GemmBlock next = grid[(task + 1) % blocks];
    gemm_at(task / blocks).run(block, next.column != block.column ? &next : nullptr);
  });
}

// Split-K. The first part writes to C and each other one to a buffer, and the buffers are then added to C in order.
template <class T>
void run_split_k(const Gemm<T>& first, const GemmShape& shape) {
  const std::int64_t size = first.plan.m * first.plan.n;
  const std::int64_t parts = first.plan.k_parts;
  Scratch<T> partial((parts - 1) * size);
  run_gemms(first, parts, [&](std::int64_t index) {
    if (index == 0) return first;
    T* const sums = partial.data() + (index - 1) * size;
    Gemm<T> part{first.kernels, plan_gemm(shape, first.kernels.cpu, index), first.a, first.b, sums, first.c_step};
    part.a.data = first.a.at(0, index * first.plan.k);
    part.b.data = first.b.at(index * first.plan.k, 0);
    if (first.cached_b != nullptr && part.plan.caches_b)
      part.cached_b = first.cached_b + index * first.plan.k * first.kernels.cpu.strip_width(first.b.columns);
    return part;
  });
  parallel_for(size, parts, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t index = 0; index < parts - 1; ++index) {
      const T* const sums = partial.data() + index * size;
      std::transform(sums + begin, sums + end, first.c + begin, first.c + begin, std::plus<>());
    }
  });
}

// Returns all of B in packed strips, or nothing if `b` has not been seen unchanged before.
template <class T>
std::optional<PackedCopy> cached_strips(const Matrix<T>& matrix, const Array& b) {
  const std::int64_t width = gemm_kernels<T>().cpu.strip_width(matrix.columns);
  const std::int64_t strips = divide_up(matrix.columns, width);
  const PackingRecipe recipe{0, width, matrix.row_step, matrix.column_step};
  const std::int64_t bytes = strips * width * matrix.rows * std::int64_t{sizeof(T)};
  if (!PackedCopy::is_wanted(b, recipe, bytes)) return {};
  PackedCopy copy(b, recipe, bytes);
  if (copy.is_filled()) return copy;
  parallel_for(strips, width * matrix.rows, [&](std::int64_t first, std::int64_t last) {
    matrix.pack(0, matrix.rows, first * width, std::min(matrix.columns, last * width) - first * width,
                copy.data<T>() + first * width * matrix.rows, width, width * matrix.rows);
  });
  copy.keep();
  return copy;
}

template <class T>
void matmul_as(const Array& a, const Array& b, const Array& out, const MatmulOptions& options) {
  const GemmKernels<T>& kernels = gemm_kernels<T>();
  const auto left = Matrix<T>::of(a, options.transpose_a);
  const auto right = Matrix<T>::of(b, options.transpose_b);
  const std::int64_t size = left.rows * right.columns;
  const GemmShape shape{left, right, out.size() == size ? 1 : out.size() / size, options.bias != nullptr};
  const GemmPlan plan = plan_gemm(shape, kernels.cpu);
  const T* const bias = shape.has_bias ? host_pointer<const T>(*options.bias) : nullptr;
  Gemm<T> first{kernels, plan, left, right, host_pointer<T>(out), plan.n, bias, options.accumulate};
  if (plan.swaps_operands) first.a = std::exchange(first.b, left.transposed()).transposed();
  if (plan.strategy == GemmStrategy::dot || plan.strategy == GemmStrategy::axpy) PackedCopy::note_unpacked_use(b);
  const std::optional<PackedCopy> strips = plan.caches_b ? cached_strips(right, b) : std::nullopt;
  if (strips) first.cached_b = strips->data<T>();
  if (plan.k_parts > 1) {
    run_split_k(first, shape);
    return;
  }
  // Short pieces of an epilogue's other arrays would defeat the processor's prefetcher.
  if (thread_context.rider != nullptr && plan.k > 0 &&
      GemmGrid(plan, kernels.cpu, shape.batch, get_num_threads(), strips.has_value())[0].columns == plan.n)
    first.epilogue = Riding(out, false);
  run_gemms(first, shape.batch, [&](std::int64_t index) {
    Gemm<T> gemm = first;
    gemm.a.data += batch_offset(plan.swaps_operands ? b : a, index);
    gemm.b.data += batch_offset(plan.swaps_operands ? a : b, index);
    gemm.c += index * size;
    return gemm;
  });
}

bool has_contiguous_rows_or_columns(const Array& matrix) {
  const Ints& strides = matrix.strides();
  return (strides[-1] == 1 && strides[-2] != 0) || (strides[-2] == 1 && strides[-1] != 0);
}

}  // namespace

void CpuBackend::matmul(const Array& a, const Array& b, const Array& out, const MatmulOptions& options) {
  if (out.dtype() != accumulator_dtype(out.dtype())) {
    const FloatMode mode(FloatMode::flushing_denormals());
    narrow_matmul(a, b, out, options, best_pair_kernel());
  } else if (!has_contiguous_rows_or_columns(b)) {
    matmul(a, b.copy(), out, options);
  } else {
    const FloatMode mode(FloatMode::flushing_denormals());
    with_real_type(out.dtype(), [&]<class T>(T /*type*/) { matmul_as<T>(a, b, out, options); });
  }
}

}  // namespace catena::cpu
