#include <catena/core/creation.hpp>
#include <cmath>
#include <cstring>
#include <filesystem>

#include "array/layout.hpp"
#include "array/row_major_bytes.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "onnx/format/graph.hpp"
#include "onnx/format/message.hpp"
#include "platform/file.hpp"

namespace catena::detail::importer {
namespace {

using namespace onnx_fields;
namespace fs = std::filesystem;

struct TensorFields {
  explicit TensorFields(std::string_view message) {
    for (Fields field(message); field.next();) {
      if (field.is(tensor_field::dims)) field.append_to(sizes);
      if (field.is(tensor_field::data_type)) code = field.integer();
      if (field.is(tensor_field::name)) name = field.bytes();
      if (field.is(tensor_field::raw_data)) raw = field.bytes();
      if (field.is(tensor_field::float_data)) field.append_to(reals, 4);
      if (field.is(tensor_field::double_data)) field.append_to(reals, 8);
      if (field.is(tensor_field::int32_data) || field.is(tensor_field::int64_data)) field.append_to(integers);
      if (field.is(tensor_field::data_location)) is_external = field.integer() == 1;
      if (field.is(tensor_field::segment)) is_segment = true;
      if (field.is(tensor_field::doc_string)) is_constant = field.bytes() == constant_remark;
      if (field.is(tensor_field::external_data)) add_entry(field.bytes());
    }
  }

  void add_entry(std::string_view message) {
    std::string_view key;
    std::string_view value;
    for (Fields field(message); field.next();) {
      if (field.is(tensor_field::entry_key)) key = field.bytes();
      if (field.is(tensor_field::entry_value)) value = field.bytes();
    }
    external[key] = value;
  }

  [[noreturn]] void refuse(const std::string& problem) const {
    fail<FileError>("the tensor '{}' {}", displayable(name), problem);
  }

  // It is computed before anything is allocated, so a false shape costs no memory.
  std::int64_t element_count() const {
    if (std::ssize(sizes) > max_ndim) refuse(format("has more than {} axes", max_ndim));
    double count = 1;
    for (const std::int64_t size : sizes) count *= size < 0 ? HUGE_VAL : std::max(static_cast<double>(size), 1.0);
    if (count > 0x1p50) refuse(format("has the impossible shape {}", Ints(sizes)));
    return Shape(sizes).total_size();
  }

  void check_length(std::int64_t found, std::int64_t needed, const char* unit) const {
    if (found != needed) refuse(format("has {} {}, but its shape {} needs {}", found, unit, Ints(sizes), needed));
  }

  std::int64_t external_number(std::string_view key, std::int64_t otherwise) const {
    if (!external.contains(key)) return otherwise;
    const std::int64_t number = parse_number<std::int64_t>(external.at(key)).value_or(-1);
    if (number < 0) refuse(format("has the {} '{}'", key, displayable(external.at(key))));
    return number;
  }

  std::string name;
  std::vector<std::int64_t> sizes;
  std::int64_t code = 0;
  std::optional<std::string_view> raw;
  std::string reals;
  std::vector<std::int64_t> integers;
  std::map<std::string_view, std::string_view> external;
  bool is_external = false;
  bool is_segment = false;
  bool is_constant = false;
};

bool lies_within(const fs::path& file, const fs::path& folder) {
  return std::ranges::mismatch(folder, file).in1 == folder.end();
}

// A symbolic link may lead to where the model's own link leads, as both do in the cache of Hugging Face's hub.
std::string external_path(const TensorFields& tensor, const std::string& model_path) {
  const std::string_view given = tensor.external.contains("location") ? tensor.external.at("location") : "";
  const fs::path location = native_path(given);
  const auto refuse = [&](std::string_view why) {
    tensor.refuse(format("is stored in '{}', which {}", displayable(given), why));
  };
  if (given.empty() || given.find('\0') != std::string_view::npos || location.has_root_path() ||
      std::ranges::count(location, "..") > 0)
    refuse("is not a path within the model's folder");
  std::error_code error;
  const fs::path folder = fs::canonical(fs::absolute(native_path(model_path), error).parent_path(), error);
  const fs::path file = fs::canonical(folder / location, error);
  if (error) refuse("cannot be opened: " + error.message());
  const fs::path real_model = fs::canonical(native_path(model_path), error);
  if (!lies_within(file, folder) && (error || file.parent_path() != real_model.parent_path()))
    refuse("leads outside the model's folder");
  return path_text(file);
}

std::span<std::byte> bytes_of(const Array& fresh) {
  return {host_bytes(fresh), static_cast<std::size_t>(fresh.nbytes())};
}

Array read_external(const TensorFields& tensor, Dtype dtype, std::int64_t bytes, const std::string& model_path) {
  const InputFile file(external_path(tensor, model_path));
  const std::int64_t offset = tensor.external_number("offset", 0);
  tensor.check_length(tensor.external_number("length", bytes), bytes, "bytes");
  if (offset > file.size() || bytes > file.size() - offset) tensor.refuse("reaches beyond the end of its file");
  Array array = empty(Shape(tensor.sizes), dtype);
  file.read(offset, bytes_of(array));
  return array;
}

Array decode(const TensorFields& tensor, Dtype dtype, const std::string& model_path) {
  const std::int64_t count = tensor.element_count();
  if (tensor.is_external) return read_external(tensor, dtype, count * itemsize(dtype), model_path);
  std::string_view bytes = tensor.raw.value_or(tensor.reals);
  Array narrowed;
  // All other dtypes are listed as integers, 16-bit floats by their bits.
  if (!tensor.raw && (!is_floating(dtype) || is_narrow_float(dtype))) {
    tensor.check_length(std::ssize(tensor.integers), count, "elements");
    narrowed = make_array(tensor.integers).astype(same_size_integer(dtype));
    bytes = {reinterpret_cast<const char*>(host_bytes(narrowed)), bytes_of(narrowed).size()};
  }
  tensor.check_length(std::ssize(bytes), count * itemsize(dtype), "bytes");
  Array array = empty(Shape(tensor.sizes), dtype);
  if (count > 0) std::memcpy(host_bytes(array), bytes.data(), bytes.size());
  return array;
}

}  // namespace

std::variant<Dtype, Unsupported> dtype_with_code(std::int64_t code) {
  for (const DtypeTraits& row : dtype_table.rows) {
    if (row.onnx == code) return row.dtype;
  }
  static const std::map<std::int64_t, const char*> names{
      {4, "uint16"},      {8, "string"},          {12, "uint32"},       {13, "uint64"},
      {14, "complex64"},  {15, "complex128"},     {17, "float8e4m3fn"}, {18, "float8e4m3fnuz"},
      {19, "float8e5m2"}, {20, "float8e5m2fnuz"}, {21, "uint4"},        {22, "int4"},
      {23, "float4e2m1"}, {24, "float8e8m0"},     {25, "uint2"},        {26, "int2"}};
  return Unsupported{names.contains(code) ? format("the dtype {}", names.at(code)) : format("dtype number {}", code)};
}

Tensor read_tensor(std::string_view message, const std::string& model_path) {
  const TensorFields tensor(message);
  const auto dtype = dtype_with_code(tensor.code);
  if (const auto* problem = std::get_if<Unsupported>(&dtype)) return {tensor.name, *problem};
  if (tensor.is_segment) return {tensor.name, Unsupported{"a tensor in segments"}};
  const Dtype known = std::get<Dtype>(dtype);
  const Dtype stored = known == Dtype::bool_ ? Dtype::uint8 : known;  // a byte may be above 1
  return {tensor.name, decode(tensor, stored, model_path).astype(known), tensor.is_constant};
}

}  // namespace catena::detail::importer
