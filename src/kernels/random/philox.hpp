#pragma once

#include <array>
#include <cstdint>

#include "base/compiler.hpp"

namespace catena::detail {

using PhiloxBlock = std::array<std::uint32_t, 4>;

namespace philox_constants {
inline constexpr unsigned rounds = 10;
inline constexpr std::uint32_t multipliers[] = {0xD2511F53, 0xCD9E8D57};
inline constexpr std::uint32_t key_steps[] = {0x9E3779B9, 0xBB67AE85};
}  // namespace philox_constants

/// Philox4x32-10 (Salmon et al., "Parallel random numbers: as easy as 1, 2, 3", 2011). The counter is the 64 bits of
/// `position` followed by those of `stream`.
constexpr PhiloxBlock philox(std::uint64_t key, std::uint64_t position, std::uint64_t stream = 0) {
  const auto low = [](std::uint64_t x) { return static_cast<std::uint32_t>(x); };
  const auto high = [](std::uint64_t x) { return static_cast<std::uint32_t>(x >> 32U); };
  PhiloxBlock block{low(position), high(position), low(stream), high(stream)};
  std::uint32_t key0 = low(key);
  std::uint32_t key1 = high(key);
  using namespace philox_constants;
  for (unsigned round = 0; round < rounds; ++round) {
    const std::uint64_t first = std::uint64_t{multipliers[0]} * block[0];
    const std::uint64_t second = std::uint64_t{multipliers[1]} * block[2];
    block = {high(second) ^ block[1] ^ key0, low(second), high(first) ^ block[3] ^ key1, low(first)};
    key0 += key_steps[0];
    key1 += key_steps[1];
  }
  return block;
}

constexpr std::uint64_t join_words(std::uint32_t high, std::uint32_t low) { return std::uint64_t{high} << 32U | low; }

/// Maps 64 random bits to [0, bound). The bias is below bound / 2^64.
inline std::uint64_t below(std::uint64_t bound, std::uint64_t bits) { return high_product(bits, bound); }

}  // namespace catena::detail
