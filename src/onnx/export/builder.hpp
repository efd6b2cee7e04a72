#pragma once

#include <set>

#include "onnx/export/trace.hpp"
#include "onnx/format/model.hpp"

namespace catena::detail::exporter {

/// The dtype in which the graph computes on values of `dtype`. Catena's kernels compute 16-bit floats in float32 too,
/// and many operators take neither bool nor narrow integers.
inline Dtype working_dtype(Dtype dtype) {
  if (itemsize(dtype) >= 4) return dtype;
  return is_floating(dtype) ? Dtype::float32 : Dtype::int32;
}

/// Turns a generalized trace into a model, step by step. Its public part is what the converter of a step works with.
class Builder {
 public:
  static Model build(const Trace& trace, const std::vector<Name>& input_names, const std::vector<Name>& output_names);

  const TracedStep& step() const { return *step_; }
  bool has_input(std::size_t index) const {
    return index < step_->inputs.size() && step_->inputs[index] != absent_value;
  }
  const TracedValue& input_value(std::size_t index) const { return trace_.values[step_->inputs[index]]; }
  const TracedValue& output_value(std::size_t index = 0) const { return trace_.values[step_->outputs[index]]; }

  /// The name of one of the step's inputs, or an empty name if that input is absent.
  Name input(std::size_t index);
  Name input_as(std::size_t index, Dtype dtype) { return cast(input(index), input_value(index).dtype, dtype); }
  /// The first `count` operands of an elementwise step, both arrays and numbers, cast to `dtype`.
  std::vector<Name> operands(std::size_t count, Dtype dtype);
  /// One of the step's attributes, as in `fixed(&attr::Split::axis)`. Throws if it varies between runs.
  template <class Struct, class Field>
  const Field& fixed(Field Struct::* field) const {
    if constexpr (std::is_convertible_v<Field, Ints>) check_fixed(step_->by_run(field));
    return std::get<Struct>(step_->details.attributes).*field;
  }
  /// Throws unless the lists are the same in all runs.
  void check_fixed(const Lists& lists) const;
  /// One of the step's integer attributes as a list in the graph, where it can follow the free sizes.
  template <class Struct, class Field>
  Name list(Field Struct::* field) {
    return varying_sizes(step_->by_run(field));
  }

  /// Adds a node with one output, and returns the name of that output.
  Name node(std::string_view op_type, const std::vector<Name>& inputs, const std::vector<Attribute>& attributes = {});
  std::vector<Name> node_with_outputs(std::size_t count, std::string_view op_type, const std::vector<Name>& inputs,
                                      const std::vector<Attribute>& attributes);
  Name filled(const Shape& shape, Scalar value, Dtype dtype);
  Name number(Scalar value, Dtype dtype) { return filled({}, value, dtype); }
  /// Makes a constant int64 list.
  Name sizes(const Ints& values);
  /// Makes an int64 list that has those entries in each run. Throws if they do not follow from sizes in the graph.
  Name varying_sizes(const Lists& lists);
  /// The size of an axis, as an int64 list of one entry.
  Name size_of(const TracedValue& value, std::int64_t axis);
  /// The int64 positions along an axis of `value`, with a size of 1 along each later axis.
  Name positions(const TracedValue& value, int axis);
  Name cast(const Name& x, Dtype from, Dtype to);
  /// Casts x from dtype `from` to the dtype of the step's output.
  Name cast_as_output(const Name& x, Dtype from) { return cast(x, from, output_value().dtype); }
  /// The `working_dtype` for the step's output.
  Dtype wide() const { return working_dtype(output_value().dtype); }
  /// Broadcasts x to the shape of `like`.
  Name expanded(const Name& x, const TracedValue& like) { return node("Expand", {x, varying_sizes(like.shapes)}); }
  /// Reshapes x to the shape of the step's output.
  Name reshaped_as_output(const Name& x);

 private:
  explicit Builder(const Trace& trace) : trace_(trace), names_(trace.values.size()) {}

  std::vector<Name> convert_step();
  Name name_of(ValueId id);
  Name patterned(const Name& base, const TracedValue& value);
  std::optional<Name> find_size(const Series& wanted);
  Name small_constant(const Array& array);
  std::vector<Dimension> dimensions(const TracedValue& value, const Name& name) const;

  const Trace& trace_;
  const TracedStep* step_ = nullptr;
  Model model_;
  std::vector<Name> names_;
  // An axis of a value in the graph.
  using Axis = std::pair<ValueId, int>;
  void note_sizes(ValueId id, std::map<Series, Axis>& known) const;
  Name measured(Axis axis);

  std::map<Series, Axis> known_sizes_;  // for each size that varies, the first axis that has it
  std::map<std::string, Name> shared_;  // small constants and sizes, by their content
  std::set<Name> precise_;              // float64 numbers that float32 cannot hold
};

}  // namespace catena::detail::exporter
