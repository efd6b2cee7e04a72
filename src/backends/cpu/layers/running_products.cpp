// Running products and their gradient. A result overflows or underflows only if its true value does. Plain floats are
// many times faster than WideFloat, so they are tried first.
#include <atomic>
#include <bit>

#include "backends/cpu/layers/reduce.hpp"
#include "backends/cpu/layers/scan_lines.hpp"
#include "backends/cpu/layers/wide_float.hpp"
#include "backends/cpu/runtime/scratch.hpp"
#include "kernels/elementwise.hpp"
#include "kernels/layers/products.hpp"
#include "platform/float_mode.hpp"

namespace catena::cpu {
namespace {

// Calls `use(offset, product before, product)` for each factor. With doubles, it returns whether all products stayed
// between 2^-256 and 2^256 in magnitude. A quotient of two such products, times a float32, is then in range too.
template <class Number, class T, class Use>
bool scan_products(const ScanLines& lines, const T* x, const Use& use) {
  // An exponent field in that range, less the lowest one, has only its 9 lower bits set.
  std::uint64_t exponents = 0;
  lines.run([](std::int64_t /*line*/) { return Number(1); },
            [&](Number& product, std::int64_t at) {
              const Number before = product;
              const Number after = before * Number(static_cast<double>(x[at]));
              product = after;
              use(at, before, after);
              if constexpr (std::is_same_v<Number, double>)
                exponents |= std::bit_cast<std::uint64_t>(after) - std::bit_cast<std::uint64_t>(0x1p-256);
            });
  return (exponents >> 61U & 3U) == 0;
}

template <class Number, class T>
bool store_products(const ScanLines& lines, const T* x, T* y) {
  return scan_products<Number>(lines, x, [=](std::int64_t at, Number /*before*/, Number product) {
    y[at] = static_cast<T>(static_cast<double>(product));
  });
}

// Computes gx without dividing, so factors may be zero. The gradient of a factor is the product of those before it,
// times the gradient of the running product that ends with it, to which all later products contribute. The arrays are
// dense and lie alike. Returns false if Number is too narrow.
template <class Number, class T>
bool differentiate_products(const Array& factors, const T* gy, T* gx) {
  const T* const x = host_pointer<const T>(factors);
  Scratch<Number, 4096> memory(factors.size());
  Number* const earlier = memory.data();
  std::atomic<bool> is_in_range = true;
  ScanLines::for_each(factors, 1, 8, [&](const ScanLines& lines) {
    const auto keep = [=](std::int64_t at, Number before, Number /*product*/) { earlier[at] = before; };
    if (!is_in_range || !scan_products<Number>(lines, x, keep)) {
      is_in_range = false;
      return;
    }
    lines.reversed().run([](std::int64_t /*line*/) { return Number(0); },
                         [=](Number& later, std::int64_t at) {
                           const Number own = later + Number(static_cast<double>(gy[at]));
                           gx[at] = static_cast<T>(static_cast<double>(earlier[at] * own));
                           later = own * Number(static_cast<double>(x[at]));
                         });
  });
  return is_in_range;
}

bool are_all_normal(const Array& y) {
  return with_real_type(y.dtype(), [&]<class T>(T /*type*/) {
    const T* values = host_pointer<const T>(y);
    return std::all_of(values, values + y.size(), [](T value) { return std::isnormal(value); });
  });
}

// Denormals are flushed, so if a partial product overflows or underflows, the result is not a normal number.
Array plain_product(const Array& x) {
  const FloatMode mode(FloatMode::flushing_denormals());
  Array y = allocate({x.shape()[0], 1, x.shape()[2]}, x.dtype(), x.device());
  fold_axes(Fold::product, x, 1, y);
  return y;
}

Array multiply_along(const Array& given, bool only_last) {
  if (only_last) {
    if (Array y = plain_product(given); are_all_normal(y)) return y;
  }
  const Array x = body_of(given).dense ? given : copy_like(given);
  Array y = allocate_like(x);
  with_real_type(x.dtype(), [&]<class T>(T /*type*/) {
    ScanLines::for_each(x, 1, 4, [&](const ScanLines& lines) {
      if (!store_products<double>(lines, host_pointer<T>(x), host_pointer<T>(y)))
        store_products<WideFloat>(lines, host_pointer<T>(x), host_pointer<T>(y));
    });
  });
  return only_last ? y.slice(1, {.start = -1}).copy() : y;
}

Array differentiate_along(const Array& given, const Array& y, const Array& gy) {
  // If the total product is a normal number, no factor is zero or infinite, and y / x is the product of the others.
  if (y.shape()[1] == 1 && are_all_normal(y)) return map(Formula::quotient_times, {y, given, gy});
  const Array x = body_of(given).dense ? given : copy_like(given);
  Array gx = allocate_like(x);
  const bool lies_alike = gy.shape() == x.shape() && gy.strides() == x.strides();
  const Array gradient = lies_alike ? gy : allocate_like(x);
  if (!lies_alike) {
    gradient.slice(1, {.stop = -gy.shape()[1]}).fill(0);
    gradient.slice(1, {.start = -gy.shape()[1]}).copy_from(gy);
  }
  with_real_type(x.dtype(), [&]<class T>(T /*type*/) {
    const T* const from = host_pointer<const T>(gradient);
    if (sizeof(T) == 8 || !differentiate_products<double>(x, from, host_pointer<T>(gx)))
      differentiate_products<WideFloat>(x, from, host_pointer<T>(gx));
  });
  return gx;
}

}  // namespace
}  // namespace catena::cpu

const catena::detail::ProductKernels* catena::detail::ProductKernels::of(const Device& device) {
  static constexpr ProductKernels kernels{cpu::multiply_along, cpu::differentiate_along};
  return device.is_host() ? &kernels : nullptr;
}
