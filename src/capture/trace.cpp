#include "capture/trace.hpp"

#include "array/layout.hpp"
#include "array/row_major_bytes.hpp"
#include "base/fail.hpp"

namespace catena::detail::capture {
namespace {

bool is_same_number(Scalar a, Scalar b) {
  return a.to_int64() == b.to_int64() &&
         std::bit_cast<std::uint64_t>(a.to_double()) == std::bit_cast<std::uint64_t>(b.to_double());
}

std::optional<std::string> difference_of_arrays(const Trace& earlier, const View& was, const Trace& later,
                                                const View& is) {
  if (was.shape != is.shape) return format("has an array of shape {} in the place of {}", is.shape, was.shape);
  if (was != is) return "uses another array, or another part of it";
  if (was.buffer == none) return {};
  const Buffer& a = earlier.buffer(was.buffer);
  const Buffer& b = later.buffer(is.buffer);
  if (a.origin != b.origin || a.slot != b.slot || a.storage != b.storage) return "uses another array";
  if (a.origin == Origin::constant && !have_same_bits(a.contents, b.contents)) return "has other values than before";
  return {};
}

std::optional<std::string> difference_of_steps(const Trace& earlier, const Step& was, const Trace& later,
                                               const Step& is) {
  if (name_of(was) != name_of(is) || was.uses.size() != is.uses.size()) return "runs in the place of " + name_of(was);
  for (std::size_t i = 0; i < was.uses.size(); ++i) {
    const auto& [a, b] = std::tie(was.uses[i], is.uses[i]);
    if (!is_same_number(a.scalar, b.scalar))
      return format("got the number {} in the place of {}", b.scalar.to_double(), a.scalar.to_double());
    if (auto found = difference_of_arrays(earlier, a.view, later, b.view)) return found;
  }
  if (was.signature != is.signature || was.draw != is.draw || was.modes != is.modes)
    return "has other numbers or settings";
  if (was.stop && was.stop->deliveries != is.stop->deliveries) return "hands over other results, gradients or reports";
  return {};
}

}  // namespace

bool Layout::is_dense() const { return body_of(make_view({}, dtype, device, shape, strides, 0)).dense; }

std::pair<std::int64_t, std::int64_t> Layout::extent() const {
  if (size() == 0) return {0, 0};
  std::pair<std::int64_t, std::int64_t> range{0, itemsize(dtype)};
  for (int axis = 0; axis < shape.ndim(); ++axis)
    (strides[axis] < 0 ? range.first : range.second) += strides[axis] * (shape[axis] - 1) * itemsize(dtype);
  return range;
}

bool depend(const Step& a, const Step& b) {
  bool found = a.stop || b.stop;
  for_each_use(a, [&](const Use& first) {
    for_each_use(b, [&](const Use& second) {
      found = found || (first.view.buffer == second.view.buffer && (first.writes || second.writes));
    });
  });
  return found;
}

Step copy_step(const View& source, const View& target) {
  return {.kind = "copy",
          .device = source.device.is_host() ? target.device : source.device,
          .uses = {{source}, {target, false, true}},
          .rerun = rerun<&Backend::copy, Array, Written>,
          .arguments = {static_cast<const Array*>(nullptr), static_cast<const Written*>(nullptr)},
          .only_queues = !source.device.is_host() && !target.device.is_host()};
}

Step map_step(const Part& call, const Step& like) {
  using Outputs = std::span<const Array* const>;
  using Inputs = std::span<const Operand>;
  const auto formula = std::make_shared<AnyFormula>(call.formula);
  return {.kind = "map",
          .device = like.device,
          .uses = call.uses,
          .rerun = rerun<&Backend::map, AnyFormula, Outputs, Inputs>,
          .arguments = {formula.get(), static_cast<const Outputs*>(nullptr), static_cast<const Inputs*>(nullptr)},
          .settings = {formula},
          .modes = like.modes,
          .place = like.place,
          .only_queues = like.only_queues};
}

Part call_of(const Step& step) {
  return {*std::get<const AnyFormula*>(step.arguments[0]), step.uses,
          static_cast<std::size_t>(std::ranges::count(step.uses, true, &Use::writes))};
}

std::string name_of(const Step& step) {
  const bool is_map = !step.arguments.empty() && std::holds_alternative<const AnyFormula*>(step.arguments[0]);
  const std::string name = format("'{}'", is_map ? std::get<const AnyFormula*>(step.arguments[0])->name() : step.kind);
  return step.place != nullptr && step.place->size() > 1 ? name + " in " + *step.place : name;
}

std::optional<std::string> difference(const Trace& earlier, const Trace& later) {
  for (std::size_t i = 0; i < std::min(earlier.steps.size(), later.steps.size()); ++i) {
    if (const auto found = difference_of_steps(earlier, earlier.steps[i], later, later.steps[i]))
      return format("operation {}, {}, {}", i, name_of(later.steps[i]), *found);
  }
  // Both end with the same kind of stop, so they have one length.
  for (std::size_t i = 0; i < earlier.steps.size(); ++i) {
    if (earlier.steps[i].stop && earlier.steps[i].stop->reservations != later.steps[i].stop->reservations)
      return "it draws other random numbers";
  }
  return {};
}

}  // namespace catena::detail::capture
