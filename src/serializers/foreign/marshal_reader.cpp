#include <catena/core/creation.hpp>

#include "array/layout.hpp"
#include "base/fail.hpp"
#include "base/foreign_dtypes.hpp"
#include "base/text.hpp"
#include "serializers/foreign/marshal_parser.hpp"
#include "serializers/foreign/naming.hpp"
#include "serializers/formats/elements.hpp"
#include "serializers/formats/formats.hpp"

namespace catena::detail {
namespace {

// Cumo is Numo for GPUs.
ElementType numo_type(const std::string& class_name) {
  if (class_name.size() > 6 && (class_name.starts_with("Numo::") || class_name.starts_with("Cumo::"))) {
    const std::string name = class_name.substr(6);
    if (name == "UInt16") return *numeric_type('u', 2);
    if (name == "UInt32") return *numeric_type('u', 4);
    if (const std::optional<Dtype> dtype = dtype_named(&DtypeTraits::numo, name)) return {*dtype};
  }
  fail<UnreadableEntry>("it is a {}, which Catena has no dtype for", class_name);
}

class MarshalReader final : public FileReader {
 public:
  explicit MarshalReader(const std::string& path) : file_(path), dump_(marshal::parse(file_)) {
    for (const auto& [key, place] : dump_.pairs) add_member(foreign::from_ruby_key(key), place);
    read_metadata(Naming::red_chainer);
  }

 private:
  using Kind = marshal::Value::Kind;

  std::string text_of(const marshal::Value& value) const { return file_.text(value.number, value.length); }

  Entry read_member(std::size_t member, std::optional<Dtype> /*void_dtype*/) const override {
    switch (const marshal::Value& value = dump_.values[member]; value.kind) {
      case Kind::nil:
        return Array();
      case Kind::boolean:
      case Kind::integer:
        return full({}, value.number, value.kind == Kind::boolean ? Dtype::bool_ : Dtype::int64);
      case Kind::real:
        return read_real(text_of(value));
      case Kind::object:
        return read_numo(value);
      case Kind::array:
        fail<UnreadableEntry>("it is a Ruby Array, but only Numo arrays are read");
      case Kind::other:
        fail<UnreadableEntry>("it is a Ruby value of type {:#04x}, which Catena has no value for", value.number);
      default:
        return text_of(value);
    }
  }

  static Array read_real(const std::string& digits) {
    double number = 0;
    if (double_from_chars(digits, number).ec != std::errc()) fail<FileError>("it is a Float without a value");
    return full({}, number, Dtype::float64);
  }

  const marshal::Value& child(const marshal::Value& parent, std::size_t index, Kind kind) const {
    if (index >= parent.children.size() || dump_.values[parent.children[index]].kind != kind)
      fail<FileError>("it is not a Numo array's version, shape, flags and bytes");
    return dump_.values[parent.children[index]];
  }

  Array read_numo(const marshal::Value& object) const {
    const ElementType type = numo_type(text_of(object));
    const marshal::Value& fields = child(object, 0, Kind::array);
    if (const std::int64_t version = child(fields, 0, Kind::integer).number; version != 1)
      fail<FileError>("it has Numo's format version {}, and only 1 is known", version);
    Shape shape;
    const marshal::Value& sizes = child(fields, 1, Kind::array);
    if (sizes.children.size() > max_ndim) fail<UnreadableEntry>("it has more than {} axes", max_ndim);
    for (std::size_t i = 0; i < sizes.children.size(); ++i) shape.push_back(child(sizes, i, Kind::integer).number);
    const std::int64_t flags = child(fields, 2, Kind::integer).number;
    const ElementOrder order{(flags & 1) != 0 ? std::endian::big : std::endian::little, (flags & 2) != 0};
    const marshal::Value& data = child(fields, 3, Kind::text);
    if (type.carrier == Dtype::bool_) return read_bits(shape, order, data);
    check_data_size(shape, itemsize(type.carrier), data.length);
    return read_elements(shape, type, order, file_.from(data.number));
  }

  // The lowest bit comes first.
  Array read_bits(const Shape& shape, ElementOrder order, const marshal::Value& data) const {
    if (data.length < divide_up(shape.total_size(), 8))
      fail<FileError>("it has {} bytes of data, too few for bits of shape {}", data.length, shape);
    return read_elements(shape, {Dtype::bool_}, order, [packed = text_of(data)](std::span<std::byte> flags) {
      for (std::size_t i = 0; i < flags.size(); ++i)
        flags[i] = static_cast<std::byte>(packed[i / 8]) >> (i % 8) & std::byte{1};
    });
  }

  InputFile file_;
  marshal::Dump dump_;
};

}  // namespace

std::unique_ptr<FileReader> open_marshal(const std::string& path) { return std::make_unique<MarshalReader>(path); }

}  // namespace catena::detail
