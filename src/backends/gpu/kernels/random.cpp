// Random numbers from the same Philox stream as on the CPU, four for each thread. For dtypes narrower than float64, the
// distribution is computed in float32.
#include "backends/gpu/gpu_backend.hpp"
#include "backends/gpu/kernels/philox_text.hpp"
#include "backends/gpu/layers/families.hpp"

namespace catena::gpu {
namespace {

constexpr std::string_view random_helpers = R"(
#if VARIANT < 4
#define PLACE(index, given) given
#else
#define PLACE(index, given) (u64)load_place(place + index)
#endif

#ifdef T_IS_double
FUNCTION T unit(u64 bits) { return (T)(i64)(bits >> 11) / 9007199254740992.0; }
FUNCTION T log_of_rest(u64 bits) { return log(1 - unit(bits)); }
#elif defined(T_IS_float)
FUNCTION T unit(u64 bits) { return (T)(u32)(bits >> 32) * 2.3283064365386963e-10f; }
// log(1 - unit), without the digits that float32 would lose at either end.
FUNCTION T log_of_rest(u64 bits) { return bits >> 63 ? log(unit(0 - bits)) : log1p(-unit(bits)); }
#endif
)";

// VARIANT is the Draw::Kind, plus `is_stored` if the seed and the position are in the array `place`.
constexpr std::uint32_t is_stored = 4;
constexpr std::string_view random_body = R"(
  if (4 * THREAD >= p.size) return;
  u64 bits[4];
  const u64 seed = PLACE(0, p.seed), position = PLACE(1, p.position) + THREAD;
  const Block high = philox(seed, position, 0);
  UNROLL for (int i = 0; i < 4; ++i) bits[i] = (u64)high.words[i] << 32;
#ifndef T_IS_float
  const Block low = philox(seed, position, 1);
  UNROLL for (int i = 0; i < 4; ++i) bits[i] |= low.words[i];
#endif

  const T first = SCALAR(p.first);
  const T second = SCALAR(p.second);
  UNROLL for (int i = 0; i < 4; ++i) {
    if (4 * THREAD + i >= p.size) break;
#if VARIANT % 4 == 0
    const T half_way = unit(bits[i]) * second;
    const T value = fmin(first + half_way + half_way, SCALAR(p.highest));
#elif VARIANT % 4 == 1
    const T radius = second * sqrt(-2 * log_of_rest(bits[i & 2]));
    const T turns = 2 * unit(bits[i | 1]);
    const T value = first + radius * (i % 2 == 0 ? cospi(turns) : sinpi(turns));
#else
    const T value = (T)((u64)first + mul_high((u64)second - (u64)first, bits[i]));
#endif
    store_y(y + 4 * THREAD + i, value);
  }
)";

constexpr std::string_view mask_body = R"(
  if (4 * THREAD >= p.size) return;
  const Block block = philox(PLACE(0, p.seed), PLACE(1, p.position) + THREAD, 0);
  T kept[WIDTH];
  EACH_LANE kept[l] = is_kept(block.words[l], SCALAR(p.ratio)) ? 1 : 0;
  if (4 * THREAD + 4 <= p.size) {
    store_n_y(y + 4 * THREAD, kept);
  } else {
    EACH_LANE if (4 * THREAD + l < p.size) store_y(y + 4 * THREAD + l, kept[l]);
  }
)";

Array mask_for_dropout(const Draw& draw, double ratio, const Shape& shape, const Device& device) {
  Array mask = allocate(shape, Dtype::bool_, device);
  if (mask.size() == 0) return mask;
  Call call("dropout mask", &mask_body, Dtype::float32, draw.stored.defined() ? is_stored : 0);
  call.width = 4;
  call.vectors(mask);
  if (draw.stored.defined()) call.integers(draw.stored);
  call.word(mask.size(), draw.seed, draw.position).scalar(ratio);
  gpu_of(device).kernels().run_each(call, divide_up(mask.size(), 4), [] {
    return KernelText{.arrays = "y place",
                      .fields = "i64 size; u64 seed, position; i64 ratio;",
                      .helpers = std::string(philox_helpers).append(random_helpers),
                      .body = std::string(mask_body)};
  });
  return mask;
}

}  // namespace

const NoiseKernels noise_kernels{mask_for_dropout, nullptr};

void GpuBackend::random(const Draw& draw, const Array& out) {
  Call call("random", &random_body, accumulator_dtype(out.dtype()),
            static_cast<std::uint32_t>(draw.kind) + (draw.stored.defined() ? is_stored : 0));
  call.array(out);
  if (draw.stored.defined()) call.integers(draw.stored);
  call.word(out.size(), draw.seed, draw.position).scalar(draw.first);
  if (draw.kind == Draw::Kind::uniform) {
    // The kernel gets half of the range, because the whole may overflow float32.
    call.scalar((draw.second.to_double() - draw.first.to_double()) / 2).scalar(draw.highest_uniform(out.dtype()));
  } else {
    call.scalar(draw.second).word(0);
  }
  kernels_.run_each(call, divide_up(out.size(), 4), [] {
    return KernelText{.arrays = "y place",
                      .fields = "i64 size; u64 seed, position; i64 first, second, highest;",
                      .helpers = std::string(philox_helpers).append(random_helpers),
                      .body = std::string(random_body)};
  });
}

}  // namespace catena::gpu
