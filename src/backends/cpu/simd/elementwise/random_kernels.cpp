#include "backends/cpu/simd/elementwise/random_kernels.hpp"

#include <algorithm>

#include "kernels/random/philox.hpp"

#define HWY_TARGET_INCLUDE "backends/cpu/simd/elementwise/random_kernels.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace catena::cpu::HWY_NAMESPACE {
namespace {

using Wide = Vector<std::uint64_t>;

HWY_INLINE Wide multiply_low_halves(Wide a, std::uint32_t factor) {
  return hn::MulEven(hn::BitCast(Tag<std::uint32_t>(), a), splat(factor));
}

// The rounds of `detail::philox`, with one block in each 64-bit lane. A word is the low half of its lane, and the high
// half is never read.
void philox_words(std::uint64_t seed, std::uint64_t position, std::uint64_t stream, std::int64_t count,
                  std::uint32_t* words) {
  using namespace detail::philox_constants;
  const Tag<std::uint64_t> d;
  Wide counter = hn::Add(hn::Iota(d, 0), splat(position));
  for (std::int64_t i = 0; i < count; i += 4 * lanes<std::uint64_t>) {
    Wide block[4] = {counter, hn::ShiftRight<32>(counter), splat(stream), splat(stream >> 32U)};
#pragma GCC unroll 10
    for (std::uint64_t round = 0; round < rounds; ++round) {
      const Wide first = multiply_low_halves(block[0], multipliers[0]);
      const Wide second = multiply_low_halves(block[2], multipliers[1]);
      block[0] = hn::Xor(hn::Xor(block[1], splat(seed + round * key_steps[0])), hn::ShiftRight<32>(second));
      block[2] = hn::Xor(hn::Xor(block[3], splat((seed >> 32U) + round * key_steps[1])), hn::ShiftRight<32>(first));
      block[1] = second;
      block[3] = first;
    }
    const Wide low = splat<std::uint64_t>(UINT32_MAX);
    std::uint64_t pairs[2 * lanes<std::uint64_t>];
    hn::StoreInterleaved2(hn::OrAnd(hn::ShiftLeft<32>(block[1]), block[0], low),
                          hn::OrAnd(hn::ShiftLeft<32>(block[3]), block[2], low), d, pairs);
    hwy::CopyBytes<sizeof pairs>(pairs, words + i);
    counter = hn::Add(counter, splat<std::uint64_t>(lanes<std::uint64_t>));
  }
}

void uniform(const std::uint32_t* words, std::int64_t count, double low, double span, double highest, float* values) {
  const auto limit = static_cast<float>(highest);
  for (std::int64_t i = 0; i < count; ++i)
    values[i] = std::min(static_cast<float>(low + span * (static_cast<double>(words[i]) * 0x1p-32)), limit);
}

void normal(const std::uint32_t* words, std::int64_t count, double mean, double stddev, float* values) {
  using L = Lanes<float>;
  const auto as_signed = [](Vector<std::uint32_t> word) HWY_ATTR -> L {
    return hn::ConvertTo(Tag<float>(), hn::BitCast(Tag<std::int32_t>(), word));
  };
  for (std::int64_t i = 0; i < count; i += 2 * lanes<float>) {
    Vector<std::uint32_t> first;
    Vector<std::uint32_t> second;
    hn::LoadInterleaved2(Tag<std::uint32_t>(), words + i, first, second);
    // Read with a sign, the word gives 1 - u where u is near 1, and -u where u is near 0. Each keeps its digits.
    const L part = as_signed(first) * L(-0x1p-32);
    const auto is_whole = L(0) < part;
    const L rest = where(is_whole, part, L(1) + part);
    Logarithm<float> logarithm(rest);
    logarithm.rest = logarithm.rest + where(is_whole, L(0), (part - (rest - L(1))) / rest);
    const L radius = sqrt(L(-2) * logarithm.natural());

    const auto quarters = hn::ShiftRight<30>(hn::Add(second, splat(1U << 29U)));
    const Rotation angle(quarters,
                         as_signed(hn::Sub(second, hn::ShiftLeft<30>(quarters))) * L(std::numbers::pi * 0x1p-31));
    hn::StoreInterleaved2((radius * angle.cosine()).raw, (radius * angle.sine()).raw, Tag<float>(), values + i);
  }
  if (mean == 0 && stddev == 1) return;
  for (std::int64_t i = 0; i < count; ++i)
    values[i] = static_cast<float>(mean + stddev * static_cast<double>(values[i]));
}

void normal_in_place(double* values, std::int64_t count, double mean, double stddev) {
  using L = Lanes<double>;
  for (std::int64_t i = 0; i < count; i += 2 * lanes<double>) {
    Vector<double> first;
    Vector<double> second;
    hn::LoadInterleaved2(Tag<double>(), values + i, first, second);
    const L radius = L(stddev) * sqrt(L(-2) * log(L(1) - first));
    const L angle = L(2 * std::numbers::pi) * second;
    hn::StoreInterleaved2((L(mean) + radius * cos(angle)).raw, (L(mean) + radius * sin(angle)).raw, Tag<double>(),
                          values + i);
  }
}

void reaches(const std::uint32_t* words, std::int64_t count, std::uint32_t threshold, std::uint8_t* flags) {
  for (std::int64_t i = 0; i < count; ++i) flags[i] = words[i] >= threshold ? 1 : 0;
}

const RandomKernels* random_kernels_table() {
  static constexpr RandomKernels table{philox_words, uniform, normal, normal_in_place, reaches};
  return &table;
}

}  // namespace
}  // namespace catena::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace catena::cpu {
HWY_EXPORT(random_kernels_table);
const RandomKernels& random_kernels() { return *HWY_DYNAMIC_DISPATCH(random_kernels_table)(); }
}  // namespace catena::cpu
#endif
