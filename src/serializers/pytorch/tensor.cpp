#include "serializers/pytorch/tensor.hpp"

#include <algorithm>
#include <catena/core/arithmetic.hpp>
#include <catena/core/creation.hpp>

#include "array/layout.hpp"
#include "array/storage.hpp"
#include "base/compiler.hpp"
#include "serializers/formats/file_reader.hpp"

namespace catena::detail {
namespace {

struct StorageClass {
  std::string_view name;  // between "torch." and "Storage"
  std::int64_t item_bytes;
  std::string_view dtype;
};

constexpr StorageClass storage_classes[] = {{"Float", 4, "float32"},
                                            {"Double", 8, "float64"},
                                            {"Half", 2, "float16"},
                                            {"BFloat16", 2, "bfloat16"},
                                            {"Long", 8, "int64"},
                                            {"Int", 4, "int32"},
                                            {"Short", 2, "int16"},
                                            {"Char", 1, "int8"},
                                            {"Byte", 1, "uint8"},
                                            {"Bool", 1, "bool"},
                                            {"Untyped", 1, "uint8"},
                                            {"ComplexFloat", 8, "complex64"},
                                            {"ComplexDouble", 16, "complex128"},
                                            {"QInt8", 1, "qint8"},
                                            {"QUInt8", 1, "quint8"},
                                            {"QInt32", 4, "qint32"}};

std::string_view last_name(std::string_view global) { return global.substr(global.rfind('.') + 1); }

const StorageClass& storage_class(const std::string& type) {
  for (const StorageClass& known : storage_classes) {
    if (last_name(type) == std::string(known.name) + "Storage") return known;
  }
  fail<UnreadableEntry>("it has a storage of the unknown class '{}'", type);
}

ElementType pytorch_type(std::string_view name) {
  if (name == "uint16") return *numeric_type('u', 2);
  if (name == "uint32") return *numeric_type('u', 4);
  if (name == "float8_e4m3fn") return {Dtype::uint8, ElementType::Encoding::float8_e4m3};
  if (name == "float8_e5m2") return {Dtype::uint8, ElementType::Encoding::float8_e5m2};
  for (const DtypeTraits& row : dtype_table.rows) {
    if (name == row.name) return {row.dtype};
  }
  fail<UnreadableEntry>("it has the dtype '{}', which Catena lacks", name);
}

std::int64_t natural_number(const Pickled& value) {
  if (value.kind != Pickled::Kind::integer || value.integer < 0)
    fail<FileError>("its sizes, strides and offset must be natural numbers");
  return value.integer;
}

Ints natural_numbers(const Pickled& tuple) {
  if (tuple.elements.size() > max_ndim) fail<UnreadableEntry>("it has more than {} axes", max_ndim);
  Ints numbers;
  for (const Pickled* element : tuple.elements) numbers.push_back(natural_number(*element));
  return numbers;
}

std::int64_t multiply_add(std::int64_t a, std::int64_t b, std::int64_t c) {
  if (!multiply_checked(a, b) || (c > 0 ? a > INT64_MAX - c : a < INT64_MIN - c))
    fail<FileError>("its sizes, strides and offset overflow");
  return a + c;
}

// A tensor may carry flags for operations that PyTorch has put off. Conjugation changes no real number.
bool has_negation_flag(const Pickled& flags) {
  bool is_negated = false;
  for (std::size_t i = 0; i < flags.items.size(); i += 2) {
    const std::string& name = flags.items[i]->text;
    if (flags.items[i + 1]->integer == 0 || name == "conj") continue;
    if (name != "neg") fail<UnreadableEntry>("it has the unknown flag '{}'", name);
    is_negated = true;
  }
  return is_negated;
}

// The arguments are the storage, the offset, the sizes and the strides. From version 2 on, `requires_grad`, the hooks
// and optional flags follow. Version 3 has the dtype before the flags.
PickledTensor from_arguments(const std::vector<const Pickled*>& arguments, bool has_dtype) {
  const std::size_t flags = has_dtype ? 7 : 6;
  const auto storage = arguments.size() >= (has_dtype ? 7 : 4) ? storage_id(*arguments[0]) : std::nullopt;
  if (!storage) fail<FileError>("it is a tensor without a storage");
  const ElementType type = pytorch_type(has_dtype ? last_name(arguments[6]->text) : storage_class(storage->type).dtype);
  const Ints sizes = natural_numbers(*arguments[2]);
  Ints strides = natural_numbers(*arguments[3]);
  if (sizes.size() != strides.size()) fail<FileError>("it has the shape {} but the strides {}", sizes, strides);
  const bool is_empty = std::ranges::count(sizes, 0) > 0;
  std::int64_t span = is_empty ? 0 : 1;
  for (int axis = 0; axis < sizes.size() && !is_empty; ++axis) {
    if (sizes[axis] == 1) strides[axis] = 0;
    span = multiply_add(sizes[axis] - 1, strides[axis], span);
  }
  const std::int64_t item = itemsize(type.carrier);
  const std::int64_t offset = is_empty ? 0 : multiply_add(natural_number(*arguments[1]), 1, storage->offset);
  return {storage->key,
          type,
          sizes,
          strides,
          arguments.size() > flags && has_negation_flag(*arguments[flags]),
          multiply_add(offset, item, 0),
          multiply_add(span, item, 0)};
}

std::optional<PickledTensor> from_call(std::string_view callee, const std::vector<const Pickled*>& arguments,
                                       int depth) {
  const bool is_third = callee == "torch._utils._rebuild_tensor_v3";
  if (is_third || callee == "torch._utils._rebuild_tensor_v2" || callee == "torch._utils._rebuild_tensor")
    return from_arguments(arguments, is_third);
  if (depth == 4 || arguments.empty()) return std::nullopt;
  if (callee.starts_with("torch._utils._rebuild_parameter") || callee == "torch.nn.parameter.Parameter")
    return from_call(arguments[0]->text, arguments[0]->elements, depth + 1);
  // A subclass, or a tensor with attributes: the function, the class, the function's arguments and the attributes.
  if (callee.starts_with("torch._tensor._rebuild_from_type") && arguments.size() == 4)
    return from_call(arguments[0]->text, arguments[2]->elements, depth + 1);
  return std::nullopt;
}

}  // namespace

// The id is ("storage", class, key, device, size), and in the older form also None or (key, offset, size) of a view.
std::optional<StorageId> storage_id(const Pickled& reference) {
  if (reference.kind != Pickled::Kind::reference) return std::nullopt;
  const std::vector<const Pickled*>& id = reference.elements[0]->elements;
  if (id.size() < 5 || id[0]->text != "storage") return std::nullopt;
  const bool is_view = id.size() > 5 && id[5]->elements.size() == 3;
  return StorageId{id[2]->text, id[1]->text, is_view ? natural_number(*id[5]->elements[1]) : 0};
}

std::int64_t storage_item_bytes(const std::string& type) { return storage_class(type).item_bytes; }

std::optional<PickledTensor> PickledTensor::of(const Pickled& value) {
  return value.kind == Pickled::Kind::call ? from_call(value.text, value.elements, 0) : std::nullopt;
}

Array PickledTensor::gather(std::endian byte_order, const ReadBytes& read) const {
  const Array span = read_elements({span_bytes / itemsize(type.carrier)}, type, {byte_order}, read);
  if (span.size() == 0) return span.reshape(shape);
  const Array view = borrow(host_bytes(span), shape, span.dtype(), {.strides = strides, .read_only = true});
  const Array dense = view.is_contiguous() ? span.reshape(shape) : view.copy();
  return is_negated ? -dense : dense;
}

}  // namespace catena::detail
