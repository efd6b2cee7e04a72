#include "onnx/export/builder.hpp"

#include <algorithm>
#include <catena/core/creation.hpp>

#include "array/row_major_bytes.hpp"
#include "onnx/export/operations.hpp"

namespace catena::detail::exporter {
Model Builder::build(const Trace& trace, const std::vector<Name>& input_names, const std::vector<Name>& output_names) {
  Builder builder(trace);
  Model& model = builder.model_;
  for (const auto* names : {&input_names, &output_names}) {
    for (const std::string& name : *names) {
      if (name.empty() || model.unique_name(name) != name)
        fail<ValueError>("export_model: the name '{}' is empty or used twice", name);
    }
  }
  for (ValueId id = 0; id < trace.input_count; ++id) {
    builder.names_[id] = input_names[id];
    model.add_input(builder.names_[id], trace.values[id].dtype, builder.dimensions(trace.values[id], input_names[id]));
    builder.note_sizes(id, builder.known_sizes_);
  }
  for (const TracedStep& step : trace.steps) {
    builder.step_ = &step;
    const std::vector<Name> results = builder.convert_step();
    for (std::size_t i = 0; i < results.size(); ++i) {
      builder.names_[step.outputs[i]] = results[i];
      builder.note_sizes(step.outputs[i], builder.known_sizes_);
    }
  }
  builder.step_ = nullptr;
  for (std::size_t i = 0; const ValueId id : trace.outputs) {
    const Name& name = output_names[i++];
    model.add_node("Identity", {builder.name_of(id)}, {name}, {});
    model.add_output(name, trace.values[id].dtype, builder.dimensions(trace.values[id], name));
  }
  return std::move(model);
}

std::vector<Name> Builder::convert_step() {
  const TracedValue& output = output_value();
  if (output.dtype == Dtype::bfloat16)
    step_->refuse("computes in bfloat16, which most ONNX operators lack; cast the model to float32");
  // For an empty result, ONNX's operators differ from Catena and runtimes from each other, so it is stored as a
  // constant.
  if (step_->outputs.size() == 1 && output.is_always_empty()) return {reshaped_as_output(filled({0}, 0, output.dtype))};
  return find_converter(step_->details.kind)(*this);
}

Name Builder::name_of(ValueId id) {
  if (names_[id].empty()) {
    const TracedValue& value = trace_.values[id];
    const Name stored = model_.add_initializer(value.name, value.constant);
    names_[id] = varies(value.shapes) ? expanded(patterned(stored, value), value) : stored;
  }
  return names_[id];
}

Name Builder::patterned(const Name& base, const TracedValue& value) {
  Name y = base;
  for (const auto& [axis, slope] : value.pattern.slopes) {
    const Name steps = cast(positions(value, axis), Dtype::int64, value.dtype);
    y = node("Add", {y, node("Mul", {steps, model_.add_initializer("", slope)})});
  }
  if (const auto& triangle = value.pattern.triangle) {
    const Name distance = node("Sub", {positions(value, triangle->columns), positions(value, triangle->rows)});
    const Name is_above = node("Greater", {distance, number(triangle->diagonal, Dtype::int64)});
    const Dtype dtype = working_dtype(value.dtype);
    const Name above = model_.add_initializer("", triangle->above.astype(dtype));
    y = cast(node("Where", {is_above, above, cast(y, value.dtype, dtype)}), dtype, value.dtype);
  }
  return y;
}

Name Builder::input(std::size_t index) { return has_input(index) ? name_of(step_->inputs[index]) : ""; }

std::vector<Name> Builder::operands(std::size_t count, Dtype dtype) {
  const auto& numbers = step_->details.numbers;
  std::vector<Name> names;
  for (std::size_t next = 0; names.size() < count;) {
    if (names.size() < numbers.size() && numbers[names.size()]) {
      const Scalar given = *numbers[names.size()];
      names.push_back(number(is_floating(dtype) ? given : Scalar(given.to_int64()), dtype));
    } else if (const std::size_t index = next++; step_->inputs.at(index) != absent_value) {
      names.push_back(input_as(index, dtype));
    }
  }
  return names;
}

std::vector<Name> Builder::node_with_outputs(std::size_t count, std::string_view op_type,
                                             const std::vector<Name>& inputs,
                                             const std::vector<Attribute>& attributes) {
  const std::string place = step_ != nullptr && step_->link_path.size() > 1 ? step_->link_path : "";
  std::vector<Name> outputs;
  while (outputs.size() < count) outputs.push_back(model_.unique_name(format("{}/{}", place, op_type)));
  model_.add_node(op_type, inputs, outputs, attributes);
  return outputs;
}

Name Builder::node(std::string_view op_type, const std::vector<Name>& inputs,
                   const std::vector<Attribute>& attributes) {
  const auto plain = [&](std::string_view op, const std::vector<Name>& x) {
    return node_with_outputs(1, op, x, attributes)[0];
  };
  if (inputs.size() != 2 || !(precise_.contains(inputs[0]) || precise_.contains(inputs[1])))
    return plain(op_type, inputs);
  // ONNX Runtime's optimizer reads a number as a float32. It then drops x + 1e-60, and merges a rounded factor into a
  // matrix product. It leaves these equivalent forms alone.
  if (op_type == "Add") return plain("Sum", inputs);
  if (op_type == "Sub") return plain("Sum", {inputs[0], plain("Neg", {inputs[1]})});
  if (op_type != "Mul" && op_type != "Div") return plain(op_type, inputs);
  const Name product = plain(op_type, {plain("Neg", {inputs[0]}), plain("Neg", {inputs[1]})});
  return plain("Sum", {product});
}

Name Builder::small_constant(const Array& array) {
  Name& name = shared_[format("{} {} {}", array.dtype(), array.shape(), RowMajorBytes(array).bytes())];
  if (name.empty()) name = model_.add_initializer("", array);
  return name;
}

Name Builder::filled(const Shape& shape, Scalar value, Dtype dtype) {
  Name name = small_constant(full(shape, value, dtype));
  if (dtype == Dtype::float64 && static_cast<double>(static_cast<float>(value.to_double())) != value.to_double())
    precise_.insert(name);
  return name;
}

Name Builder::cast(const Name& x, Dtype from, Dtype to) {
  return from == to ? x : node("Cast", {x}, {{"to", type_code(to)}});
}

}  // namespace catena::detail::exporter
