#include "onnx/format/model.hpp"

#include <protozero/pbf_writer.hpp>

#include "array/row_major_bytes.hpp"
#include "base/fail.hpp"
#include "base/foreign_dtypes.hpp"
#include "onnx/format/fields.hpp"
#include "platform/file.hpp"
#include "platform/whole_file.hpp"

namespace catena::detail::exporter {
namespace {

using protozero::pbf_writer;
using namespace onnx_fields;

constexpr std::int64_t operator_set = 17;
constexpr std::int64_t ir_version = 8;  // the version that was released with that operator set

void add_attribute(pbf_writer& node, const Attribute& attribute) {
  pbf_writer message(node, node_field::attribute);
  message.add_string(attribute_field::name, attribute.name);
  if (const auto* number = std::get_if<std::int64_t>(&attribute.value)) {
    message.add_int64(attribute_field::i, *number);
    message.add_int64(attribute_field::type, attribute_field::int_type);
  } else if (const auto* real = std::get_if<double>(&attribute.value)) {
    message.add_float(attribute_field::f, static_cast<float>(*real));
    message.add_int64(attribute_field::type, attribute_field::float_type);
  } else if (const auto* text = std::get_if<std::string_view>(&attribute.value)) {
    message.add_string(attribute_field::s, text->data(), text->size());
    message.add_int64(attribute_field::type, attribute_field::string_type);
  } else {
    for (const std::int64_t item : std::get<Ints>(attribute.value)) message.add_int64(attribute_field::ints, item);
    message.add_int64(attribute_field::type, attribute_field::ints_type);
  }
}

void add_value_info(std::string& graph, Field field, const Name& name, Dtype dtype,
                    const std::vector<Dimension>& shape) {
  // A nested writer would drop the empty shape of a scalar.
  std::string dimensions;
  for (pbf_writer list(dimensions); const Dimension& size : shape) {
    pbf_writer dimension(list, value_field::dim);
    if (const auto* fixed = std::get_if<std::int64_t>(&size)) {
      dimension.add_int64(value_field::dim_value, *fixed);
    } else {
      dimension.add_string(value_field::dim_param, std::get<std::string>(size));
    }
  }
  pbf_writer fields(graph);
  pbf_writer info(fields, field);
  info.add_string(value_field::name, name);
  pbf_writer type(info, value_field::type);
  pbf_writer tensor(type, value_field::tensor_type);
  tensor.add_int64(value_field::elem_type, type_code(dtype));
  tensor.add_message(value_field::shape, dimensions);
}

// Encodes the tag and length of a bytes field, so that its content can then be streamed to the file.
std::string field_start(Field field, std::int64_t length) {
  std::string bytes;
  protozero::add_varint_to_buffer(&bytes, field << 3U | static_cast<Field>(protozero::pbf_wire_type::length_delimited));
  protozero::add_varint_to_buffer(&bytes, static_cast<std::uint64_t>(length));
  return bytes;
}

}  // namespace

std::string Model::Initializer::start() const {
  std::string fields;
  pbf_writer tensor(fields);
  for (const std::int64_t size : array.shape()) tensor.add_int64(tensor_field::dims, size);
  tensor.add_int64(tensor_field::data_type, type_code(array.dtype()));
  tensor.add_string(tensor_field::name, name);
  if (is_constant) tensor.add_string(tensor_field::doc_string, constant_remark.data(), constant_remark.size());
  fields += field_start(tensor_field::raw_data, array.nbytes());
  return field_start(graph_field::initializer, std::ssize(fields) + array.nbytes()) + fields;
}

std::int64_t type_code(Dtype dtype) { return entry_in("ONNX", &DtypeTraits::onnx, dtype); }

Name Model::unique_name(const std::string& wanted) {
  Name name = wanted;
  while (!names_.emplace(name, 0).second) name = format("{}_{}", wanted, ++names_[wanted]);
  return name;
}

void Model::add_input(const Name& name, Dtype dtype, const std::vector<Dimension>& shape) {
  add_value_info(graph_, graph_field::input, name, dtype, shape);
}

void Model::add_output(const Name& name, Dtype dtype, const std::vector<Dimension>& shape) {
  add_value_info(graph_, graph_field::output, name, dtype, shape);
}

Name Model::add_initializer(const std::string& wanted_name, const Array& array) {
  initializers_.push_back({unique_name(wanted_name.empty() ? "constant" : wanted_name), array, wanted_name.empty()});
  return initializers_.back().name;
}

void Model::add_node(std::string_view op_type, const std::vector<Name>& inputs, const std::vector<Name>& outputs,
                     const std::vector<Attribute>& attributes) {
  pbf_writer fields(graph_);
  pbf_writer node(fields, graph_field::node);
  for (const Name& input : inputs) node.add_string(node_field::input, input);
  for (const Name& output : outputs) node.add_string(node_field::output, output);
  node.add_string(node_field::name, outputs.front());
  node.add_string(node_field::op_type, op_type.data(), op_type.size());
  for (const Attribute& attribute : attributes) add_attribute(node, attribute);
}

void Model::write(const std::string& path) const {
  std::string graph = graph_;
  pbf_writer(graph).add_string(graph_field::name, "catena");
  std::int64_t graph_bytes = std::ssize(graph);
  for (const Initializer& tensor : initializers_) graph_bytes += std::ssize(tensor.start()) + tensor.array.nbytes();

  std::string head;
  pbf_writer model(head);
  model.add_int64(model_field::ir_version, ir_version);
  model.add_string(model_field::producer_name, "catena");
  model.add_string(model_field::producer_version, CATENA_VERSION);
  pbf_writer(model, model_field::opset_import).add_int64(model_field::opset_version, operator_set);
  head += field_start(model_field::graph, graph_bytes);
  if (std::ssize(head) + graph_bytes > INT32_MAX)
    fail<ValueError>("export_model: the model has {} bytes, but an ONNX file holds less than 2 GiB", graph_bytes);

  write_atomically(path, [&](const std::string& temporary) {
    OutputFile file(temporary);
    file.write(head);
    file.write(graph);
    for (const Initializer& tensor : initializers_) {
      file.write(tensor.start());
      file.write(RowMajorBytes(tensor.array).bytes());
    }
    file.close();
  });
}

}  // namespace catena::detail::exporter
