#pragma once

#include <algorithm>
#include <catena/onnx/export.hpp>

#include "autograd/call_details.hpp"
#include "base/fail.hpp"

// A trace is the record of what a model computed in one run: its values, and the steps between them.
namespace catena::detail::exporter {

using ValueId = std::size_t;
inline constexpr ValueId absent_value = SIZE_MAX;

/// One integer in each run of the model.
using Series = std::vector<std::int64_t>;
/// A list of integers in each run. The lists have one length.
using Lists = std::vector<Ints>;

inline Series entry_of(const Lists& lists, std::int64_t index) {
  Series series;
  for (const Ints& list : lists) series.push_back(list[index]);
  return series;
}

template <class T>
bool varies(const std::vector<T>& by_run) {
  return std::ranges::count(by_run, by_run[0]) != std::ssize(by_run);
}

/// Says that one series is `factor` times another, plus `offset`.
struct Line {
  std::int64_t factor;
  std::int64_t offset;
};
/// Returns the line on which y follows x, if x varies and there is one.
std::optional<Line> line_through(const Series& x, const Series& y);

/// How a constant is built for any size. Its base has size 1 along each axis that varies, and is repeated there.
struct Pattern {
  /// Each adds its array times the position along its axis, as in `arange`.
  std::vector<std::pair<int, Array>> slopes = {};

  /// `above` takes the place of the base where the column minus the row is greater than `diagonal`.
  struct Triangle {
    int rows;
    int columns;
    std::int64_t diagonal;
    Array above;
  };
  std::optional<Triangle> triangle = {};
};

struct TracedValue {
  Series size(std::int64_t axis) const { return entry_of(shapes, axis); }
  /// Whether an axis has size 0 in every run.
  bool is_always_empty() const {
    for (int axis = 0; axis < shape.ndim(); ++axis) {
      if (shape[axis] == 0 && !varies(size(axis))) return true;
    }
    return false;
  }

  Shape shape;
  Dtype dtype;
  bool depends_on_input = false;
  /// The array, if the value is a constant: one that is neither an input nor the result of a step.
  Array constant = {};
  /// The version counter of the constant's storage when the run first used it.
  std::uint64_t version = 0;
  /// The path of the parameter, if the value is one.
  std::string name = {};
  /// Why the value cannot be exported, if it turns out to be needed.
  const char* fault = nullptr;
  /// In a generalized trace, the shape in each run. A constant whose shape varies is then the base of its pattern.
  Lists shapes = {};
  Pattern pattern = {};
};

struct TracedStep {
  std::string label;
  std::string link_path;
  CallDetails details;
  std::vector<ValueId> inputs = {};
  std::vector<ValueId> outputs = {};
  /// In a generalized trace, the attributes in each run.
  std::vector<Attributes> attributes = {};

  /// An integer attribute in each run.
  template <class Struct, class Field>
  Lists by_run(Field Struct::* field) const {
    Lists lists;
    for (const Attributes& run : attributes) lists.emplace_back(std::get<Struct>(run).*field);
    return lists;
  }

  /// Throws a ValueError that names this step and says why it cannot be exported.
  template <class... Args>
  [[noreturn]] void refuse(Message<Args...> problem, const Args&... args) const {
    fail<ValueError>("export_model: '{}'{} {}", label, link_path.empty() ? "" : " in " + link_path,
                     detail::format(problem, args...));
  }
};

struct Trace {
  /// The inputs come first.
  std::vector<TracedValue> values = {};
  std::vector<TracedStep> steps = {};
  std::vector<ValueId> outputs = {};
  std::size_t input_count = 0;
  /// The sizes that the graph leaves free, with their values in this run. A free batch size comes first.
  std::vector<std::pair<std::string, std::int64_t>> free_sizes = {};
  /// In a generalized trace, the values of each of those in all runs.
  std::vector<Series> free_series = {};

  /// What an error suggests if it may be due to a free size.
  const char* remedy() const {
    return std::ranges::all_of(free_sizes, [](const auto& size) { return size.first == "batch"; })
               ? "if that is due to the batch size, export with {.dynamic_batch = false}"
               : "if that is due to a free size, take it out of .dynamic_axes, or export with {.dynamic_batch = false}";
  }
};

/// Runs the model once in evaluation mode and records its steps.
Trace record_trace(const ExportedCall& call, const std::vector<Array>& inputs);
/// Finds where a batch is split into its examples and joined again, and replaces that with steps whose number does not
/// depend on the batch size.
void merge_examples(Trace& trace);
/// Returns the trace without the steps that no output needs, and with the values numbered in the order of their first
/// use. Throws if a remaining step cannot be exported.
Trace pruned(const Trace& trace);
/// Returns the first of several runs, with the sizes of all. Throws if they differ in any other way.
Trace generalized(const std::vector<Trace>& runs);
/// Gives a constant of a generalized trace the pattern that makes each run's array, and returns whether there is one.
bool find_pattern(TracedValue& value, const std::vector<Array>& by_run);
/// Throws if `single`, a run on a batch of 1, computes something other than `general` does. If only the shape of an
/// output differs, and the user's own example is not a batch of 1, it warns instead.
void check_single_example(const Trace& general, const Trace& single, bool is_the_example);
/// Runs the model several times and returns its generalized trace. `link`, which may be null, keeps its state.
Trace probed_trace(const ExportedCall& call, const Link* link, const std::vector<Array>& examples,
                   const onnx::ExportOptions& options);

}  // namespace catena::detail::exporter
