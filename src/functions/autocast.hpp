// How functions follow an `Autocast`. Every change of precision is a `cast` in the graph, so a built-in backward rule
// sees inputs of one dtype, and runs with Autocast off.
#pragma once

#include "array/checks.hpp"
#include "autograd/record.hpp"
#include "base/thread_context.hpp"
#include "formula/formula.hpp"

namespace catena::functions {

inline bool is_autocasting() noexcept { return detail::thread_context.modes.autocast != Dtype::float32; }

/// Turns Autocast off until the end of the scope.
struct WithoutAutocast : detail::ScopedValue<Dtype> {
  [[nodiscard]] WithoutAutocast() noexcept : ScopedValue(detail::thread_context.modes.autocast, Dtype::float32) {}
};

/// Under Autocast, returns an input of a product in 16 bits. Anything else, and an absent x, stays as it is.
Variable narrowed(const Variable& x);

/// Replaces each variable by what `narrowed` gives. On a GPU they share a launch.
void narrow_all(std::span<Variable> inputs);

/// Returns `product(narrowed(inputs)...)`, which runs with Autocast off.
template <class Product, class... Inputs>
Variable in_16_bits(const Product& product, const Inputs&... inputs) {
  std::array<Variable, sizeof...(Inputs)> narrow{inputs...};
  narrow_all(narrow);
  const WithoutAutocast already_cast;
  return std::apply(product, narrow);
}

/// The dtype of a loss or a sum of `dtype`.
inline Dtype loss_dtype(Dtype dtype) { return is_autocasting() ? detail::accumulator_dtype(dtype) : dtype; }

/// Whether Autocast is on and x has 16 bits, so that a function which returns float32 has to widen it.
inline bool autocast_widens(const Variable& x) { return is_autocasting() && detail::is_narrow_float(x.dtype()); }

/// Whether Autocast is on, and a and b have different dtypes that both widen to float32.
inline bool autocast_mixes(const Array& a, const Array& b) {
  return is_autocasting() && a.dtype() != b.dtype() && is_floating(a.dtype()) && is_floating(b.dtype()) &&
         detail::accumulator_dtype(a.dtype()) == detail::accumulator_dtype(b.dtype());
}
inline bool autocast_mixes(const Variable& a, const Variable& b) {
  return is_autocasting() && autocast_mixes(a.array(), b.array());
}

/// `check_alike` for a function that widens both arrays, and so can take the mixtures of an Autocast.
inline void check_combinable(std::string_view operation, std::string_view a_name, const Array& a,
                             std::string_view b_name, const Array& b) {
  (autocast_mixes(a, b) ? detail::check_same_device : detail::check_alike)(operation, a_name, a, b_name, b);
}

}  // namespace catena::functions
