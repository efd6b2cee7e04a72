// Shifts with a count for each element, which the baseline instruction set of x86-64 cannot do in vectors.
#include "backends/cpu/simd/elementwise/shift_kernels.hpp"

#define HWY_TARGET_INCLUDE "backends/cpu/simd/elementwise/shift_kernels.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace catena::cpu::HWY_NAMESPACE {
namespace {

template <class T>
void shift(bool left, const T* x, const T* counts, T* y, std::int64_t size) {
  using Bits = std::make_unsigned_t<T>;
  const Tag<Bits> d;
  const auto largest = splat<Bits>(8 * sizeof(T) - 1);
  for_each_vector<T>(size, [&](std::int64_t i, std::int64_t count) HWY_ATTR {
    const auto value = load(x + i, count);
    const auto given = hn::BitCast(d, load(counts + i, count));
    const auto fits = hn::Eq(hn::And(given, largest), given);
    // Flipping the bits of a negative number, before and after, makes the logical right shift an arithmetic one.
    const auto sign = left ? hn::Zero(d) : hn::BitCast(d, hn::BroadcastSignBit(value));
    const auto bits = hn::Xor(hn::BitCast(d, value), sign);
    const auto steps = hn::And(given, largest);
    const auto moved = hn::IfThenElseZero(fits, left ? hn::Shl(bits, steps) : hn::Shr(bits, steps));
    store(hn::BitCast(Tag<T>(), hn::Xor(moved, sign)), y + i, count);
  });
}

void shift_int32(bool left, const std::int32_t* x, const std::int32_t* counts, std::int32_t* y, std::int64_t size) {
  shift(left, x, counts, y, size);
}

void shift_int64(bool left, const std::int64_t* x, const std::int64_t* counts, std::int64_t* y, std::int64_t size) {
  shift(left, x, counts, y, size);
}

}  // namespace
}  // namespace catena::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace catena::cpu {

HWY_EXPORT(shift_int32);
HWY_EXPORT(shift_int64);

void shift_elements(bool left, const std::int32_t* x, const std::int32_t* counts, std::int32_t* y, std::int64_t size) {
  HWY_DYNAMIC_DISPATCH(shift_int32)(left, x, counts, y, size);
}

void shift_elements(bool left, const std::int64_t* x, const std::int64_t* counts, std::int64_t* y, std::int64_t size) {
  HWY_DYNAMIC_DISPATCH(shift_int64)(left, x, counts, y, size);
}

}  // namespace catena::cpu
#endif
