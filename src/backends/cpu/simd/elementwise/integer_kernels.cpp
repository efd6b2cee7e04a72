// The map kernels for integers and bools: the formulas whose domain is `numbers`, computed on integers that wrap
// around. They are plain loops, which the compiler vectorizes for each instruction set.
#include <utility>

#include "backends/cpu/simd/elementwise/map_kernels.hpp"

#define HWY_TARGET_INCLUDE "backends/cpu/simd/elementwise/integer_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace catena::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <class Value>
struct Integer {
  using Bits = std::make_unsigned_t<Value>;

  HWY_INLINE explicit Integer(std::integral auto number) : value(static_cast<Value>(number)) {}
  HWY_INLINE Bits bits() const { return static_cast<Bits>(value); }

  HWY_INLINE Integer operator-() const { return Integer(0 - bits()); }
  HWY_INLINE Integer operator+(Integer other) const { return Integer(bits() + other.bits()); }
  HWY_INLINE Integer operator-(Integer other) const { return Integer(bits() - other.bits()); }
  HWY_INLINE Integer operator*(Integer other) const { return Integer(bits() * other.bits()); }
  HWY_INLINE bool operator==(Integer other) const { return value == other.value; }
  HWY_INLINE bool operator<(Integer other) const { return value < other.value; }

  Value value;
};

template <class Value>
HWY_INLINE Integer<Value> where(bool condition, Integer<Value> yes, Integer<Value> no) {
  return Integer<Value>(condition ? yes.value : no.value);
}

#define CATENA_DEFINE_floats(...)
#define CATENA_DEFINE_decaying(...)
#define CATENA_DEFINE_numbers(name, parameters, ...) \
  template <class T>                                 \
  HWY_INLINE T name##_formula parameters __VA_ARGS__
#define CATENA_FORMULA(name, domain, ...) CATENA_DEFINE_##domain(name, __VA_ARGS__)
#include "formula/formulas.inc"
#undef CATENA_FORMULA

// A bool is computed as a byte, and any result but 0 is stored as 1.
template <class T>
using Stored = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;

template <class T, auto Apply, std::size_t... Input>
HWY_INLINE void loop(const MapOperands<T>& operands, std::int64_t count, std::index_sequence<Input...> /*inputs*/) {
  using S = Stored<T>;
  const hn::ScalableTag<S> d;
  constexpr std::int64_t width = hn::MaxLanes(d);
  S* const output = reinterpret_cast<S*>(operands.data[0]);
  const S* const inputs[] = {reinterpret_cast<const S*>(operands.data[1 + Input])...};
  const std::int64_t masks[] = {operands.masks[1 + Input]...};
  for (std::int64_t i = 0; i < count; i += width) {
    // A local vector shows the compiler that no store changes an input.
    S values[width];
#pragma GCC unroll 1
    for (std::int64_t j = 0; j < width; ++j) {
      const S value = Apply(Integer<S>(inputs[Input][(i & masks[Input]) + j])...).value;
      values[j] = std::is_same_v<T, bool> ? static_cast<S>(value != 0) : value;
    }
    hn::StoreU(hn::LoadU(d, values), d, output + i);
  }
}

template <class T, auto Apply>
void kernel(const MapOperands<T>& operands, std::int64_t count) {
  loop<T, Apply>(operands, count, std::make_index_sequence<arity<std::remove_pointer_t<decltype(Apply)>>>());
}

template <class T>
constexpr MapKernel<T> kernels[] = {
#define CATENA_LIST_floats(name) nullptr,
#define CATENA_LIST_decaying(name) nullptr,
#define CATENA_LIST_numbers(name) kernel<T, name##_formula<Integer<Stored<T>>>>,
#define CATENA_FORMULA(name, domain, ...) CATENA_LIST_##domain(name)
#include "formula/formulas.inc"
#undef CATENA_FORMULA
};

const MapKernel<std::int64_t>* int64_kernels() { return kernels<std::int64_t>; }
const MapKernel<std::int32_t>* int32_kernels() { return kernels<std::int32_t>; }
const MapKernel<bool>* bool_kernels() { return kernels<bool>; }

}  // namespace
}  // namespace catena::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace catena::cpu {

HWY_EXPORT(int64_kernels);
HWY_EXPORT(int32_kernels);
HWY_EXPORT(bool_kernels);

template <>
const MapKernel<std::int64_t>* map_kernels() {
  return HWY_DYNAMIC_DISPATCH(int64_kernels)();
}

template <>
const MapKernel<std::int32_t>* map_kernels() {
  return HWY_DYNAMIC_DISPATCH(int32_kernels)();
}

template <>
const MapKernel<bool>* map_kernels() {
  return HWY_DYNAMIC_DISPATCH(bool_kernels)();
}

}  // namespace catena::cpu
#endif
