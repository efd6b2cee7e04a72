// The exponential that turns attention's scores into weights. A source file includes this one once for each instruction
// set, so it has no include guard.
#include "backends/cpu/simd/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace catena::cpu::HWY_NAMESPACE {

/// Replaces each x <= 0 by exp(x). In float32 with fused multiply-adds, this takes half the instructions of `exp`: the
/// relative error is below 2e-7 + 1.4e-8 |x|, and results below 2^-126.5 become zero. The vectors go through each step
/// together, because the steps of one vector all wait for each other.
template <class T, int Count>
HWY_INLINE void exponentiate(Lanes<T> (&x)[Count]) {
  const auto each = [](const auto& step) HWY_ATTR {
#pragma GCC unroll 8
    for (int i = 0; i < Count; ++i) step(i);
  };
  if constexpr (sizeof(T) == 4 && HWY_NATIVE_FMA) {
    const Lanes<T> lowest(-127 * std::numbers::ln2);
    const Lanes<T> log2e(std::numbers::log2e);
    // Adding this rounds to an integer, which then stands in the lowest bits with the bias of a float's exponent.
    const Lanes<T> shifter(0x1.8p23 + 127);
    Lanes<T> shifted[Count];
    Lanes<T> sum[Count];
    // exp(x) is 2^whole * 2^rest. NaN passes the bound and every later step.
    each([&](int i) HWY_ATTR {
      x[i] = extremes_prefer_second ? Lanes<T>(hn::Max(lowest.raw, x[i].raw)) : where(x[i] < lowest, lowest, x[i]);
    });
    each([&](int i) HWY_ATTR { shifted[i] = fma(x[i], log2e, shifter); });
    each([&](int i) HWY_ATTR { x[i] = fma(x[i], log2e, shifter - shifted[i]); });
    // The minimax polynomial for 2^rest between -1/2 and 1/2, among those that are 1 at 0.
    // NOLINTNEXTLINE(modernize-use-std-numbers): a fitted coefficient is near ln 2
    constexpr double coefficients[] = {0.00132647276, 0.00967151294, 0.0555073375, 0.240222421, 0.693146978, 1.0};
    each([&](int i) HWY_ATTR { sum[i] = Lanes<T>(coefficients[0]); });
#pragma GCC unroll 8
    for (int k = 1; k < 6; ++k) each([&](int i) HWY_ATTR { sum[i] = fma(sum[i], x[i], Lanes<T>(coefficients[k])); });
    each([&](int i) HWY_ATTR {
      const auto power = hn::ShiftLeft<Exponential::fraction_bits>(hn::BitCast(Tag<std::uint32_t>(), shifted[i].raw));
      x[i] = sum[i] * Lanes<T>(hn::BitCast(Tag<T>(), power));
    });
  } else {
    each([&](int i) HWY_ATTR { x[i] = exp(x[i]); });
  }
}

}  // namespace catena::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
