// Converts one element between dtypes. The conversions between float32 and 16 bits have no branch, so that a compiler
// can vectorize a loop over them.
#pragma once

#include <algorithm>
#include <bit>
#include <catena/core/scalar.hpp>
#include <cmath>
#include <type_traits>

namespace catena::cpu {

// Rounds `bits` to the nearest multiple of 2^Dropped, with ties to even, and drops those bits.
template <unsigned Dropped>
[[gnu::always_inline]] inline std::uint32_t round_bits_off(std::uint32_t bits) {
  return (bits + ((1U << (Dropped - 1)) - 1) + ((bits >> Dropped) & 1U)) >> Dropped;
}

template <class Narrow>
[[gnu::always_inline]] inline Narrow narrow_float(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t size = bits & 0x7fffffffU;
  const bool is_nan = size > 0x7f800000U;
  std::uint32_t rounded = 0;
  if constexpr (std::is_same_v<Narrow, BFloat16>) {
    rounded = is_nan ? 0x7fc0U : round_bits_off<16>(size);
  } else {
    constexpr std::uint32_t bias_change = (127U - 15) << 23U;
    // The last place of 0.5 is that of a denormal float16, so adding it rounds a small value.
    const std::uint32_t denormal = std::bit_cast<std::uint32_t>(std::bit_cast<float>(size) + 0.5F) - 0x3f000000U;
    const std::uint32_t normal = std::min(round_bits_off<13>(size - bias_change), 0x7c00U);
    const std::uint32_t finite = size < bias_change + (1U << 23U) ? denormal : normal;
    rounded = is_nan ? 0x7e00U : finite;
  }
  return std::bit_cast<Narrow>(static_cast<std::uint16_t>(rounded | ((bits >> 16U) & 0x8000U)));
}

[[gnu::always_inline]] inline float widen_float(BFloat16 value) {
  return std::bit_cast<float>(std::uint32_t{value.bits} << 16U);
}

[[gnu::always_inline]] inline float widen_float(Float16 value) {
  const std::uint32_t size = value.bits & 0x7fffU;
  const auto denormal = std::bit_cast<std::uint32_t>(static_cast<float>(static_cast<std::int32_t>(size)) * 0x1p-24F);
  const std::uint32_t normal = (size << 13U) + ((size < 0x7c00U ? 127U - 15 : 255U - 31) << 23U);
  return std::bit_cast<float>((size < 0x400U ? denormal : normal) | (std::uint32_t{value.bits} & 0x8000U) << 16U);
}

/// The element types that are classes are the 16-bit floats.
template <class To, class From>
[[gnu::always_inline]] inline To convert(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (std::is_class_v<From>) {
    return convert<To>(widen_float(value));
  } else if constexpr (std::is_class_v<To> && std::is_same_v<From, float>) {
    return narrow_float<To>(value);
  } else if constexpr (std::is_class_v<To>) {
    return To(static_cast<double>(value));
  } else if constexpr (std::is_same_v<To, bool>) {
    return value != 0;
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    // A plain cast is undefined out of range. This gives the lowest int64 there, as `Scalar::to_int64` does.
    const From lowest = -0x1p63;
    return static_cast<To>(static_cast<std::int64_t>(std::abs(value) < -lowest ? value : lowest));
  } else {
    return static_cast<To>(+value);
  }
}

}  // namespace catena::cpu
