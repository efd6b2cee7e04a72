#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <utility>

namespace catena::cpu {

/// A double whose exponent has no bounds: the number `fraction * unit^exponent`, where the unit is 2^512. The fraction
/// stays between 2^-256 and 2^256, so the exponent seldom changes and most operations cost little more than a double's.
class WideFloat {
 public:
  WideFloat() = default;
  explicit WideFloat(double fraction, std::int64_t exponent = 0) : fraction_(fraction), exponent_(exponent) {
    if (!(std::abs(fraction) >= 0x1p-256 && std::abs(fraction) <= 0x1p256)) [[unlikely]]
      normalize();
  }

  /// Returns e^x. The magnitude of a finite x must be below 2^60.
  static WideFloat exp(double x) {
    if (!(std::abs(x) > log_unit) || std::isinf(x)) return WideFloat(std::exp(x));
    const double units = std::round(x / log_unit);
    return WideFloat(std::exp(x - units * log_unit), static_cast<std::int64_t>(units));
  }

  double log() const { return std::log(fraction_) + static_cast<double>(exponent_) * log_unit; }
  bool is_zero() const { return fraction_ == 0; }

  explicit operator double() const {
    if (exponent_ == 0) return fraction_;
    if (std::abs(exponent_) > 2) return fraction_ * (exponent_ < 0 ? 0 : HUGE_VAL);
    return std::ldexp(fraction_, static_cast<int>(exponent_) * 512);
  }

  WideFloat operator*(WideFloat other) const {
    return WideFloat(fraction_ * other.fraction_, exponent_ + other.exponent_);
  }
  WideFloat operator/(WideFloat other) const {
    return WideFloat(fraction_ / other.fraction_, exponent_ - other.exponent_);
  }

  WideFloat operator+(WideFloat other) const {
    if (exponent_ == other.exponent_) return WideFloat(fraction_ + other.fraction_, exponent_);
    if (is_zero() || other.is_zero()) return is_zero() ? other : *this;
    const auto [high, low] = exponent_ > other.exponent_ ? std::pair(*this, other) : std::pair(other, *this);
    // A term that is two or more units smaller is lost in the rounding, unless it is infinite or NaN.
    if (high.exponent_ - low.exponent_ > 1 && std::isfinite(low.fraction_)) return high;
    return WideFloat(high.fraction_ + low.fraction_ * 0x1p-512, high.exponent_);
  }

 private:
  static constexpr double log_unit = 512 * std::numbers::ln2;

  void normalize() {
    if (is_zero() || !std::isfinite(fraction_)) {
      exponent_ = 0;
      return;
    }
    for (; std::abs(fraction_) < 0x1p-256; --exponent_) fraction_ *= 0x1p512;
    for (; std::abs(fraction_) > 0x1p256; ++exponent_) fraction_ *= 0x1p-512;
  }

  double fraction_ = 1;
  std::int64_t exponent_ = 0;
};

}  // namespace catena::cpu
