// The part of the Builder that makes sizes. A number that varies between the runs is computed from the shapes of values
// in the graph, as a multiple of one size plus an offset, or as a multiple of a product of two or three.
#include <catena/core/creation.hpp>

#include "base/compiler.hpp"
#include "onnx/export/builder.hpp"

namespace catena::detail::exporter {
namespace {

Series times(Series a, const Series& b) {
  for (std::size_t run = 0; run < a.size(); ++run) {
    if (!multiply_checked(a[run], b[run])) a[run] = INT64_MAX;
  }
  return a;
}

// A line through the product of some sizes, which are given by their positions in a list.
struct Term {
  Line line;
  std::vector<std::size_t> sizes;
};

// Tries the simplest forms first, and for each form the sizes in their order.
std::optional<Term> find_term(const std::vector<Series>& sizes, const Series& wanted) {
  if (const auto same = std::ranges::find(sizes, wanted); same != sizes.end())
    return Term{{1, 0}, {static_cast<std::size_t>(same - sizes.begin())}};
  std::vector<std::pair<Series, std::vector<std::size_t>>> products{{Series(wanted.size(), 1), {}}};
  for (int count = 1; count <= 3; ++count) {
    for (const auto& [shorter, chosen] : std::exchange(products, {})) {
      for (std::size_t i = chosen.empty() ? 0 : chosen.back(); i < sizes.size(); ++i) {
        auto& [product, factors] = products.emplace_back(times(shorter, sizes[i]), chosen);
        factors.push_back(i);
        const std::optional<Line> line = line_through(product, wanted);
        if (line && (count == 1 || line->offset == 0)) return Term{*line, factors};
      }
    }
  }
  return {};
}

}  // namespace

std::optional<Line> line_through(const Series& x, const Series& y) {
  const auto is_modest = [](std::int64_t value) { return std::in_range<std::int32_t>(value >> 8); };
  if (!varies(x)) return {};
  if (!varies(y)) return Line{0, y[0]};
  if (!std::ranges::all_of(x, is_modest) || !std::ranges::all_of(y, is_modest)) return {};
  const auto other =
      static_cast<std::size_t>(std::ranges::find_if(x, [&](std::int64_t v) { return v != x[0]; }) - x.begin());
  const std::int64_t factor = (y[other] - y[0]) / (x[other] - x[0]);
  const Series scaled = times(x, Series(x.size(), factor));
  if (!std::ranges::all_of(scaled, is_modest)) return {};
  for (std::size_t run = 0; run < x.size(); ++run) {
    if (y[run] - scaled[run] != y[0] - scaled[0]) return {};
  }
  return Line{factor, y[0] - scaled[0]};
}

std::vector<Dimension> Builder::dimensions(const TracedValue& value, const Name& name) const {
  std::vector<Dimension> shape;
  for (int axis = 0; axis < value.shape.ndim(); ++axis) {
    if (!varies(value.size(axis))) {
      shape.emplace_back(value.shape[axis]);
    } else if (const std::optional<Term> term = find_term(trace_.free_series, value.size(axis))) {
      std::string text = term->line.factor == 1 ? "" : format("{}*", term->line.factor);
      for (const std::size_t size : term->sizes) text += trace_.free_sizes[size].first + '*';
      text.pop_back();
      shape.emplace_back(term->line.offset == 0 ? text : format("{}{:+}", text, term->line.offset));
    } else {
      shape.emplace_back(format("{}_axis_{}", name, axis));
    }
  }
  return shape;
}

void Builder::note_sizes(ValueId id, std::map<Series, Axis>& known) const {
  const TracedValue& value = trace_.values[id];
  for (int axis = 0; axis < value.shape.ndim() && !value.constant.defined(); ++axis) {
    if (varies(value.size(axis))) known.try_emplace(value.size(axis), id, axis);
  }
}

Name Builder::measured(Axis axis) {
  Name& name = shared_[format("size {} of {}", axis.second, axis.first)];
  const std::int64_t start = axis.second;
  if (name.empty()) name = node("Shape", {names_[axis.first]}, {{"start", start}, {"end", start + 1}});
  return name;
}

// Two sizes may agree in all runs and still differ elsewhere, so those of the step's own inputs are preferred.
std::optional<Name> Builder::find_size(const Series& wanted) {
  if (!varies(wanted)) return sizes(wanted[0]);
  std::map<Series, Axis> own;
  for (std::size_t i = 0; step_ != nullptr && i < step_->inputs.size(); ++i) {
    if (has_input(i)) note_sizes(step_->inputs[i], own);
  }
  for (const std::map<Series, Axis>* known : {&own, &known_sizes_}) {
    std::vector<Series> candidates;
    for (const auto& [series, axis] : *known) candidates.push_back(series);
    const std::optional<Term> term = find_term(candidates, wanted);
    if (!term) continue;
    Name size = term->line.factor == 1 ? "" : sizes(term->line.factor);
    for (const std::size_t index : term->sizes) {
      const Name factor = measured(known->at(candidates[index]));
      size = size.empty() ? factor : node("Mul", {size, factor});
    }
    return term->line.offset == 0 ? size : node("Add", {size, sizes(term->line.offset)});
  }
  return {};
}

void Builder::check_fixed(const Lists& lists) const {
  if (varies(lists)) step_->refuse("has arguments that change with the sizes; {}", trace_.remedy());
}

Name Builder::sizes(const Ints& values) {
  return small_constant(make_array(std::vector<std::int64_t>(values.begin(), values.end())));
}

Name Builder::varying_sizes(const Lists& lists) {
  if (!varies(lists)) return sizes(lists[0]);
  std::vector<Name> entries;
  for (int i = 0; i < lists[0].size(); ++i) {
    const std::optional<Name> entry = find_size(entry_of(lists, i));
    constexpr const char* problem =
        "has sizes that are neither fixed nor in line with the batch size and the dynamic axes";
    if (!entry && step_ != nullptr) step_->refuse("{}; {}", problem, trace_.remedy());
    if (!entry) fail<ValueError>("export_model: an output {}; {}", problem, trace_.remedy());
    entries.push_back(*entry);
  }
  return entries.size() == 1 ? entries[0] : node("Concat", entries, {{"axis", std::int64_t{0}}});
}

Name Builder::size_of(const TracedValue& value, std::int64_t axis) {
  const Series size = value.size(axis);
  return varying_sizes(Lists(size.begin(), size.end()));
}

Name Builder::positions(const TracedValue& value, int axis) {
  const Name count = node("Squeeze", {size_of(value, axis)});
  const Name range = node("Range", {number(0, Dtype::int64), count, number(1, Dtype::int64)});
  Ints column{-1};
  column.resize(value.shape.ndim() - axis, 1);
  return column.size() == 1 ? range : node("Reshape", {range, sizes(column)});
}

// Reshape works out one size by itself, and a constant shape lets a runtime plan ahead.
Name Builder::reshaped_as_output(const Name& x) {
  const TracedValue& output = output_value();
  Lists shapes = output.shapes;
  if (std::ranges::any_of(shapes, [](const Ints& shape) { return shape.contains(0); }))
    return node("Reshape", {x, varying_sizes(shapes)}, {{"allowzero", std::int64_t{1}}});
  std::vector<int> free_axes;
  for (int axis = 0; axis < output.shape.ndim(); ++axis) {
    if (varies(output.size(axis))) free_axes.push_back(axis);
  }
  // The last is the one most likely to come from a stride or a merge, which no other size gives.
  for (Ints& shape : shapes) {
    if (!free_axes.empty()) shape[free_axes.back()] = -1;
  }
  return node("Reshape", {x, varying_sizes(shapes)});
}

}  // namespace catena::detail::exporter
