// Copies and fills arrays of any strides and dtypes.
#include "array/storage.hpp"
#include "backends/cpu/elementwise/convert.hpp"

namespace catena::cpu {
namespace {

// The most elements in one rectangle of the loop. A contiguous array that is no larger skips the loop altogether.
constexpr std::int64_t tile_elements = 8192;
// The side of a square in a transposing copy. Its source and target together take 32 KB of float32.
constexpr std::int64_t transposed_tile = 64;

}  // namespace

void CpuBackend::copy(const Array& source, const Array& target) {
  const Converter convert = converter(source.dtype(), target.dtype());
  const std::int64_t size = target.size();
  if (size <= tile_elements && target.is_contiguous() && source.is_contiguous() && source.size() == size) {
    convert({host_bytes(source), 0, 1}, {host_bytes(target), 0, 1}, 1, size);
    return;
  }
  StridedLoop loop(std::array{&target, &source});
  const auto make_body = [convert] {
    return [convert](const Patch* patches, std::int64_t rows, std::int64_t columns) {
      convert(patches[1], patches[0], rows, columns);
    };
  };
  if (loop.try_transposed_tiles(1)) {
    // Square tiles use the whole of each cache line, in both the source and the target. A side that is too short for
    // that leaves more for the other.
    constexpr std::int64_t area = transposed_tile * transposed_tile;
    const std::int64_t columns = std::min(loop.columns(), area / std::min(loop.rows(), transposed_tile));
    loop.run(std::min(loop.rows(), area / columns), columns, make_body, 2);
  } else {
    loop.run_in_rows(tile_elements, make_body,
                     std::max<std::int64_t>(loop.column_step(0) == 1 ? 1 : 4, 16 / loop.columns()));
  }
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
  const auto body = [&](const Patch* patches, std::int64_t rows, std::int64_t columns) {
    convert(source, patches[0], rows, columns);
  };
  StridedLoop(std::array{&target}).run_in_rows(tile_elements, [&] { return body; });
}

}  // namespace catena::cpu
