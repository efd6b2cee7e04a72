// A model computes its shapes in plain C++, where no trace sees it. Runs at several sizes show which numbers follow
// the free sizes, and runs on other data show which arrays are no constants.
#include <algorithm>
#include <bit>
#include <catena/core/warning.hpp>
#include <tuple>

#include "onnx/export/trace.hpp"

namespace catena::detail::exporter {
namespace {

// Each struct of attributes as a tuple of references to its fields.
auto fields_of(std::monostate& /*none*/) { return std::tuple(); }
auto fields_of(attr::Axis& a) { return std::tie(a.axis); }
auto fields_of(attr::Axes& a) { return std::tie(a.axes); }
auto fields_of(attr::Split& a) { return std::tie(a.axis, a.sizes); }
auto fields_of(attr::Slices& a) { return std::tie(a.axes, a.starts, a.stops, a.steps); }
auto fields_of(attr::Padding& a) { return std::tie(a.widths, a.value); }
auto fields_of(attr::Gather& a) { return std::tie(a.axis, a.ignored_index); }
auto fields_of(attr::RowTransposition& a) { return std::tie(a.table_shape); }
auto fields_of(attr::Strided& a) { return std::tie(a.strides, a.offset); }
auto fields_of(attr::Order& a) { return std::tie(a.axis, a.is_descending); }
auto fields_of(attr::MatrixProduct& a) { return std::tie(a.transpose_a, a.transpose_b); }
auto fields_of(attr::Normalization& a) { return std::tie(a.axes, a.eps); }
auto fields_of(attr::MaskedSoftmax& a) { return std::tie(a.may_see_nothing); }
auto fields_of(Window& a) {
  return std::tie(a.size, a.stride, a.pad, a.dilation, a.input, a.output, a.groups, a.covers_all);
}

// Appends some of a step's attributes to `found`, so that runs can be compared whatever the step is. If T is `Ints`, it
// takes the integers, which may follow the free sizes. Otherwise it takes the other numbers, which must not change.
template <class T>
std::vector<T> attributes_as(Attributes attributes, std::vector<T> found = {}) {
  const auto add = [&]<class Field>(const Field& field) {
    if constexpr (std::is_convertible_v<Field, Ints> == std::is_same_v<T, Ints>) found.emplace_back(field);
  };
  std::visit([&](auto& a) { std::apply([&](auto&... field) { (add(field), ...); }, fields_of(a)); }, attributes);
  return found;
}

bool is_same_number(const std::optional<Scalar>& a, const std::optional<Scalar>& b) {
  const auto bits = [](Scalar x) { return std::pair(std::bit_cast<std::uint64_t>(x.to_double()), x.to_int64()); };
  return a && b ? bits(*a) == bits(*b) : a.has_value() == b.has_value();
}

bool has_same_numbers(const TracedStep& a, const TracedStep& b) {
  const auto numbers = [](const CallDetails& details) { return attributes_as(details.attributes, details.numbers); };
  return std::ranges::equal(numbers(a.details), numbers(b.details), is_same_number);
}

void check_same_steps(const Trace& first, const Trace& other) {
  const auto [step, counterpart] =
      std::ranges::mismatch(first.steps, other.steps, [](const TracedStep& a, const TracedStep& b) {
        return a.details.kind == b.details.kind && a.details.tape == b.details.tape &&
               a.details.attributes.index() == b.details.attributes.index() && a.inputs == b.inputs &&
               a.outputs == b.outputs;
      });
  std::string sizes;
  for (std::size_t i = 0; const auto& [name, size] : first.free_sizes) {
    if (const std::int64_t changed = other.free_sizes[i++].second; changed != size)
      sizes += format(", with {} of {} and {}", name == "batch" ? "batches" : "a " + name, size, changed);
  }
  if (step != first.steps.end())
    step->refuse("is not run in the same way for other inputs{}; {}", sizes, first.remedy());
  if (counterpart != other.steps.end()) counterpart->refuse("is run only for some inputs{}; {}", sizes, first.remedy());
  if (first.outputs != other.outputs)
    fail<ValueError>("export_model: the model takes other steps for other inputs; {}", first.remedy());
  for (std::size_t i = 0; i < first.steps.size(); ++i) {
    const auto lists = [&](const Trace& run) { return attributes_as<Ints>(run.steps[i].details.attributes); };
    if (!has_same_numbers(first.steps[i], other.steps[i]))
      first.steps[i].refuse("uses a number that changes with the inputs; {}", first.remedy());
    // A size that follows the data might equal a free one by chance.
    if (!std::ranges::equal(lists(first), lists(other), {}, &Ints::size, &Ints::size) ||
        (sizes.empty() && lists(first) != lists(other)))
      first.steps[i].refuse("has arguments that change with the inputs; {}", first.remedy());
  }
}

[[noreturn]] void refuse_value(const Trace& trace, ValueId id, std::string_view problem) {
  const Shape& shape = trace.values[id].shape;
  for (const TracedStep& step : trace.steps) {
    if (std::ranges::count(step.inputs, id) + std::ranges::count(step.outputs, id) > 0)
      step.refuse("has an array of shape {} {}; {}", shape, problem, trace.remedy());
  }
  fail<ValueError>("export_model: an output is an array of shape {} {}; {}", shape, problem, trace.remedy());
}

// Returns how many elements slice number `index` of a "slice" step takes from an axis of that size, or nothing if its
// bounds follow another size than the axis's.
std::optional<std::int64_t> slice_length(const TracedStep& step, int index, const Series& traced, std::int64_t size) {
  Ints bounds;
  for (const auto list : {&attr::Slices::starts, &attr::Slices::stops, &attr::Slices::steps}) {
    const std::optional<Line> line = line_through(traced, entry_of(step.by_run(list), index));
    if (!line) return {};
    bounds.push_back(line->factor * size + line->offset);
  }
  const std::int64_t stride = std::clamp(bounds[2], -size - 1, size + 1);
  const auto position = [&](std::int64_t bound) {
    return std::clamp<std::int64_t>(bound < 0 ? bound + size : bound, stride < 0 ? -1 : 0,
                                    stride < 0 ? size - 1 : size);
  };
  const std::int64_t span = (position(bounds[1]) - position(bounds[0])) * (stride < 0 ? -1 : 1);
  return span <= 0 || stride == 0 ? 0 : (span - 1) / std::abs(stride) + 1;
}

// Whether the runs show how a slice's length goes on. It must keep the pace that it has from the least size to the
// greatest.
bool keeps_pace(const TracedStep& step, int index, const Series& traced) {
  const auto [least, greatest] = std::ranges::minmax(traced);
  const std::int64_t stride = std::abs(
      std::clamp<std::int64_t>(std::get<attr::Slices>(step.details.attributes).steps[index], -INT32_MAX, INT32_MAX));
  if (stride > greatest - least) return false;
  const std::int64_t strides = (999'990 - least) / stride;  // a bound of a million or more counts as an open end
  const auto length = [&](std::int64_t added) { return slice_length(step, index, traced, least + added * stride); };
  return !length(0) || length(strides) == *length(0) + strides * (length(1).value() - *length(0));
}

// Refuses a cut at a fixed place along a free axis. For example, x[0:16] takes all of a small batch, as does the first
// piece of a split at 16, so no run shows what the model does with the rest of a large one.
void check_cuts_follow_the_sizes(const Trace& general, const TracedStep& step) {
  const auto* slices = std::get_if<attr::Slices>(&step.details.attributes);
  const auto* split = std::get_if<attr::Split>(&step.details.attributes);
  const auto size = [&](std::int64_t axis) { return general.values[step.inputs[0]].size(axis); };
  bool follows = true;
  for (int i = 0; step.details.kind == "slice" && i < slices->axes.size(); ++i)
    follows = follows && (!varies(size(slices->axes[i])) || keeps_pace(step, i, size(slices->axes[i])));
  if (split != nullptr && varies(size(split->axis))) {
    for (const int end : {0, -1})
      follows = follows && (split->sizes[end] != 0 || varies(entry_of(step.by_run(&attr::Split::sizes), end)));
  }
  if (!follows)
    step.refuse("cuts the batch, or another free axis, at a place that small inputs do not reach; {}",
                general.remedy());
}

// Returns the steps, except the kinds that functions skip or add when a size is 1.
std::vector<const TracedStep*> essential_steps(const Trace& trace) {
  constexpr std::string_view incidental[] = {"reshape", "identity", "broadcast_to", "transpose", "transpose_rows"};
  std::vector<const TracedStep*> steps;
  for (const TracedStep& step : trace.steps) {
    if (std::ranges::count(incidental, step.details.kind) == 0) steps.push_back(&step);
  }
  return steps;
}

}  // namespace

void check_single_example(const Trace& general, const Trace& single, bool is_the_example) {
  const std::vector<const TracedStep*> usual = essential_steps(general);
  const std::vector<const TracedStep*> taken = essential_steps(single);
  const auto [step, counterpart] = std::ranges::mismatch(usual, taken, [](const TracedStep* a, const TracedStep* b) {
    return a->details.kind == b->details.kind && a->details.tape == b->details.tape && has_same_numbers(*a, *b);
  });
  if (step != usual.end() || counterpart != taken.end()) {
    (step != usual.end() ? *step : *counterpart)
        ->refuse("is not run in the same way for a batch of 1; {}", general.remedy());
  }
  if (general.outputs.size() != single.outputs.size())
    fail<ValueError>("export_model: the model has other outputs for a batch of 1; {}", general.remedy());
  for (std::size_t i = 0; i < general.outputs.size(); ++i) {
    const TracedValue& output = general.values[general.outputs[i]];
    const Ints& actual = single.values[single.outputs[i]].shape;
    Ints expected = output.shape;
    for (int axis = 0; axis < expected.size(); ++axis) {
      // The first three runs differ in the batch size alone.
      const auto first_three = [](const Series& series) { return Series(series.begin(), series.begin() + 3); };
      if (const auto line = line_through(first_three(general.free_series[0]), first_three(output.size(axis)))) {
        expected[axis] = line->factor + line->offset;
      } else if (actual.size() == expected.size()) {
        expected[axis] = actual[axis];
      }
    }
    if (actual == expected) continue;
    const std::string problem = format(
        "export_model: for a batch of 1, output {} has shape {} in the model but {} in the graph; name the axis of a "
        "squeeze, or export with {{.dynamic_batch = false}}",
        i, actual, expected);
    if (is_the_example) throw ValueError(problem);
    warn(problem);
  }
}

Trace generalized(const std::vector<Trace>& runs) {
  for (const Trace& run : runs) check_same_steps(runs[0], run);
  Trace general = runs[0];
  general.free_series.resize(general.free_sizes.size());
  for (const Trace& run : runs) {
    for (std::size_t i = 0; const auto& [name, size] : run.free_sizes) general.free_series[i++].push_back(size);
    for (std::size_t i = 0; TracedStep & step : general.steps)
      step.attributes.push_back(run.steps[i++].details.attributes);
  }
  for (ValueId id = 0; id < general.values.size(); ++id) {
    TracedValue& value = general.values[id];
    std::vector<Array> constants;
    for (const Trace& run : runs) {
      const Shape& shape = run.values[id].shape;
      if (shape.ndim() != value.shape.ndim() || (run.free_sizes == general.free_sizes && shape != value.shape))
        refuse_value(general, id, "whose sizes are neither fixed nor in line with the batch size and the dynamic axes");
      value.shapes.push_back(shape);
      constants.push_back(run.values[id].constant);
    }
    if (value.constant.defined() && !find_pattern(value, constants)) {
      refuse_value(
          general, id,
          "that no function made and that changes from run to run, such as noise, state or a result of array()");
    }
  }
  for (const TracedStep& step : general.steps) check_cuts_follow_the_sizes(general, step);
  return general;
}

}  // namespace catena::detail::exporter
