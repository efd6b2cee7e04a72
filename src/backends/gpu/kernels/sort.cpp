// A merge sort with a launch for each level. Every element finds its own place in the merged run, by a binary search
// of the neighbouring one.
#include "backends/gpu/gpu_backend.hpp"

namespace catena::gpu {
namespace {

constexpr std::string_view merge_body = R"(
  if (THREAD >= p.threads) return;
  const i64 row = THREAD / p.size * p.size;
  const i64 place = THREAD - row;
  const i64 own = p.run == 1 ? place : load_before(before + THREAD);
  const T value = load_x(x + row + own);
  const i64 start = place / (2 * p.run) * (2 * p.run);
  const bool is_left = place < start + p.run;
  const i64 first = is_left ? start + p.run : start;
  i64 low = first;
  i64 high = first + p.run < p.size ? first + p.run : p.size;
  while (low < high) {
    const i64 middle = low + (high - low) / 2;
    const T other = load_x(x + row + (p.run == 1 ? middle : load_before(before + row + middle)));
    const bool is_less = other < value || (value != value && other == other);
    const bool is_more = value < other || (other != other && value == value);
    const bool goes_first = is_less || is_more ? is_less != (p.descending != 0) : !is_left;
    if (goes_first) low = middle + 1; else high = middle;
  }
  store_after(after + row + place - (is_left ? 0 : p.run) + low - first, own);
)";

}  // namespace

void GpuBackend::argsort(const Array& x, const Array& positions, bool descending) {
  const std::int64_t size = x.shape()[1];
  const int levels = std::max(1, static_cast<int>(std::bit_width(static_cast<std::uint64_t>(size - 1))));
  const Array spare = allocate_like(positions);
  for (int level = 0; level < levels; ++level) {
    const bool ends_in_place = (levels - level) % 2 == 1;
    Call call("merge sort", &merge_body, x.dtype());
    call.array(x).integers(ends_in_place ? spare : positions).integers(ends_in_place ? positions : spare);
    call.word(x.size(), size, std::int64_t{1} << level, descending);
    kernels_.run_each(call, x.size(), [] {
      return KernelText{
          .arrays = "x before after", .fields = "i64 threads, size, run, descending;", .body = std::string(merge_body)};
    });
  }
}

}  // namespace catena::gpu
