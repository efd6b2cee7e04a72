// Compiles each formula of formulas.inc into a SIMD loop.
#include "backends/cpu/simd/elementwise/map_kernels.hpp"

#include <utility>

#define HWY_TARGET_INCLUDE "backends/cpu/simd/elementwise/map_kernels.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace catena::cpu::HWY_NAMESPACE {
namespace {

// What a formula with several outputs returns. `results` also wraps a single value, so that one loop serves both.
template <class T, std::size_t Count>
struct Results {
  T values[Count];
};

template <class T, class... Rest>
HWY_INLINE Results<T, 1 + sizeof...(Rest)> results(T first, Rest... rest) {
  return {{first, rest...}};
}

template <class T, std::size_t Count>
HWY_INLINE Results<T, Count> results(Results<T, Count> several) {
  return several;
}

#define CATENA_FORMULA(name, domain, parameters, ...)   \
  template <class T>                                    \
  struct name##_formula {                               \
    static HWY_INLINE auto apply parameters __VA_ARGS__ \
  };
#include "formula/formulas.inc"
#undef CATENA_FORMULA

template <class T, auto Apply, std::size_t... Input>
HWY_INLINE void loop(const MapOperands<T>& operands, std::int64_t count, std::index_sequence<Input...> /*inputs*/) {
  using Values = decltype(results(Apply(Lanes<T>(Input)...)));
  constexpr std::size_t output_count = sizeof(Values) / sizeof(Lanes<T>);
  static_assert(output_count + sizeof...(Input) <= max_operands);
  // The pointers are copied to locals, since the compiler would otherwise reload them after each store.
  T* outputs[output_count];
  for (std::size_t k = 0; k < output_count; ++k) outputs[k] = operands.data[k];
  const T* const inputs[] = {operands.data[output_count + Input]...};
  const std::int64_t masks[] = {operands.masks[output_count + Input]...};

  for (std::int64_t i = 0; i < count; i += lanes<T>) {
    const Values values = results(Apply(Lanes<T>(load(inputs[Input] + (i & masks[Input])))...));
    for (std::size_t k = 0; k < output_count; ++k) store(values.values[k].raw, outputs[k] + i);
  }
}

template <class T, auto Apply>
void kernel(const MapOperands<T>& operands, std::int64_t count) {
  static_assert(widest_vector % sizeof(Vector<T>) == 0);
  loop<T, Apply>(operands, count, std::make_index_sequence<arity<std::remove_pointer_t<decltype(Apply)>>>());
}

template <class T>
constexpr MapKernel<T> kernels[] = {
#define CATENA_FORMULA(name, ...) kernel<T, name##_formula<Lanes<T>>::apply>,
#include "formula/formulas.inc"
#undef CATENA_FORMULA
};

const MapKernel<float>* float_kernels() { return kernels<float>; }
const MapKernel<double>* double_kernels() { return kernels<double>; }

}  // namespace
}  // namespace catena::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace catena::cpu {

HWY_EXPORT(float_kernels);
HWY_EXPORT(double_kernels);

template <>
const MapKernel<float>* map_kernels() {
  return HWY_DYNAMIC_DISPATCH(float_kernels)();
}

template <>
const MapKernel<double>* map_kernels() {
  return HWY_DYNAMIC_DISPATCH(double_kernels)();
}

}  // namespace catena::cpu
#endif
