#include <catena/functions/bitwise.hpp>

#include "functions/numeric/on_host.hpp"

namespace catena::functions {

Variable integer_function(const char* operation, Bitwise function, const Variable& a, const Variable& b) {
  if (a.dtype() != Dtype::bool_ || function > Bitwise::differing)
    check_integer(operation, "the first argument", a.array());
  check_alike(operation, "the first argument", a.array(), "the second", b.array());
  return Operation(operation, {&a, &b})
      .constant(
          map_on_host<&ScalarKernels::integer_function>(operation, "integer_function", function, a.array(), b.array()));
}

Variable bitwise_and(const Variable& a, const Variable& b) {
  return integer_function("bitwise_and", Bitwise::both, a, b);
}
Variable bitwise_or(const Variable& a, const Variable& b) {
  return integer_function("bitwise_or", Bitwise::either, a, b);
}
Variable bitwise_xor(const Variable& a, const Variable& b) {
  return integer_function("bitwise_xor", Bitwise::differing, a, b);
}
Variable left_shift(const Variable& x, const Variable& count) {
  return integer_function("left_shift", Bitwise::left_shift, x, count);
}
Variable right_shift(const Variable& x, const Variable& count) {
  return integer_function("right_shift", Bitwise::right_shift, x, count);
}

Variable bitwise_and(const Variable& a, Scalar b) { return bitwise_and(a, number_like("bitwise_and", b, a)); }
Variable bitwise_or(const Variable& a, Scalar b) { return bitwise_or(a, number_like("bitwise_or", b, a)); }
Variable bitwise_xor(const Variable& a, Scalar b) { return bitwise_xor(a, number_like("bitwise_xor", b, a)); }
Variable left_shift(const Variable& x, Scalar count) { return left_shift(x, number_like("left_shift", count, x)); }
Variable right_shift(const Variable& x, Scalar count) { return right_shift(x, number_like("right_shift", count, x)); }

}  // namespace catena::functions
