#include "capture/arguments.hpp"

#include <bit>

#include "formula/tape.hpp"
#include "kernels/layers/attention.hpp"
#include "kernels/layers/padding.hpp"
#include "kernels/layers/resampling.hpp"
#include "kernels/layers/steps.hpp"

namespace catena::detail::capture {
namespace {

using OutputList = std::span<const Array* const>;
using InputList = std::span<const Operand>;

// Each kind of setting as a tuple of its fields, except for its arrays and a draw's place in the stream of numbers.
auto fields_of(const Scalar& x) { return std::tuple(x.to_double(), x.to_int64()); }
auto fields_of(const AnyFormula& x) { return std::tuple(&x.tape()); }
auto fields_of(const Device& x) { return std::tuple(&backend_of(x)); }
auto fields_of(const MatmulOptions& x) { return std::tie(x.transpose_a, x.transpose_b, x.accumulate); }
auto fields_of(const Lookup& x) {
  return std::tuple(x.outer, x.size, x.count, x.inner, x.per_element, x.ignored.value_or(INT64_MIN));
}
auto fields_of(const Draw& x) { return std::tie(x.kind, x.first, x.second); }
auto fields_of(const Window& x) { return std::tie(x.size, x.stride, x.pad, x.dilation, x.input, x.output, x.groups); }
auto fields_of(const AttentionSettings& x) { return std::tie(x.reach, x.scale, x.dropout_ratio); }
auto fields_of(const CopiedBorders::Axis& x) { return std::tie(x.size, x.before, x.after); }
auto fields_of(const CopiedBorders& x) { return std::tie(x.axes); }
auto fields_of(const AxisWeights& x) { return std::tie(x.inputs, x.starts, x.sources, x.weights); }
auto fields_of(const Resampling& x) { return std::tie(x.axes, x.divisor); }
auto fields_of(const StepOperand& x) { return std::tie(x.is_state); }
auto fields_of(const StepInstruction& x) {
  return std::tuple(x.formula ? static_cast<int>(*x.formula) : -1, x.outputs, x.inputs, x.options);
}
auto fields_of(const StepLoop& x) { return std::tie(x.starts, x.sizes, x.instructions); }

template <class T>
void sign(std::vector<std::int64_t>& signature, const T& value) {
  if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
    signature.push_back(static_cast<std::int64_t>(value));
  } else if constexpr (std::is_floating_point_v<T> || std::is_pointer_v<T>) {
    signature.push_back(std::bit_cast<std::int64_t>(value));
  } else if constexpr (requires { value.begin(); }) {
    sign(signature, value.size());
    for (const auto& item : value) sign(signature, item);
  } else {
    std::apply([&](const auto&... field) { (sign(signature, field), ...); }, fields_of(value));
  }
}

// Calls `visit(array, is_written)` for the matrices and weights of a loop, and `on_options` for each product.
void for_each_array(StepLoop& loop, const auto& visit, const auto& on_options) {
  for (StepInstruction& instruction : loop.instructions) {
    for (StepOperand& output : instruction.outputs) visit(output.matrix, true);
    for (StepOperand& input : instruction.inputs) visit(input.matrix, false);
    visit(instruction.weights, false);
    on_options(instruction.options);
  }
}

Draw* draw_in(Draw& draw) { return &draw; }
Draw* draw_in(AttentionSettings& settings) { return settings.dropout_ratio > 0 ? &settings.noise : nullptr; }
Draw* draw_in(const auto& /*setting*/) { return nullptr; }

}  // namespace

const Draw* hold_arguments(const KernelCall& call, const std::function<View(const Array&)>& view_of, Step& step) {
  const Draw* draw = nullptr;
  const auto take_bias = [&](MatmulOptions& options) {
    step.uses.push_back({options.bias != nullptr ? view_of(*std::exchange(options.bias, nullptr)) : View()});
  };
  const auto take_array = [&](Array& array, bool is_written) {
    step.uses.push_back({view_of(std::exchange(array, {})), true, is_written});
  };
  const auto hold = [&]<class T>(const T* given) {
    const T* kept = nullptr;
    if constexpr (std::is_same_v<T, Array>) {
      step.uses.push_back({view_of(*given)});
    } else if constexpr (std::is_same_v<T, Written>) {
      step.uses.push_back({view_of(given->array), given->is_also_read, true});
    } else if constexpr (std::is_same_v<T, OutputList>) {
      for (const Array* output : *given) step.uses.push_back({view_of(*output), false, true});
    } else if constexpr (std::is_same_v<T, InputList>) {
      for (const Operand& x : *given)
        step.uses.push_back({x.array != nullptr ? view_of(*x.array) : View(), true, false, x.scalar});
    } else {
      const auto copy = std::make_shared<T>(*given);
      if constexpr (std::is_same_v<T, MatmulOptions>) take_bias(*copy);
      if constexpr (std::is_same_v<T, StepLoop>) for_each_array(*copy, take_array, take_bias);
      if (const Draw* found = draw_in(*copy)) draw = found;
      sign(step.signature, *copy);
      step.settings.push_back(copy);
      kept = copy.get();
    }
    step.arguments.emplace_back(kept);
  };
  for (const KernelCall::Argument& argument : call.arguments) std::visit(hold, argument);
  return draw;
}

template <class T>
T& BoundArguments::own(T value) {
  const auto copy = std::make_shared<T>(std::move(value));
  owned_.push_back(copy);
  pointers_.push_back(copy.get());
  return *copy;
}

BoundArguments::BoundArguments(const Step& step, std::span<const Array> arrays) {
  std::size_t next = 0;
  const auto give_bias = [&](MatmulOptions& options) {
    const Array& bias = arrays[next++];
    options.bias = bias.defined() ? &bias : nullptr;
  };
  const auto give_array = [&](Array& array, bool /*is_written*/) { array = arrays[next++]; };
  const auto bind = [&]<class T>(const T* kept) {
    if constexpr (std::is_same_v<T, Array>) {
      pointers_.push_back(&arrays[next++]);
    } else if constexpr (std::is_same_v<T, Written>) {
      own(Written{arrays[next++]});
    } else if constexpr (std::is_same_v<T, OutputList>) {
      while (next < step.uses.size() && step.uses[next].writes) outputs.push_back(&arrays[next++]);
      own(OutputList(outputs));
    } else if constexpr (std::is_same_v<T, InputList>) {
      for (; next < step.uses.size(); ++next)
        inputs.push_back(arrays[next].defined() ? Operand(arrays[next]) : Operand(step.uses[next].scalar));
      own(InputList(inputs));
    } else if constexpr (std::is_same_v<T, MatmulOptions>) {
      give_bias(own(*kept));
    } else if constexpr (std::is_same_v<T, StepLoop>) {
      for_each_array(own(*kept), give_array, give_bias);
    } else if constexpr (std::is_same_v<T, Draw> || std::is_same_v<T, AttentionSettings>) {
      draw = draw_in(own(*kept));
    } else {
      pointers_.push_back(static_cast<const void*>(kept));
    }
  };
  for (const KernelCall::Argument& argument : step.arguments) std::visit(bind, argument);
}

}  // namespace catena::detail::capture
