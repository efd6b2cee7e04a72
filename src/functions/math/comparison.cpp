// Comparisons, logical operators and `where` on variables.
#include <catena/functions/comparison.hpp>

#include "functions/common.hpp"

namespace catena {

using namespace functions;

namespace {

Variable compare(const char* label, Formula formula, const Variable& a, const Variable& b) {
  if (autocast_mixes(a, b)) return compare(label, formula, widened(a), widened(b));
  check_alike(label, "the left side", a.array(), "the right side", b.array());
  common_shape(label, a.shape(), b.shape());
  return Operation(label, {&a, &b}).constant(map(formula, {a.array(), b.array()}, Dtype::bool_));
}

// Compares x with a number. If x is floating-point, the number is first rounded to its dtype. If x holds integers and
// the number has a fraction, they are compared in float64.
Variable compare_to(const char* label, Formula formula, const Variable& x, Scalar number, bool is_left = false) {
  Operation operation(label, {&x});
  operation.with_number(is_left ? 0 : 1, number);
  const bool is_whole = static_cast<double>(number.to_int64()) == number.to_double();
  const Array array = is_floating(x.dtype()) || is_whole ? x.array() : x.array().astype(Dtype::float64);
  if (detail::is_narrow_float(x.dtype())) number = full({}, number, x.dtype()).item<double>();
  return operation.constant(is_left ? map(formula, {number, array}, Dtype::bool_)
                                    : map(formula, {array, number}, Dtype::bool_));
}

void check_bool(std::string_view operation, std::string_view name, const Variable& x) {
  if (x.dtype() != Dtype::bool_) {
    fail<DtypeError>("{}: {} is {} but must be bool; compare or cast it first", operation, name, x.dtype());
  }
}

Variable combine(const char* label, Formula formula, const Variable& a, const Variable& b) {
  check_bool(label, "the left side", a);
  return compare(label, formula, a, b);
}

// Implements `where`. If `yes` or `no` is undefined, `number` takes its place.
Variable choose(const Variable& condition, const Variable& yes, const Variable& no, Scalar number) {
  constexpr const char* name = "where";
  const Array& like = (handle_of(yes) ? yes : no).array();
  check_bool(name, "the condition", condition);
  check_same_device(name, "the condition", condition.array(), "a side", like);
  check_fits(name, number, like.dtype());
  const Shape shape = common_shape(name, condition.shape(), like.shape());
  if (handle_of(no)) common_shape(name, shape, no.shape());
  const auto side = [&](const Variable& x) { return handle_of(x) ? Operand(x.array()) : Operand(number); };
  Operation operation(name, {&yes, &no, &condition});
  if (!handle_of(yes) || !handle_of(no)) operation.with_number(handle_of(yes) ? 1 : 0, number);
  return operation.record(
      map(Formula::select, {condition.array(), side(yes), side(no)}, like.dtype()), retain_input(2),
      [](BackwardContext& c) { return unbroadcast(where(c.input(2), c.grad_output(), 0), c, 0); },
      [](BackwardContext& c) { return unbroadcast(where(c.input(2), 0, c.grad_output()), c, 1); });
}

}  // namespace

Variable operator==(const Variable& a, const Variable& b) { return compare("equal", Formula::equal, a, b); }
Variable operator!=(const Variable& a, const Variable& b) { return compare("not_equal", Formula::not_equal, a, b); }
Variable operator<(const Variable& a, const Variable& b) { return compare("less", Formula::less, a, b); }
Variable operator<=(const Variable& a, const Variable& b) { return compare("less_equal", Formula::less_equal, a, b); }
Variable operator==(const Variable& a, Scalar b) { return compare_to("equal", Formula::equal, a, b); }
Variable operator!=(const Variable& a, Scalar b) { return compare_to("not_equal", Formula::not_equal, a, b); }
Variable operator<(const Variable& a, Scalar b) { return compare_to("less", Formula::less, a, b); }
Variable operator<=(const Variable& a, Scalar b) { return compare_to("less_equal", Formula::less_equal, a, b); }
Variable operator<(Scalar a, const Variable& b) { return compare_to("less", Formula::less, b, a, true); }
Variable operator<=(Scalar a, const Variable& b) { return compare_to("less_equal", Formula::less_equal, b, a, true); }

Variable operator~(const Variable& x) {
  check_bool("logical_not", "x", x);
  return compare_to("logical_not", Formula::equal, x, 0);
}

Variable operator&(const Variable& a, const Variable& b) { return combine("logical_and", Formula::multiply, a, b); }
Variable operator|(const Variable& a, const Variable& b) { return combine("logical_or", Formula::add, a, b); }
Variable operator^(const Variable& a, const Variable& b) { return combine("logical_xor", Formula::not_equal, a, b); }

Variable functions::where(const Variable& condition, const Variable& yes, const Variable& no) {
  if (autocast_mixes(yes, no)) return where(condition, widened(yes), widened(no));
  check_alike("where", "one side", yes.array(), "the other", no.array());
  return choose(condition, yes, no, 0);
}

Variable functions::where(const Variable& condition, const Variable& yes, Scalar no) {
  return choose(condition, yes, {}, no);
}

Variable functions::where(const Variable& condition, Scalar yes, const Variable& no) {
  return choose(condition, {}, no, yes);
}

}  // namespace catena
