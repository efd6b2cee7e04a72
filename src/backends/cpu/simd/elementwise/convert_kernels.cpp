// The copies and the common conversions, as plain loops that the compiler vectorizes for each instruction set.
#include "backends/cpu/elementwise/convert.hpp"
#include "backends/cpu/elementwise/convert_element.hpp"
#include "backends/cpu/simd/gemm/gemm_kernels.hpp"
#include "base/compiler.hpp"

#define HWY_TARGET_INCLUDE "backends/cpu/simd/elementwise/convert_kernels.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace catena::cpu::HWY_NAMESPACE {
namespace {

// Compilers vectorize loops over bytes better than loops over bools.
template <class T>
using Stored = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;

template <class From, class To>
HWY_INLINE Stored<To> convert_stored(Stored<From> value) {
  if constexpr (std::is_same_v<To, bool>) {
    return value != 0 ? 1 : 0;
  } else {
    return convert<To>(value);
  }
}

// Converts the first elements of a contiguous row with the processor's own instructions, and returns how many.
template <class From, class To>
HWY_INLINE std::int64_t convert_natively([[maybe_unused]] const From* from, [[maybe_unused]] To* to,
                                         [[maybe_unused]] std::int64_t count) {
  std::int64_t i = 0;
#if HWY_TARGET <= HWY_AVX2
  const hn::Rebind<hwy::float16_t, Tag<float>> halves;
  if constexpr (std::is_same_v<To, Float16>) {
    for (; i + lanes<float> <= count; i += lanes<float>)
      hn::StoreU(hn::DemoteTo(halves, load(from + i)), halves, reinterpret_cast<hwy::float16_t*>(to + i));
  } else if constexpr (std::is_same_v<From, Float16>) {
    for (; i + lanes<float> <= count; i += lanes<float>)
      store(hn::PromoteTo(Tag<float>(), hn::LoadU(halves, reinterpret_cast<const hwy::float16_t*>(from + i))), to + i);
  } else if constexpr (std::is_same_v<From, BFloat16>) {
    const hn::Rebind<std::uint16_t, Tag<float>> upper;
#pragma GCC unroll 4
    for (; i + lanes<float> <= count; i += lanes<float>) {
      const auto bits =
          hn::PromoteTo(Tag<std::uint32_t>(), hn::LoadU(upper, reinterpret_cast<const std::uint16_t*>(from + i)));
      store(hn::BitCast(Tag<float>(), hn::ShiftLeft<16>(bits)), to + i);
    }
  } else if constexpr (std::is_same_v<To, BFloat16>) {
    // Rounds to the nearest even by a carry into the upper half. The caller's loop takes over at a NaN.
    const Tag<std::uint16_t> halves_of_two;
    const auto rounded = [&](Vector<float> x) HWY_ATTR {
      const auto bits = hn::BitCast(Tag<std::uint32_t>(), x);
      const auto carry = hn::Add(hn::And(hn::ShiftRight<16>(bits), splat(1U)), splat(0x7fffU));
      return hn::BitCast(halves_of_two, hn::Add(bits, carry));
    };
#pragma GCC unroll 2
    for (; i + 2 * lanes<float> <= count; i += 2 * lanes<float>) {
      const Vector<float> first = load(from + i);
      const Vector<float> second = load(from + i + lanes<float>);
      if (!hn::AllFalse(Tag<float>(), hn::IsNaN(hn::Add(first, second)))) break;
      hn::StoreU(hn::ConcatOdd(halves_of_two, rounded(second), rounded(first)), halves_of_two,
                 reinterpret_cast<std::uint16_t*>(to + i));
    }
  } else if constexpr (std::is_same_v<From, float> && std::is_same_v<To, std::int64_t> && HWY_TARGET == HWY_AVX2) {
    // AVX2 converts only to 32 bits, which serves until a value is too large.
    const hn::Rebind<float, Tag<To>> floats;
    const hn::Rebind<std::int32_t, Tag<To>> narrow;
    for (; i + lanes<To> <= count; i += lanes<To>) {
      const auto values = hn::LoadU(floats, from + i);
      if (!hn::AllTrue(floats, hn::Lt(hn::Abs(values), hn::Set(floats, 0x1p31F)))) break;
      store(hn::PromoteTo(Tag<To>(), hn::ConvertTo(narrow, values)), to + i);
    }
  }
#endif
  return i;
}

template <class From, class To>
HWY_INLINE void convert_row(const Stored<From>* from, std::int64_t from_step, Stored<To>* to, std::int64_t to_step,
                            std::int64_t count) {
  constexpr bool is_float_copy = std::is_same_v<From, float> && std::is_same_v<To, float>;
  if (to_step == 1 && from_step == 1) {
    for (std::int64_t i = convert_natively(from, to, count); i < count; ++i) to[i] = convert_stored<From, To>(from[i]);
  } else if (to_step == 1 && from_step == 0) {
    const Stored<To> value = convert_stored<From, To>(*from);
    for (std::int64_t i = 0; i < count; ++i) to[i] = value;
  } else if (std::is_same_v<To, float> && !std::is_class_v<From> && to_step == 1 && from_step == -1) {
    for (std::int64_t i = 0; i < count; ++i) to[i] = convert_stored<From, To>(from[-i]);
  } else if (is_float_copy && to_step == 1 && from_step == 2) {
    for (std::int64_t i = 0; i < count; ++i) to[i] = convert_stored<From, To>(from[2 * i]);
  } else {
#pragma GCC unroll 4
    for (std::int64_t i = 0; i < count; ++i) to[i * to_step] = convert_stored<From, To>(from[i * from_step]);
  }
}

template <class From, class To>
void convert_patch(const Patch& source, const Patch& target, std::int64_t rows, std::int64_t columns) {
  const auto* const from = reinterpret_cast<const Stored<From>*>(source.data);
  auto* const to = reinterpret_cast<Stored<To>*>(target.data);
  if constexpr (std::is_same_v<From, float> && std::is_same_v<To, float>) {
    if (source.row_step == 1 && source.column_step > 1 && target.column_step == 1 && rows >= 4 &&
        columns >= lanes<To>) {
      gemm_kernels<float>().transpose(from, source.column_step, to, target.row_step, columns, rows);
      return;
    }
  }
  if (source.column_step == 1 && target.column_step == 1 && source.row_step == columns && target.row_step == columns)
    columns *= std::exchange(rows, 1);
  Patch reading = source;
  Patch writing = target;
  // The inner loop should be the long one.
  if (columns < 8 && rows > columns) {
    std::swap(rows, columns);
    for (Patch* patch : {&reading, &writing}) std::swap(patch->row_step, patch->column_step);
  }
  for (std::int64_t row = 0; row < rows; ++row) {
    // The hardware does not foresee the short rows of a block of 16-bit floats, as a GEMM widens them.
    for (std::int64_t i = 0; std::is_class_v<From> && rows > 1 && i < std::min<std::int64_t>(columns, 256); i += 32)
      CATENA_PREFETCH(from + (row + 8) * reading.row_step + i);
    convert_row<From, To>(from + row * reading.row_step, reading.column_step, to + row * writing.row_step,
                          writing.column_step, columns);
  }
}

// Returns the converter from Hub to one of the other types, or back.
template <class Hub, class... Others>
Converter converter_between(Dtype source, Dtype target) {
  Converter found = nullptr;
  ((found = source == dtype_of<Hub> && target == dtype_of<Others> ? convert_patch<Hub, Others> : found), ...);
  ((found = target == dtype_of<Hub> && source == dtype_of<Others> ? convert_patch<Others, Hub> : found), ...);
  return found;
}

#if HWY_TARGET == HWY_SCALAR
// Without vectors, the plain converters are as fast.
Converter find_converter(Dtype /*source*/, Dtype /*target*/) { return nullptr; }
#else
Converter find_converter(Dtype source, Dtype target) {
  if (source == target) {
    if (source == Dtype::float32) return convert_patch<float, float>;
    if (source == Dtype::int64) return convert_patch<std::int64_t, std::int64_t>;
    return source == Dtype::float64 ? convert_patch<double, double> : nullptr;
  }
  if (source == Dtype::float32 || target == Dtype::float32)
    return converter_between<float, bool, std::uint8_t, std::int32_t, std::int64_t, Float16, BFloat16, double>(source,
                                                                                                               target);
  const Converter of_integers = converter_between<std::int64_t, bool, std::int32_t>(source, target);
  return of_integers != nullptr ? of_integers : converter_between<bool, std::int32_t, double>(source, target);
}
#endif

}  // namespace
}  // namespace catena::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace catena::cpu {
HWY_EXPORT(find_converter);
Converter simd_converter(Dtype source, Dtype target) { return HWY_DYNAMIC_DISPATCH(find_converter)(source, target); }
}  // namespace catena::cpu
#endif
