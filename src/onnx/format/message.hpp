#pragma once

#include <bit>
#include <protozero/pbf_reader.hpp>
#include <string_view>
#include <vector>

#include "base/fail.hpp"
#include "onnx/format/fields.hpp"

namespace catena::detail::importer {

/// Steps through the fields of a protobuf message. Unlike protozero's reader, it checks that each has the encoding
/// that is asked for, and skips the fields that are not read.
class Fields {
 public:
  explicit Fields(std::string_view message) : reader_(message.data(), message.size()) {}

  bool next() {
    if (is_unread_) reader_.skip();
    return is_unread_ = reader_.next();
  }
  bool is(onnx_fields::Field field) const { return is_unread_ && reader_.tag() == field; }

  std::int64_t integer() { return expecting(Encoding::varint).get_int64(); }
  float real() { return expecting(Encoding::fixed32).get_float(); }
  std::string_view bytes() {
    const protozero::data_view view = expecting(Encoding::length_delimited).get_view();
    return {view.data(), view.size()};
  }

  /// Appends the entries of a repeated field, whether it is packed or not.
  void append_to(std::vector<std::int64_t>& list) {
    if (!is_packed()) {
      list.push_back(integer());
      return;
    }
    for (const std::int64_t value : expecting(Encoding::length_delimited).get_packed_int64()) list.push_back(value);
  }
  /// Appends the bytes of repeated floats or doubles.
  void append_to(std::string& list, std::size_t item_bytes) {
    if (is_packed()) {
      list += bytes();
    } else if (item_bytes == 4) {
      list.append(std::bit_cast<std::array<char, 4>>(expecting(Encoding::fixed32).get_fixed32()).data(), 4);
    } else {
      list.append(std::bit_cast<std::array<char, 8>>(expecting(Encoding::fixed64).get_fixed64()).data(), 8);
    }
    if (list.size() % item_bytes != 0) fail<FileError>("it is damaged: a list of numbers ends within one");
  }

 private:
  using Encoding = protozero::pbf_wire_type;

  bool is_packed() const { return reader_.wire_type() == Encoding::length_delimited; }

  protozero::pbf_reader& expecting(Encoding encoding) {
    if (reader_.wire_type() != encoding) throw protozero::unknown_pbf_wire_type_exception();
    is_unread_ = false;
    return reader_;
  }

  protozero::pbf_reader reader_;
  bool is_unread_ = false;
};

}  // namespace catena::detail::importer
