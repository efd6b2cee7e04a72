// Runs a model on the example and on variations of it, to find the one graph that holds for all inputs.
#include <algorithm>
#include <catena/core/arithmetic.hpp>
#include <catena/core/creation.hpp>
#include <catena/core/random.hpp>
#include <set>

#include "array/checks.hpp"
#include "kernels/elementwise.hpp"
#include "links/model/walk.hpp"
#include "onnx/export/trace.hpp"

namespace catena::detail::exporter {
namespace {

// Calls `use(path, variable)` for each transient variable of a link, such as a recurrent cell's state.
template <class Use>
void for_each_transient(const Link* link, const Use& use) {
  struct Transients final : Walk {
    explicit Transients(const Use& callback) : found(callback) {}
    void on_variable(Variable& variable) override {
      if (is_transient()) found(path(), variable);
    }
    const Use& found;
  };
  if (link != nullptr) Transients(use).run(*link);
}

// Changes the values of an input, and neither its shape nor its dtype.
using Variation = Array (*)(const Array& x, Generator& generator);

Array uniform_like(const Array& x, double low, double high, Generator& generator) {
  return random::uniform(x.shape(), {low, high, x.dtype(), x.device(), &generator});
}

Array unvaried(const Array& x, Generator& /*generator*/) { return x; }

// Changes floats so little that a model which accepts the example accepts this too.
Array shaken(const Array& x, Generator& generator) {
  return is_floating(x.dtype()) ? x * 0.97 + uniform_like(x, 0.01, 0.03, generator) : x;
}

// Flips the sign of floats. Every second integer or bool becomes 0, or 1 if it was 0.
Array opposed(const Array& x, Generator& generator) {
  if (is_floating(x.dtype())) return -x - uniform_like(x, 0.01, 1, generator);
  Array y = x.reshape({x.size()}).copy();
  const Array changed = y.slice(0, {.step = 2});
  changed.copy_from(map(Formula::equal, {changed, Scalar(0)}));
  return y.reshape(x.shape());
}

// Reverses the order of the elements, and makes floats larger.
Array rearranged(const Array& x, Generator& generator) {
  const Array y = x.reshape({x.size()}).slice(0, {.step = -1}).copy().reshape(x.shape());
  return is_floating(x.dtype()) ? y * 16 + uniform_like(x, -16, 16, generator) : y;
}

// A size that the graph leaves free.
struct FreeSize {
  std::string name;
  std::int64_t in_example;
  std::vector<std::pair<std::size_t, int>> places;  // the input and its axis
};

void add_place(std::vector<FreeSize>& sizes, const std::string& name, const std::vector<Array>& examples,
               std::size_t input, int given_axis) {
  const Shape& shape = examples[input].shape();
  const std::pair place(input, normalize_axis("export_model", given_axis, shape));
  if (std::ranges::any_of(sizes, [&](const FreeSize& size) { return std::ranges::count(size.places, place) > 0; }))
    fail<ValueError>("export_model: axis {} of input {} is made free twice", place.second, input);
  if (std::ranges::count(sizes, name, &FreeSize::name) == 0) sizes.push_back({name, shape[place.second], {}});
  FreeSize& size = *std::ranges::find(sizes, name, &FreeSize::name);
  const bool is_batch = name == "batch";
  if (shape[place.second] != size.in_example || size.in_example < (is_batch ? 1 : 2)) {
    fail<ShapeError>("export_model: input {} has shape {}, but all need one {}", input, shape,
                     is_batch ? "batch size above 0; name their batch_axes" : format("size above 1 for '{}'", name));
  }
  size.places.push_back(place);
}

std::vector<FreeSize> free_sizes_of(const std::vector<Array>& examples, const onnx::ExportOptions& options) {
  if (!options.batch_axes.empty() && options.batch_axes.size() != examples.size())
    fail<ValueError>("export_model: there are {} batch_axes for {} inputs", options.batch_axes.size(), examples.size());
  std::vector<FreeSize> sizes;
  for (std::size_t i = 0; options.dynamic_batch && i < examples.size(); ++i) {
    if (const std::optional<int> axis = options.batch_axes.empty() ? 0 : options.batch_axes[i])
      add_place(sizes, "batch", examples, i, *axis);
  }
  for (const onnx::DynamicAxis& axis : options.dynamic_axes) {
    const auto is_input = [&](int input) { return input >= 0 && input < std::ssize(examples); };
    if (axis.name.empty() || axis.name == "batch" || !std::ranges::all_of(axis.inputs, is_input)) {
      fail<ValueError>("export_model: the dynamic axis '{}' needs a name other than 'batch', and inputs below {}",
                       axis.name, examples.size());
    }
    for (std::size_t i = 0; i < examples.size(); ++i) {
      if (axis.inputs.empty() || std::ranges::count(axis.inputs, static_cast<int>(i)) > 0)
        add_place(sizes, axis.name, examples, i, axis.axis);
    }
  }
  return sizes;
}

// Collects traces of the model for several sizes and inputs. A list of `sizes` has a value for each free size.
class Prober {
 public:
  Prober(const ExportedCall& call, const Link* link, const std::vector<Array>& examples,
         const onnx::ExportOptions& options)
      : call_(call), link_(link), examples_(examples), free_(free_sizes_of(examples, options)) {}

  Trace general_trace() && {
    // Two batch sizes determine a linear function, and the third checks it. A batch of 1 often takes other steps, so it
    // is compared separately.
    const bool has_batch = !free_.empty() && free_[0].name == "batch";
    const std::int64_t given = has_batch ? free_[0].in_example : 0;
    add_run(has_batch ? 2 : 0, unvaried);
    add_run(has_batch ? 3 : 0, shaken);
    if (has_batch) add_run(5, shaken);
    if (given > 2) add_run(given, unvaried);
    const Series usual = with_batch(has_batch ? 2 : 0);
    for (const Variation variation : {opposed, rearranged}) try_to_keep(usual, variation);
    Series all_changed = with_batch(has_batch ? 3 : 0);
    for (std::size_t i = has_batch ? 1 : 0; i < free_.size(); ++i) all_changed[i] = vary_size(usual, i);
    if (free_.size() > 1) try_to_keep(all_changed, shaken);
    Trace general = generalized(runs_);
    if (!has_batch) return general;
    const std::optional<Trace> single = given == 1 ? run(with_batch(1), unvaried) : try_run(with_batch(1), unvaried);
    if (single) check_single_example(general, pruned(*single), given == 1);
    return general;
  }

 private:
  // The sizes of the examples, with another batch size unless that is 0.
  Series with_batch(std::int64_t batch_size) const {
    Series sizes;
    for (const FreeSize& size : free_) sizes.push_back(size.in_example);
    if (batch_size > 0) sizes[0] = batch_size;
    return sizes;
  }

  void add_run(std::int64_t batch_size, Variation variation) {
    try {
      keep(run(with_batch(batch_size), variation));
    } catch (const ShapeError& error) {
      if (batch_size == 0) throw;
      fail<ShapeError>(
          "export_model: with a batch of {}: {}; if the model takes only one batch size, export with {{.dynamic_batch "
          "= false}}",
          batch_size, error.what());
    }
  }

  // Adds runs at other values of one size, and returns the last. Near ones show how strides round, and far ones whether
  // the number of steps grows. A model may have a greatest length, or take only multiples of some number.
  std::int64_t vary_size(Series sizes, std::size_t index) {
    const std::int64_t n = sizes[index];
    std::set<std::int64_t> tried{n};
    Series taken;
    const auto take = [&](std::size_t count, std::initializer_list<std::int64_t> candidates) {
      for (const std::size_t enough = taken.size() + count; const std::int64_t size : candidates) {
        sizes[index] = size;
        if (taken.size() < enough && size > 1 && tried.insert(size).second && try_to_keep(sizes, shaken))
          taken.push_back(size);
      }
    };
    take(3, {n + 1, n + 2, n + 3, n - 1, n - 2, n - 3});
    take(taken.size() < 3 ? 2 : 1, {2 * n + 3, 2 * n, n / 2, 3 * n, n / 4});
    if (taken.size() < 2) {
      fail<ShapeError>(
          "export_model: the model takes too few sizes besides {} for '{}' to be free; the last one gave: {}", n,
          free_[index].name, last_error_);
    }
    return taken.back();
  }

  bool try_to_keep(const Series& sizes, Variation variation) {
    const std::optional<Trace> trace = try_run(sizes, variation);
    if (trace) keep(*trace);
    return trace.has_value();
  }

  // A constant that the model overwrites in each run would look the same in all of them, unless it is copied.
  void keep(const Trace& trace) {
    Trace& kept = runs_.emplace_back(pruned(trace));
    for (ValueId id = 0; id < std::min(kept.values.size(), runs_[0].values.size()); ++id) {
      TracedValue& value = kept.values[id];
      if (value.constant.defined() && value.version != runs_[0].values[id].version)
        value.constant = value.constant.copy();
    }
  }

  // The model may reject inputs that are far from the example, and then they prove nothing.
  std::optional<Trace> try_run(const Series& sizes, Variation variation) {
    try {
      return run(sizes, variation);
    } catch (const std::exception& error) {
      last_error_ = error.what();
      return std::nullopt;
    }
  }

  Trace run(const Series& sizes, Variation variation) {
    const std::vector<Array> inputs = inputs_for(sizes, variation);
    std::map<std::string, Variable> state;
    for_each_transient(link_, [&](const std::string& path, Variable& member) { state[path] = member; });
    // The members are found anew, because a run may have added or removed some.
    const auto restore = [&](const std::string& path, Variable& member) { member = state[path]; };
    Trace trace;
    try {
      trace = record_trace(call_, inputs);
      for (const Array& input : inputs) input.device().synchronize();  // a GPU reports a bad index only now
    } catch (...) {
      for_each_transient(link_, restore);
      throw;
    }
    for_each_transient(link_, restore);
    if (trace.outputs.empty()) fail<ValueError>("export_model: the model returned no variable");
    for (std::size_t i = 0; i < sizes.size(); ++i) trace.free_sizes.emplace_back(free_[i].name, sizes[i]);
    merge_examples(trace);
    return trace;
  }

  // Builds inputs of those sizes by repeating the examples. A variation starts at a later place in them.
  std::vector<Array> inputs_for(const Series& sizes, Variation variation) {
    const std::int64_t first = variation == unvaried ? 0 : std::ssize(runs_);
    std::vector<Array> inputs = examples_;
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      std::vector<std::int64_t> rows;
      while (std::ssize(rows) < sizes[i]) rows.push_back((first + std::ssize(rows)) % free_[i].in_example);
      for (const auto& [input, axis] : free_[i].places)
        inputs[input] = inputs[input].take(make_array(rows, {sizes[i]}, inputs[input].device()), axis);
    }
    for (Array& input : inputs) input = variation(input.copy(), generator_);
    return inputs;
  }

  const ExportedCall& call_;
  const Link* link_;
  const std::vector<Array>& examples_;
  std::vector<FreeSize> free_;
  std::string last_error_;
  Generator generator_{1};
  std::vector<Trace> runs_;
};

}  // namespace

Trace probed_trace(const ExportedCall& call, const Link* link, const std::vector<Array>& examples,
                   const onnx::ExportOptions& options) {
  return Prober(call, link, examples, options).general_trace();
}

}  // namespace catena::detail::exporter
