// What GCC and Clang have built in, and other compilers spell differently or lack.
#pragma once

#include <cstdint>

#if defined(__x86_64__) || defined(_M_X64)
#define CATENA_X86_64
#endif

#ifdef __GNUC__
#define CATENA_NOINLINE_LAMBDA __attribute__((noinline))
#define CATENA_PREFETCH(...) __builtin_prefetch(__VA_ARGS__)
#define CATENA_UNREACHABLE() __builtin_unreachable()
#else
#define CATENA_NOINLINE_LAMBDA
#define CATENA_PREFETCH(...) static_cast<void>(0)
#define CATENA_UNREACHABLE() __assume(false)
#endif

namespace catena::detail {

/// Multiplies `product` by `factor`, and returns false if that overflows. The product is then unspecified.
inline bool multiply_checked(std::int64_t& product, std::int64_t factor) noexcept {
#ifdef __GNUC__
  return !__builtin_mul_overflow(product, factor, &product);
#else
  const std::int64_t before = product;
  product = static_cast<std::int64_t>(static_cast<std::uint64_t>(before) * static_cast<std::uint64_t>(factor));
  return factor == -1 ? before != INT64_MIN : factor == 0 || product / factor == before;
#endif
}

/// Returns the upper 64 bits of a product.
inline std::uint64_t high_product(std::uint64_t a, std::uint64_t b) noexcept {
#ifdef __SIZEOF_INT128__
  __extension__ using Wide = unsigned __int128;
  return static_cast<std::uint64_t>(Wide{a} * b >> 64U);
#else
  constexpr std::uint64_t half = 0xffffffff;
  const std::uint64_t middle = (a >> 32U) * (b & half) + ((a & half) * (b & half) >> 32U);
  return (a >> 32U) * (b >> 32U) + (middle >> 32U) + (((a & half) * (b >> 32U) + (middle & half)) >> 32U);
#endif
}

}  // namespace catena::detail
