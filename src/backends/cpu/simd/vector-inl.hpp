// Helpers for Highway's vectors. Like Highway's own headers, it is compiled once for each target.
#if defined(CATENA_VECTOR_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef CATENA_VECTOR_INL
#undef CATENA_VECTOR_INL
#else
#define CATENA_VECTOR_INL
#endif

#include <hwy/highway.h>

#include <cstdint>

HWY_BEFORE_NAMESPACE();
namespace catena::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Tag = hn::ScalableTag<T>;
template <class T>
using Vector = hn::Vec<Tag<T>>;
template <class T>
inline constexpr std::int64_t lanes = hn::MaxLanes(Tag<T>());

template <class T>
HWY_INLINE Vector<T> splat(T value) {
  return hn::Set(Tag<T>(), value);
}

template <class T>
HWY_INLINE Vector<T> load(const T* from) {
  return hn::LoadU(Tag<T>(), from);
}

template <class T>
HWY_INLINE void store(Vector<T> value, T* to) {
  hn::StoreU(value, Tag<T>(), to);
}

/// Reads at most `count` elements; the other lanes are zero.
template <class T>
HWY_INLINE Vector<T> load(const T* from, std::int64_t count) {
  if (count >= lanes<T>) return load(from);
#if HWY_TARGET == HWY_AVX2 || !HWY_MEM_OPS_MIGHT_FAULT
  // Highway is wary of AVX2's masks, but no processor faults on a lane that they leave out.
  return hn::MaskedLoad(hn::FirstN(Tag<T>(), static_cast<std::size_t>(count)), Tag<T>(), from);
#else
  T padded[lanes<T>] = {};
  for (std::int64_t i = 0; i < count; ++i) padded[i] = from[i];
  return load(padded);
#endif
}

// Fewer than all lanes, by halves: masked stores are slow on AMD's processors, and absent on others.
template <class D, class T>
HWY_INLINE void store_part([[maybe_unused]] D d, [[maybe_unused]] hn::Vec<D> value, [[maybe_unused]] T* to,
                           [[maybe_unused]] std::int64_t count) {
#if HWY_TARGET <= HWY_AVX3
  hn::BlendedStore(value, hn::FirstN(d, static_cast<std::size_t>(count)), d, to);
#elif HWY_TARGET != HWY_SCALAR
  if constexpr (constexpr auto size = static_cast<std::int64_t>(hn::MaxLanes(D()) / 2); size > 0) {
    const hn::Half<D> half;
    if (count < size) {
      store_part(half, hn::LowerHalf(half, value), to, count);
    } else {
      hn::StoreU(hn::LowerHalf(half, value), half, to);
      store_part(half, hn::UpperHalf(half, value), to + size, count - size);
    }
  }
#endif
}

/// Writes at most `count` elements.
template <class T>
HWY_INLINE void store(Vector<T> value, T* to, std::int64_t count) {
  count >= lanes<T> ? store(value, to) : store_part(Tag<T>(), value, to, count);
}

/// The first `count` lanes of `value`, then `rest`.
template <class T>
HWY_INLINE Vector<T> first_lanes(Vector<T> value, std::int64_t count, T rest) {
  if (count >= lanes<T>) return value;
  return hn::IfThenElse(hn::FirstN(Tag<T>(), static_cast<std::size_t>(count)), value, splat(rest));
}

template <class V>
HWY_INLINE auto sum_of_lanes(V value) {
  return hn::GetLane(hn::SumOfLanes(hn::DFromV<V>(), value));
}

}  // namespace catena::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
