// A model computes its shapes in plain C++, where no trace sees it. Runs at several batch sizes show which numbers
// follow the batch size, and runs on other data show which arrays are no constants.
#include <algorithm>
#include <bit>

#include "core/row_major_bytes.hpp"
#include "onnx/trace.hpp"

namespace catena::detail::exporter {
namespace {

constexpr const char* fixed_batch_remedy = "if that is due to the batch size, export with {.dynamic_batch = false}";

// Nothing unless the list is a linear function of the batch size.
template <class ListOf>
std::optional<Ints> growth_of(const std::vector<Trace>& runs, const ListOf& list_of) {
  const Ints& first = list_of(runs[0]);
  Ints growth;
  growth.resize(first.size());
  for (std::size_t run = 1; run < runs.size(); ++run) {
    const Ints& list = list_of(runs[run]);
    if (list.size() != first.size()) return std::nullopt;
    const std::int64_t more = runs[run].batch_size - runs[0].batch_size;
    for (int i = 0; i < list.size(); ++i) {
      std::int64_t change = 0;
      if (__builtin_sub_overflow(list[i], first[i], &change) || !std::in_range<std::int32_t>(change >> 8))
        return std::nullopt;
      if (run == 1 && more != 0) growth[i] = change / more;
      if (change != growth[i] * more) return std::nullopt;
    }
  }
  return growth;
}

bool is_same_number(const std::optional<Scalar>& a, const std::optional<Scalar>& b) {
  const auto bits = [](Scalar number) {
    return std::pair(std::bit_cast<std::uint64_t>(number.to_double()), number.to_int64());
  };
  return a && b ? bits(*a) == bits(*b) : a.has_value() == b.has_value();
}

void check_same_steps(const Trace& first, const Trace& other) {
  const auto [step, counterpart] =
      std::ranges::mismatch(first.steps, other.steps, [](const TracedStep& a, const TracedStep& b) {
        return a.details.kind == b.details.kind && a.details.tape == b.details.tape &&
               a.details.lists.size() == b.details.lists.size() && a.inputs == b.inputs && a.outputs == b.outputs;
      });
  if (step != first.steps.end()) step->refuse("is not run in the same way for other inputs; {}", fixed_batch_remedy);
  if (counterpart != other.steps.end() || first.outputs != other.outputs)
    fail<ValueError>("export_model: the model takes other steps for other inputs; {}", fixed_batch_remedy);
  for (std::size_t i = 0; i < first.steps.size(); ++i) {
    if (!std::ranges::equal(first.steps[i].details.numbers, other.steps[i].details.numbers, is_same_number))
      first.steps[i].refuse("uses a number that changes with the inputs; {}", fixed_batch_remedy);
  }
}

// Along an axis that grows, a constant has to repeat one slice, as a first state of zeros does. Undefined if it does
// not.
Array repeated_part(const std::vector<Trace>& runs, ValueId id, const Ints& growth) {
  Array part = runs[0].values[id].constant;
  for (int axis = 0; axis < growth.size(); ++axis) {
    if (growth[axis] != 0 && part.shape()[axis] == 0) return {};
    if (growth[axis] != 0) part = part.slice(axis, {0, 1});
  }
  const bool is_repeated = std::ranges::all_of(runs, [&](const Trace& run) {
    const Array& array = run.values[id].constant;
    return detail::handle_of(array) == detail::handle_of(part) ||
           (array.defined() && have_same_bits(array, part.broadcast_to(array.shape())));
  });
  return is_repeated ? part : Array();
}

[[noreturn]] void refuse_value(const Trace& trace, ValueId id, std::string_view problem) {
  const Shape& shape = trace.values[id].shape;
  for (const TracedStep& step : trace.steps) {
    if (std::ranges::count(step.inputs, id) + std::ranges::count(step.outputs, id) > 0)
      step.refuse("has an array of shape {} {}; {}", shape, problem, fixed_batch_remedy);
  }
  fail<ValueError>("export_model: an output is an array of shape {} {}; {}", shape, problem, fixed_batch_remedy);
}

}  // namespace

Trace generalized(const std::vector<Trace>& runs) {
  for (const Trace& run : runs) check_same_steps(runs[0], run);
  Trace general = runs[0];
  for (ValueId id = 0; id < general.values.size(); ++id) {
    TracedValue& value = general.values[id];
    const auto growth = growth_of(runs, [&](const Trace& run) -> const Ints& { return run.values[id].shape; });
    if (!growth) refuse_value(general, id, "whose sizes are neither fixed nor in line with the batch size");
    value.growth = *growth;
    if (!value.constant.defined()) continue;
    value.constant = repeated_part(runs, id, *growth);
    if (!value.constant.defined())
      refuse_value(
          general, id,
          "that no function made and that changes from run to run, such as noise, state or a result of array()");
  }
  for (std::size_t i = 0; i < general.steps.size(); ++i) {
    TracedStep& step = general.steps[i];
    for (std::size_t k = 0; k < step.details.lists.size(); ++k) {
      const auto growth =
          growth_of(runs, [&](const Trace& run) -> const Ints& { return run.steps[i].details.lists[k]; });
      if (!growth) step.refuse("has arguments that change with the inputs; {}", fixed_batch_remedy);
      step.growth.push_back(*growth);
    }
  }
  return general;
}

}  // namespace catena::detail::exporter
