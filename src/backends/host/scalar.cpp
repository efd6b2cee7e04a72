// The loops that apply a special function, or a function of integers, to whole arrays.
#include "kernels/layers/scalar.hpp"

#include <functional>

#include "array/storage.hpp"
#include "backends/cpu/cpu_backend.hpp"
#include "backends/cpu/runtime/thread_pool.hpp"
#include "backends/cpu/simd/elementwise/shift_kernels.hpp"
#include "backends/host/special.hpp"
#include "base/fail.hpp"

namespace catena::cpu {
namespace {

using detail::Bitwise;

template <class T, class Function>
void apply_to_pairs(const Array& a, const Array& b, const Array& y, std::int64_t cost, Function function) {
  parallel_for(y.size(), cost, [&](std::int64_t first, std::int64_t last) {
    const T* const left = host_pointer<const T>(a);
    const T* const right = host_pointer<const T>(b);
    T* const results = host_pointer<T>(y) + first;
    if (b.size() == 1) {
      std::transform(left + first, left + last, results,
                     [=, other = *right](T x) { return static_cast<T>(function(x, other)); });
    } else if (a.size() == 1) {
      std::transform(right + first, right + last, results,
                     [=, other = *left](T x) { return static_cast<T>(function(other, x)); });
    } else {
      std::transform(left + first, left + last, right + first, results,
                     [=](T u, T v) { return static_cast<T>(function(u, v)); });
    }
  });
}

void apply_special(detail::Special function, const Array& a, const Array& b, const Array& y) {
  with_real_type(y.dtype(),
                 [&]<class T>(T /*type*/) { apply_to_pairs<T>(a, b, y, 64, special_function<T>(function)); });
}

template <class T>
void shift(bool left, const Array& a, const Array& b, const Array& y) {
  parallel_for(y.size(), 1, [&](std::int64_t first, std::int64_t last) {
    shift_elements(left, host_pointer<const T>(a) + first, host_pointer<const T>(b) + first, host_pointer<T>(y) + first,
                   last - first);
  });
}

template <class T>
std::int64_t floored_remainder(T x, T divisor) {
  if (divisor == 0) detail::fail<ValueError>("remainder: an integer divisor is 0");
  const std::int64_t rest = std::cmp_equal(divisor, -1) ? 0 : x % divisor;  // the lowest x would trap
  return rest != 0 && (rest ^ divisor) < 0 ? rest + divisor : rest;
}

template <class T>
void apply_to_integers(Bitwise function, const Array& a, const Array& b, const Array& y) {
  if constexpr (sizeof(T) >= 4) {
    const bool is_shift = function == Bitwise::left_shift || function == Bitwise::right_shift;
    if (is_shift && a.size() == b.size()) {
      shift<T>(function == Bitwise::left_shift, a, b, y);
      return;
    }
  }
  using Bits = std::make_unsigned_t<T>;
  constexpr Bits width = 8 * sizeof(T);
  const auto apply = [&](auto operation, std::int64_t cost = 1) { apply_to_pairs<T>(a, b, y, cost, operation); };
  switch (function) {
    case Bitwise::both:
      return apply(std::bit_and());
    case Bitwise::either:
      return apply(std::bit_or());
    case Bitwise::differing:
      return apply(std::bit_xor());
    case Bitwise::left_shift:
      return apply([](T x, T count) { return static_cast<Bits>(count) < width ? x << count : 0; });
    case Bitwise::right_shift:
      return apply([](T x, T count) { return static_cast<Bits>(count) < width ? x >> count : x >> (width - 1) >> 1; });
    case Bitwise::remainder:
      return apply([](T x, T divisor) { return floored_remainder(x, divisor); }, 16);
    case Bitwise::quotient:
      return apply(
          [](T x, T divisor) -> T {
            if (divisor == 0) detail::fail<ValueError>("floor_divide: an integer divisor is 0");
            if (std::cmp_equal(divisor, -1)) return static_cast<T>(Bits{0} - static_cast<Bits>(x));
            return static_cast<T>(x / divisor - (x % divisor != 0 && (x ^ divisor) < 0 ? 1 : 0));
          },
          16);
  }
}

void apply_bitwise(Bitwise function, const Array& a, const Array& b, const Array& y) {
  detail::dtype_table.for_each([&]<class T>(T /*element*/, const detail::DtypeTraits& traits) {
    if constexpr (std::is_integral_v<T>) {
      using Stored = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;
      if (traits.dtype == y.dtype()) apply_to_integers<Stored>(function, a, b, y);
    }
  });
}

}  // namespace
}  // namespace catena::cpu

const catena::detail::ScalarKernels* catena::detail::ScalarKernels::of(const Device& device) {
  static constexpr ScalarKernels kernels{cpu::apply_special, cpu::apply_bitwise};
  return device.is_host() ? &kernels : nullptr;
}
