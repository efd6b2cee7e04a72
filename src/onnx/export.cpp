#include <catena/core/arithmetic.hpp>
#include <catena/core/creation.hpp>
#include <catena/core/random.hpp>
#include <catena/onnx/export.hpp>

#include "core/checks.hpp"
#include "links/walk.hpp"
#include "onnx/builder.hpp"

namespace catena::detail {
namespace exporter {
namespace {

// Not 1, for which shapes often take another path. Two sizes give a line, and the third checks it.
constexpr std::int64_t probed_batch_sizes[] = {2, 3, 5};

// Puts back what a run changes in a link, such as a recurrent cell's state.
class KeptState final : private Walk {
 public:
  explicit KeptState(const Link* link) {
    if (link != nullptr) run(*link);
  }
  KeptState(const KeptState&) = delete;
  KeptState& operator=(const KeptState&) = delete;
  ~KeptState() override = default;

  // The members are found anew, as a run may have added or removed some.
  void restore(const Link* link) const {
    if (link != nullptr) KeptState(variables_).run(*link);
  }

 private:
  explicit KeptState(std::map<std::string, Variable> variables) : variables_(std::move(variables)), restores_(true) {}

  void on_variable(Variable& variable) override {
    if (!is_transient()) return;
    if (restores_) {
      variable = variables_[path()];
    } else {
      variables_[path()] = variable;
    }
  }

  std::map<std::string, Variable> variables_;
  bool restores_ = false;
};

std::vector<std::string> names_for(const std::vector<std::string>& given, std::string_view what, std::size_t count) {
  if (given.size() == count) return given;
  if (!given.empty())
    fail<ValueError>("export_model: there are {} {}_names for {} {}s", given.size(), what, count, what);
  std::vector<std::string> names;
  while (names.size() < count) names.push_back(count == 1 ? std::string(what) : format("{}_{}", what, names.size()));
  return names;
}

std::vector<std::optional<int>> checked_batch_axes(const std::vector<Array>& examples,
                                                   const onnx::ExportOptions& options) {
  if (!options.batch_axes.empty() && options.batch_axes.size() != examples.size())
    fail<ValueError>("export_model: there are {} batch_axes for {} inputs", options.batch_axes.size(), examples.size());
  std::vector<std::optional<int>> axes(examples.size());
  std::optional<std::int64_t> batch_size;
  for (std::size_t i = 0; options.dynamic_batch && i < examples.size(); ++i) {
    const std::optional<int> given = options.batch_axes.empty() ? 0 : options.batch_axes[i];
    if (!given) continue;
    axes[i] = normalize_axis("export_model", *given, examples[i].shape());
    const std::int64_t size = examples[i].shape()[*axes[i]];
    if (size == 0 || size != batch_size.value_or(size)) {
      fail<ShapeError>(
          "export_model: input {} has shape {}, but all need one batch size above 0; name their batch_axes", i,
          examples[i].shape());
    }
    batch_size = size;
  }
  return axes;
}

// The examples, repeated as needed. In all runs but the first, their floats are shaken a little.
Array probe_input(const Array& example, std::optional<int> axis, std::int64_t batch_size, std::size_t run) {
  Array input = example.copy();
  if (axis) {
    std::vector<std::int64_t> rows;
    while (std::ssize(rows) < batch_size)
      rows.push_back(static_cast<std::int64_t>(rows.size() + run) % example.shape()[*axis]);
    input = example.take(make_array(rows, {batch_size}, example.device()), *axis);
  }
  if (run == 0 || !is_floating(input.dtype())) return input;
  Generator generator(run);
  return input * 0.97 + random::uniform(input.shape(), {0.01, 0.03, input.dtype(), input.device(), &generator});
}

Trace run_once(const ExportedCall& call, const Link* link, const std::vector<Array>& inputs) {
  const KeptState state(link);
  try {
    Trace trace = record_trace(call, inputs);
    state.restore(link);
    return trace;
  } catch (...) {
    state.restore(link);
    throw;
  }
}

}  // namespace
}  // namespace exporter

void throw_wrong_input_count(std::size_t count) {
  fail<ValueError>("export_model: the model cannot be called with {} variables; wrap it in a lambda that can", count);
}

void export_onnx(const std::string& path, const ExportedCall& call, const Link* link,
                 const std::vector<Array>& examples, const onnx::ExportOptions& options) {
  using namespace exporter;
  const std::vector<std::optional<int>> axes = checked_batch_axes(examples, options);
  const bool is_dynamic = std::ranges::any_of(axes, &std::optional<int>::has_value);
  std::vector<Trace> runs;
  for (const std::int64_t batch_size : std::span(probed_batch_sizes).first(is_dynamic ? 3 : 2)) {
    std::vector<Array> inputs;
    inputs.reserve(examples.size());
    for (std::size_t i = 0; i < examples.size(); ++i)
      inputs.push_back(probe_input(examples[i], axes[i], batch_size, runs.size()));
    Trace trace;
    try {
      trace = run_once(call, link, inputs);
    } catch (const ShapeError& error) {
      if (!is_dynamic) throw;
      fail<ShapeError>(
          "export_model: with a batch of {}: {}; if the model takes only one batch size, export with {{.dynamic_batch "
          "= false}}",
          batch_size, error.what());
    }
    if (trace.outputs.empty()) fail<ValueError>("export_model: the model returned no variable");
    trace.batch_size = is_dynamic ? batch_size : 0;
    merge_examples(trace);
    runs.push_back(pruned(trace));
  }
  const Trace trace = generalized(runs);
  Builder::build(trace, {names_for(options.input_names, "input", trace.input_count),
                         names_for(options.output_names, "output", trace.outputs.size())})
      .write(path);
}

}  // namespace catena::detail
