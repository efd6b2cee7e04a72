#pragma once

#include <cstdint>

namespace catena {

/// An IEEE half-precision number, for storage. Conversion rounds to nearest, ties to even.
struct Float16 {
  Float16() = default;
  explicit Float16(double value) noexcept;
  operator float() const noexcept;

  /// The encoding.
  std::uint16_t bits = 0;
};

/// The upper half of a float, for storage. Conversion rounds to nearest, ties to even.
struct BFloat16 {
  BFloat16() = default;
  explicit BFloat16(double value) noexcept;
  operator float() const noexcept;

  /// The encoding.
  std::uint16_t bits = 0;
};

}  // namespace catena
