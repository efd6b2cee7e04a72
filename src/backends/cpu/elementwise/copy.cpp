// Copies and fills arrays of any strides and dtypes.
#include "array/storage.hpp"
#include "backends/cpu/elementwise/convert.hpp"
#include "backends/cpu/simd/gemm/gemm_kernels.hpp"

namespace catena::cpu {
namespace {

// The most elements in one rectangle of the loop. A contiguous array that is no larger skips the loop altogether.
constexpr std::int64_t tile_elements = 8192;
// The side of a square in a transposing copy. Its source and target together take 32 KB of float32.
constexpr std::int64_t transposed_tile = 64;

void transpose_floats(const Patch& source, const Patch& target, std::int64_t rows, std::int64_t columns) {
  gemm_kernels<float>().transpose(reinterpret_cast<const float*>(source.data), source.column_step,
                                  reinterpret_cast<float*>(target.data), target.row_step, columns, rows);
}

// Runs the loop on rectangles that are as wide as possible.
template <class Body>
void run_in_rows(const StridedLoop& loop, const Body& body) {
  const std::int64_t columns = std::min(loop.columns(), tile_elements);
  loop.run(std::min(loop.rows(), tile_elements / columns), columns, [&] { return body; });
}

}  // namespace

void CpuBackend::copy(const Array& source, const Array& target) {
  const Converter convert = converter(source.dtype(), target.dtype());
  const std::int64_t size = target.size();
  if (size <= tile_elements && target.is_contiguous() && source.is_contiguous() && source.size() == size) {
    convert({host_bytes(source), 0, 1}, {host_bytes(target), 0, 1}, 1, size);
    return;
  }
  StridedLoop loop(std::array{&target, &source});
  const auto body = [convert](const Patch* patches, std::int64_t rows, std::int64_t columns) {
    convert(patches[1], patches[0], rows, columns);
  };
  if (!loop.try_transposed_tiles(1)) {
    run_in_rows(loop, body);
    return;
  }
  // This copy is a transpose. Square tiles use the whole of each cache line, in both the source and the target.
  const bool floats = source.dtype() == Dtype::float32 && target.dtype() == Dtype::float32;
  loop.run(std::min(loop.rows(), transposed_tile), std::min(loop.columns(), transposed_tile), [&] {
    return [&](const Patch* patches, std::int64_t rows, std::int64_t columns) {
      (floats && patches[0].column_step == 1 ? transpose_floats : convert)(patches[1], patches[0], rows, columns);
    };
  });
}

void CpuBackend::fill(Scalar value, const Array& target) {
  std::int64_t whole = value.to_int64();
  double real = value.to_double();
  const Patch source{value.is_integer() ? reinterpret_cast<std::byte*>(&whole) : reinterpret_cast<std::byte*>(&real), 0,
                     0};
  const Converter convert = converter(value.is_integer() ? Dtype::int64 : Dtype::float64, target.dtype());
  if (target.size() <= tile_elements && target.is_contiguous()) {
    convert(source, {host_bytes(target), 0, 1}, 1, target.size());
    return;
  }
  run_in_rows(StridedLoop(std::array{&target}), [&](const Patch* patches, std::int64_t rows, std::int64_t columns) {
    convert(source, patches[0], rows, columns);
  });
}

}  // namespace catena::cpu
