#pragma once

#include <catena/core/fallback.hpp>

#include "functions/common.hpp"
#include "kernels/launch.hpp"
#include "kernels/layers/scalar.hpp"

namespace catena::functions {

/// Runs a kernel of ScalarKernels on two arrays of one dtype, which broadcast. A GPU goes through the fallback.
template <auto Kernel>
Array map_on_host(const char* operation, const char* kind, auto function, const Array& a, const Array& b) {
  const Shape shape = common_shape(operation, a.shape(), b.shape());
  return run_on_fallback(operation, {a, b}, [&](const Arrays& given) -> Arrays {
    const Ints order = memory_order(given[a.shape() == shape ? 0 : 1].broadcast_to(shape));
    const auto operand = [&](const Array& x) { return x.size() == 1 ? x : in_order(x.broadcast_to(shape), order); };
    const Array y = allocate_in_order(shape, order, a.dtype(), given[0].device());
    launch<Kernel>(kind, y.device(), function, operand(given[0]), operand(given[1]), Written{y});
    return {y};
  })[0];
}

/// Computes a special function of the floating-point a, with its dtype. b is converted to that.
inline Array special_values(const char* operation, Special function, const Array& a, const Array& b) {
  check_floating(operation, "x", a);
  const Dtype wide = accumulator_dtype(a.dtype());
  return map_on_host<&ScalarKernels::special_function>(operation, "special_function", function, a.astype(wide),
                                                       b.astype(wide))
      .astype(a.dtype());
}

/// A number as a constant with the dtype and the device of `like`, which must hold it.
inline Variable number_like(const char* operation, Scalar number, const Variable& like) {
  check_fits(operation, number, like.dtype());
  return full({}, number, like.dtype(), like.device());
}

Variable integer_function(const char* operation, Bitwise function, const Variable& a, const Variable& b);

}  // namespace catena::functions
