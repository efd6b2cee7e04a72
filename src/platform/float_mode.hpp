#pragma once

#include <cstdint>

#include "base/compiler.hpp"
#include "base/immovable.hpp"

#ifdef CATENA_X86_64
#include <xmmintrin.h>
#endif

namespace catena::detail {

/// Sets the thread's floating-point control register until the end of the scope.
class FloatMode : Immovable {
 public:
  [[nodiscard]] explicit FloatMode(std::uint64_t mode) noexcept : previous_(current()), changed_(mode != previous_) {
    if (changed_) set(mode);
  }
  ~FloatMode() {
    if (changed_) set(previous_);
  }

  /// Returns the current mode with denormals flushed to zero. Denormals can slow a multiply-add a hundredfold, and
  /// vanishing gradients and decaying optimizer moments produce many.
  static std::uint64_t flushing_denormals() noexcept { return current() | flush_bits; }

#if defined(CATENA_X86_64)
  static std::uint64_t current() noexcept { return _mm_getcsr(); }

 private:
  static constexpr std::uint64_t flush_bits = 0x8040;  // FTZ and DAZ in MXCSR
  static void set(std::uint64_t mode) noexcept { _mm_setcsr(static_cast<unsigned>(mode)); }
#elif defined(__aarch64__)
  static std::uint64_t current() noexcept {
    std::uint64_t mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }

 private:
  static constexpr std::uint64_t flush_bits = std::uint64_t{1} << 24U;  // FZ in FPCR
  static void set(std::uint64_t mode) noexcept { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#else
  static std::uint64_t current() noexcept { return 0; }

 private:
  static constexpr std::uint64_t flush_bits = 0;
  static void set(std::uint64_t /*mode*/) noexcept {}
#endif

  std::uint64_t previous_;
  bool changed_;
};

}  // namespace catena::detail
