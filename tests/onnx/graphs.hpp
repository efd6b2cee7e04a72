// Writes small ONNX files for the tests. Each function returns encoded fields of onnx.proto, which are joined with +.
#pragma once

#include <protozero/pbf_writer.hpp>

#include "array/row_major_bytes.hpp"
#include "onnx/format/model.hpp"
#include "support/support.hpp"

namespace catena::tests::proto {

using Names = std::vector<std::string>;

inline std::string field(unsigned number, const std::string& content) {
  std::string bytes;
  protozero::pbf_writer(bytes).add_string(number, content);
  return bytes;
}

inline std::string field(unsigned number, std::int64_t value) {
  std::string bytes;
  protozero::pbf_writer(bytes).add_int64(number, value);
  return bytes;
}

inline std::string fields(unsigned number, const auto& list) {
  std::string bytes;
  for (const auto& item : list) bytes += field(number, item);
  return bytes;
}

///@{
/// Attributes of a node.
inline std::string attribute(const std::string& name, std::int64_t value) {
  return field(5, field(1, name) + field(3, value) + field(20, 2));
}
inline std::string list_attribute(const std::string& name, const Ints& values) {
  return field(5, field(1, name) + fields(8, values) + field(20, 7));
}
inline std::string text_attribute(const std::string& name, const std::string& text) {
  return field(5, field(1, name) + field(4, text) + field(20, 3));
}
inline std::string graph_attribute(const std::string& name, const std::string& graph) {
  return field(5, field(1, name) + field(6, graph) + field(20, 5));
}
///@}

/// A node of a graph, or with `number` 7 of a function.
inline std::string node(const std::string& op, const Names& inputs, const Names& outputs, const std::string& more = "",
                        unsigned number = 1) {
  return field(number, fields(1, inputs) + fields(2, outputs) + field(4, op) + more);
}

/// The fields of a tensor, without its elements.
inline std::string tensor_head(const std::string& name, const Shape& shape, Dtype dtype = Dtype::float32) {
  return fields(1, shape) + field(2, detail::exporter::type_code(dtype)) + field(8, name);
}

inline std::string initializer(const std::string& name, const Array& array) {
  return field(
      5, tensor_head(name, array.shape(), array.dtype()) + field(9, std::string(detail::RowMajorBytes(array).bytes())));
}

/// An input without a declared type, or of that shape and dtype. A size of -1 is free.
inline std::string input(const std::string& name) { return field(11, field(1, name)); }
inline std::string input(const std::string& name, const Ints& shape, std::int64_t type_code = 1) {
  std::string sizes;
  for (const std::int64_t size : shape) sizes += field(1, size < 0 ? field(2, "n") : field(1, size));
  return field(11, field(1, name) + field(2, field(1, field(1, type_code) + field(2, sizes))));
}

inline std::string output(const std::string& name) { return field(12, field(1, name)); }

inline std::string model(const std::string& graph, std::int64_t opset = 17) {
  return field(1, 8) + field(8, field(2, opset)) + field(7, graph);
}

/// A function of the domain "own", from "x" to "y", to append to a model.
inline std::string function(const std::string& name, const std::string& nodes) {
  return field(25, field(1, name) + field(10, "own") + field(4, "x") + field(5, "y") + nodes);
}

/// Makes a node call a function of that domain.
inline std::string own() { return field(7, "own"); }

/// Imports graphs from a temporary file.
class OnnxFile : public testing::Test {
 protected:
  onnx::ImportedModel imported(const std::string& file, const onnx::ImportOptions& options = {}) const {
    write_file(path, file);
    return onnx::import_model(path, options);
  }

  TemporaryFolder folder;
  std::string path = folder / "model.onnx";
};

}  // namespace catena::tests::proto
