#include "kernels/elementwise.hpp"

#include <algorithm>
#include <catena/core/arithmetic.hpp>
#include <functional>

#include "array/checks.hpp"
#include "array/layout.hpp"
#include "array/storage.hpp"
#include "kernels/launch.hpp"

namespace catena {
namespace detail {
namespace {

// Allocates the result for inputs that broadcast. It takes the layout of the first dense input that has the full shape,
// or else the order of the axes in the first that has it with gaps, such as some channels of channels-last images.
Array allocate_broadcast(AnyFormula formula, Operands inputs, Dtype dtype, const Device& device) {
  Shape shape;
  for (const Operand& input : inputs) {
    if (input.array != nullptr) shape = common_shape(formula.name(), shape, input.array->shape());
  }
  for (const Operand& input : inputs) {
    if (input.array != nullptr && body_of(*input.array).dense && input.array->shape() == shape) {
      return allocate_like(*input.array, dtype);
    }
  }
  for (const Operand& input : inputs) {
    if (input.array != nullptr && input.array->shape() == shape) return allocate_like(*input.array, dtype);
  }
  return allocate(shape, dtype, device);
}

void check_arithmetic(AnyFormula formula, const Operand& a, const Operand& b) {
  const std::string_view name = formula.name();
  const Array& x = a.array != nullptr ? *a.array : *b.array;
  if (a.array != nullptr && b.array != nullptr) check_alike(name, "the left side", x, "the right side", *b.array);
  if (is_floating(x.dtype())) return;
  if (formula.builtin() == Formula::divide) check_floating(name, "the array", x);
  if (x.dtype() == Dtype::bool_) fail<DtypeError>("{}: bool arrays have no arithmetic; cast them first", name);
  if (a.array == nullptr) check_fits(name, a.scalar, x.dtype());
  if (b.array == nullptr) check_fits(name, b.scalar, x.dtype());
}

const Array& in_place(Formula formula, const Array& a, const Operand& b) {
  check_arithmetic(formula, a, b);
  map_into(formula, {&a}, {a, b});
  return a;  // NOLINT(bugprone-return-const-ref-from-parameter): as any compound assignment does
}

}  // namespace

void map_unchecked(AnyFormula formula, ListOf<const Array*> outputs, Operands inputs) {
  if (outputs[0]->size() > 0)
    launch<&Backend::map>("map", outputs[0]->device(), formula, outputs.view(), inputs.view());
}

const Array& first_floating(std::string_view operation, Operands inputs) {
  for (const Operand& input : inputs) {
    if (input.array != nullptr && is_floating(input.array->dtype())) return *input.array;
  }
  fail<DtypeError>("{}: at least one argument must be a floating-point array", operation);
}

Array map(AnyFormula formula, Operands inputs, std::optional<Dtype> dtype) {
  const Array& first = *std::ranges::find_if(inputs, [](const Operand& x) { return x.array != nullptr; })->array;
  bool same_shape = true;
  for (const Operand& input : inputs) {
    if (input.array == nullptr || input.array == &first) continue;
    check_same_device(formula.name(), "one operand", first, "another", *input.array);
    same_shape = same_shape && input.array->shape() == first.shape();
  }
  const Dtype result = dtype.value_or(first.dtype());
  Array out = same_shape && body_of(first).dense ? allocate_like(first, result)
                                                 : allocate_broadcast(formula, inputs, result, first.device());
  map_unchecked(formula, {&out}, inputs);
  return out;
}

void map_into(AnyFormula formula, ListOf<const Array*> outputs, Operands inputs) {
  const std::string_view name = formula.name();
  const Array& first = **outputs.begin();
  const auto overlaps = [&](const Operand& input) {
    return input.array != nullptr &&
           std::ranges::any_of(outputs, [&](const Array* out) { return overlaps_partly(*input.array, *out); });
  };
  bool any_overlaps = false;
  for (const Operand& input : inputs) {
    if (input.array == nullptr || (input.array == &first && outputs.size() == 1)) continue;
    any_overlaps = any_overlaps || overlaps(input);
    check_same_device(name, "the target", first, "an operand", *input.array);
    if (input.array->shape() != first.shape() && !broadcasts_to(input.array->shape(), first.shape())) {
      fail<ShapeError>("{}: shape {} does not broadcast to the target's shape {}", name, input.array->shape(),
                       first.shape());
    }
  }
  for (const Array* out : outputs) {
    if (out != &first) {
      check_shape(name, "a target", *out, first.shape());
      check_same_device(name, "one target", first, "another", *out);
    }
    check_writable(name, *out);
  }
  // An input that partly overlaps an output is read from a copy.
  std::vector<Array> copies;
  std::vector<Operand> separate;
  if (any_overlaps) {
    copies.reserve(inputs.size());
    for (const Operand& x : inputs) separate.push_back(overlaps(x) ? copies.emplace_back(x.array->copy()) : x);
  }
  map_unchecked(formula, outputs, any_overlaps ? separate : inputs);
}

Array arithmetic(Formula formula, const Operand& a, const Operand& b) {
  check_arithmetic(formula, a, b);
  // The usual case skips `map`, whose checks would cost as much as a small kernel.
  if (a.array == nullptr || !body_of(*a.array).dense || (b.array != nullptr && b.array->shape() != a.array->shape())) {
    return map(formula, {a, b});
  }
  Array out = allocate_like(*a.array);
  map_unchecked(formula, {&out}, {a, b});
  return out;
}

Array copy_like(const Array& source, Dtype dtype) { return filled(allocate_like(source, dtype), source); }

Array in_order(const Array& source, const Ints& order) {
  if (is_laid_out_in(source, order)) return source;
  return filled(allocate_in_order(source.shape(), order, source.dtype(), source.device()), source);
}

bool overlaps_partly(const Array& source, const Array& target) {
  const ArrayBody& a = body_of(source);
  const ArrayBody& b = body_of(target);
  if (&a == &b) return false;
  if (a.storage == b.storage) {
    const bool lie_apart = a.offset + a.size <= b.offset || b.offset + b.size <= a.offset;
    if (a.contiguous && b.contiguous && lie_apart) return false;
    return a.offset != b.offset || a.shape != b.shape || a.strides != b.strides;
  }
  // Two storages can share memory only if one of them is borrowed.
  if (!a.storage->is_borrowed() && !b.storage->is_borrowed()) return false;
  const auto* a_first = static_cast<const std::byte*>(a.storage->data());
  const auto* b_first = static_cast<const std::byte*>(b.storage->data());
  return a.device.is_host() && b.device.is_host() && std::less()(a_first, b_first + b.storage->bytes()) &&
         std::less()(b_first, a_first + a.storage->bytes());
}

}  // namespace detail

using detail::arithmetic;
using detail::Formula;
using detail::in_place;

Array operator-(const Array& x) {
  detail::check_arithmetic(Formula::negative, x, x);
  return detail::map(Formula::negative, {x});
}

Array operator+(const Array& a, const Array& b) { return arithmetic(Formula::add, a, b); }
Array operator-(const Array& a, const Array& b) { return arithmetic(Formula::subtract, a, b); }
Array operator*(const Array& a, const Array& b) { return arithmetic(Formula::multiply, a, b); }
Array operator/(const Array& a, const Array& b) { return arithmetic(Formula::divide, a, b); }

Array operator+(const Array& a, Scalar b) { return arithmetic(Formula::add, a, b); }
Array operator-(const Array& a, Scalar b) { return arithmetic(Formula::subtract, a, b); }
Array operator*(const Array& a, Scalar b) { return arithmetic(Formula::multiply, a, b); }
Array operator/(const Array& a, Scalar b) { return arithmetic(Formula::divide, a, b); }

Array operator+(Scalar a, const Array& b) { return arithmetic(Formula::add, a, b); }
Array operator-(Scalar a, const Array& b) { return arithmetic(Formula::subtract, a, b); }
Array operator*(Scalar a, const Array& b) { return arithmetic(Formula::multiply, a, b); }
Array operator/(Scalar a, const Array& b) { return arithmetic(Formula::divide, a, b); }

const Array& operator+=(const Array& a, const Array& b) { return in_place(Formula::add, a, b); }
const Array& operator-=(const Array& a, const Array& b) { return in_place(Formula::subtract, a, b); }
const Array& operator*=(const Array& a, const Array& b) { return in_place(Formula::multiply, a, b); }
const Array& operator/=(const Array& a, const Array& b) { return in_place(Formula::divide, a, b); }

const Array& operator+=(const Array& a, Scalar b) { return in_place(Formula::add, a, b); }
const Array& operator-=(const Array& a, Scalar b) { return in_place(Formula::subtract, a, b); }
const Array& operator*=(const Array& a, Scalar b) { return in_place(Formula::multiply, a, b); }
const Array& operator/=(const Array& a, Scalar b) { return in_place(Formula::divide, a, b); }

}  // namespace catena
