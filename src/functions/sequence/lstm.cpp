#include <catena/functions/activation.hpp>

#include "functions/fused.hpp"
#include "functions/sequence/recurrent.hpp"
#include "functions/shape/parts.hpp"

namespace catena::functions {
namespace {

// The slices of axis 1 that hold the candidate and the input, forget and output gates, in that order.
std::array<AxisSlice, 4> gate_slices(GateLayout layout, std::int64_t size) {
  const auto gate = [&](std::int64_t place, std::int64_t block) {
    return AxisSlice{1,
                     layout == GateLayout::interleaved ? Slice{place, {}, 4} : Slice{block * size, (block + 1) * size}};
  };
  return {gate(0, 2), gate(1, 0), gate(2, 1), gate(3, 3)};
}

// The inputs are the previous cell state and the gates. The outputs are the new cell state and h.
struct LstmStep {
  Variables composite(VariableSpan x) const {
    const Variable gates = widened(x[1]);
    const auto [a, i, f, o] = gate_slices(layout, x[0].shape()[1]);
    const auto gate = [&](const AxisSlice& slice) { return picked("get_item", gates, slice); };
    const Variable c = tanh(gate(a)) * sigmoid(gate(i)) + sigmoid(gate(f)) * widened(x[0]);
    return {as_dtype(c, x[0].dtype()), as_dtype(sigmoid(gate(o)) * tanh(c), x[0].dtype())};
  }

  Arrays backward(const BackwardContext& context) const {
    const Array c_prev = context.input(0).array();
    const Array gates = context.input(1).array();
    Arrays gradients{empty_like(c_prev), empty_like(gates)};
    const auto given = [&](int output) {
      const Variable& gy = context.grad_output(output);
      return gy.defined() ? Operand(gy.array()) : Operand(0.0);
    };
    const auto [a, i, f, o] = gate_slices(layout, c_prev.shape()[1]);
    const Array targets[] = {a.pick(gradients[1]), i.pick(gradients[1]), f.pick(gradients[1]), o.pick(gradients[1])};
    map_into(Formula::lstm_grad, {&targets[0], &targets[1], &targets[2], &targets[3], gradients.data()},
             {a.pick(gates), i.pick(gates), f.pick(gates), o.pick(gates), c_prev, given(0), given(1)});
    return gradients;
  }

  GateLayout layout;
};

void check_gates(std::string_view operation, const Variable& c, const Variable& x, std::int64_t gates,
                 bool may_be_shorter) {
  check_floats(operation, {{"x", x}, {"the cell", c}});
  check_min_ndim(operation, "the cell", c.array(), 2);
  Shape wanted = c.shape();
  wanted[1] *= gates;
  if (may_be_shorter && x.ndim() > 0) wanted[0] = std::min(wanted[0], x.shape()[0]);
  if (x.shape() != wanted) {
    fail<ShapeError>("{}: the cell has shape {} but x has shape {}; for {} gates it must have {}", operation, c.shape(),
                     x.shape(), gates, wanted);
  }
}

}  // namespace

std::pair<Variable, Variable> lstm_cell(const Variable& c_prev, const Variable& gates, GateLayout layout) {
  if (autocast_mixes(c_prev, gates)) return lstm_cell(widened(c_prev), widened(gates), layout);
  Operation operation("lstm", {&c_prev, &gates});
  if (operation.is_observed()) {
    attr::Slices slices;
    for (const AxisSlice& gate : gate_slices(layout, c_prev.shape()[1])) slices.add(gate.axis, gate.range);
    operation.with<attr::Slices>(slices);
  }
  const Array c = empty_like(c_prev.array());
  const Array h = empty_like(c);
  const auto [a, i, f, o] = gate_slices(layout, c_prev.shape()[1]);
  const Array& all = gates.array();
  map_into(Formula::lstm, {&c, &h}, {a.pick(all), i.pick(all), f.pick(all), o.pick(all), c_prev.array()});
  const Variables ys = operation.record_all({c, h}, retain_inputs, fused_rule(LstmStep{layout}));
  return {ys[0], ys[1]};
}

std::pair<Variable, Variable> lstm(const Variable& c_prev, const Variable& x) {
  check_gates("lstm", c_prev, x, 4, true);
  const std::int64_t rows = x.shape()[0];
  if (rows == c_prev.shape()[0]) return lstm_cell(c_prev, x, GateLayout::interleaved);
  const std::vector<Variable> parts = split_axis(c_prev, {rows}, 0);
  const auto [c, h] = lstm_cell(parts[0], x, GateLayout::interleaved);
  return {concat({c, parts[1]}, 0), h};
}

std::pair<Variable, Variable> tree_lstm(VariableSpan cs, const Variable& x) {
  constexpr const char* name = "tree_lstm";
  const std::int64_t count = 3 + std::ssize(cs);
  floating_axis(name, x, 1);
  for (const Variable& child : cs) check_gates(name, child, x, count, false);
  if (x.shape()[1] % count != 0)
    fail<ShapeError>("{}: x has shape {}, which does not hold {} gates", name, x.shape(), count);

  const std::int64_t size = x.shape()[1] / count;
  const std::vector<Variable> parts = split_axis(widened(x), {size}, 1);
  const std::vector<Variable> gates = split_axis(sigmoid(parts[1]), count - 1, 1);
  Variable c = tanh(parts[0]) * gates[0];
  for (std::size_t child = 0; child < cs.size(); ++child) c += gates[2 + child] * widened(cs[child]);
  return {as_dtype(c, x.dtype()), as_dtype(gates[1] * tanh(c), x.dtype())};
}

}  // namespace catena::functions
