// A whole recurrent layer as one fused operation. The terms that the gates get from the inputs are one matrix product
// for all steps, and so is the gradient of each weight. The rest is a StepLoop in each direction.
#include <numeric>

#include "functions/fused.hpp"
#include "functions/sequence/recurrent.hpp"
#include "kernels/layers/steps.hpp"
#include "kernels/matmul.hpp"
#include "kernels/reduction.hpp"

namespace catena::functions {
namespace {

// An empty loop over the steps, from the first to the last or the other way.
StepLoop loop_over(const Ints& batch_sizes, bool runs_back) {
  StepLoop loop{batch_sizes, batch_sizes};
  std::exclusive_scan(batch_sizes.begin(), batch_sizes.end(), loop.starts.begin(), std::int64_t{0});
  if (runs_back) {
    std::ranges::reverse(loop.starts);
    std::ranges::reverse(loop.sizes);
  }
  return loop;
}

// The blocks of columns that hold the gates, in the order in which the cell's formulas take them, and then `more`.
std::vector<StepOperand> gates_of(Cell cell, const Array& all, const std::vector<StepOperand>& more = {}) {
  const std::int64_t size = all.shape()[1] / gate_count(cell);
  std::vector<StepOperand> operands;
  for (const std::int64_t block : cell == Cell::lstm ? Ints{2, 0, 1, 3} : Ints{0, 1, 2})
    operands.push_back({all.slice(1, {block * size, (block + 1) * size})});
  operands.insert(operands.end(), more.begin(), more.end());
  return operands;
}

// The outputs are the h of every step, the last h, and for an LSTM the last c.
struct Sweep {
  // The places of the inputs, which are in the order of the members of SweepLayer.
  enum Place : std::uint8_t { xs_at, input_weights_at, bias_at, state_weights_at, h0_at, c0_at, state_bias_at };
  static constexpr Retain retain = retain_inputs | retain_output;

  Variables composite(VariableSpan x) const {
    const auto [hy, cy, ys] = sweep_by_steps(cell, {x[0], x[1], x[2], x[3], x[4], x[5], x[6]}, order);
    return cell == Cell::lstm ? Variables{ys, hy, cy} : Variables{ys, hy};
  }
  // No step may be empty; the last one is the smallest. A plain RNN has no gates to fuse, and in 16 bits it runs as its
  // parts.
  bool supports(VariableSpan x) const {
    return !order.batch_sizes.empty() && order.batch_sizes[-1] > 0 &&
           (gate_count(cell) > 1 || !is_narrow_float(x[0].dtype()));
  }
  Arrays forward(VariableSpan x);
  Arrays backward(const BackwardContext& context) const;

  Cell cell;
  SweepOrder order;
  // These hold all steps, for the backward pass. `gates` are those before their activations, but a GRU's have only the
  // terms from the input. `inner` has its terms from the state, or else the c that an LSTM's step starts from.
  Array gates = {};
  Array inner = {};
  Array earlier = {};  // the h that each step starts from
};

Arrays Sweep::forward(VariableSpan x) {
  const Array bias = x[bias_at].array().contiguous();
  const Array state_bias = cell == Cell::gru ? x[state_bias_at].array().contiguous() : Array();
  gates = detail::matmul(x[xs_at].array(), x[input_weights_at].array(), {.bias = &bias, .transpose_b = true});
  const StepOperand h{x[h0_at].array().copy(), true};
  const StepOperand c{cell == Cell::lstm ? x[c0_at].array().copy() : Array(), true};
  const Array hs =
      gate_count(cell) == 1 ? gates : allocate({gates.shape()[0], h.matrix.shape()[1]}, gates.dtype(), gates.device());

  StepLoop loop = loop_over(order.batch_sizes, order.runs_back);
  const auto keep = [&](const StepOperand& state, Array& all) {
    if (records_graph()) loop.instructions.push_back({Formula::identity, {{all = empty_like(hs)}}, {state}});
  };
  const auto add_product = [&](const Array& sums, const detail::MatmulOptions& options) {
    loop.instructions.push_back({{}, {{sums}}, {h}, x[state_weights_at].array(), options});
  };
  keep(h, earlier);
  if (cell == Cell::gru) {
    inner = empty_like(gates);
    add_product(inner, {.bias = &state_bias, .transpose_b = true});
    loop.instructions.push_back({Formula::gru, {h}, gates_of(cell, gates, gates_of(cell, inner, {h}))});
  } else if (cell == Cell::lstm) {
    keep(c, inner);
    add_product(gates, {.transpose_b = true, .accumulate = true});
    loop.instructions.push_back({Formula::lstm, {c, h}, gates_of(cell, gates, {c})});
  } else {
    add_product(gates, {.transpose_b = true, .accumulate = true});
    loop.instructions.push_back({cell == Cell::tanh ? Formula::tanh : Formula::relu, {h}, {{gates}}});
  }
  loop.instructions.push_back({Formula::identity, {{hs}}, {h}});
  run_steps(loop);
  return cell == Cell::lstm ? Arrays{hs, h.matrix, c.matrix} : Arrays{hs, h.matrix};
}

Arrays Sweep::backward(const BackwardContext& context) const {
  const auto input = [&](Place place) { return context.input(place).array(); };
  const auto running = [&](int output) {
    const Variable& gy = context.grad_output(output);
    return StepOperand{gy.defined() ? gy.array().copy() : zeros_like(input(h0_at)), true};
  };
  const StepOperand gh = running(1);
  const StepOperand gc = cell == Cell::lstm ? running(2) : StepOperand();
  // The gradients of the gates' terms from the input and from the state. Only a GRU's differ.
  const Array ggates = empty_like(gates);
  const Array gstate = cell == Cell::gru ? empty_like(gates) : ggates;

  StepLoop loop = loop_over(order.batch_sizes, !order.runs_back);
  if (const Variable& gys = context.grad_output(0); gys.defined()) {
    const Array rows = gys.array().strides()[1] == 1 ? gys.array() : gys.array().copy();
    loop.instructions.push_back({Formula::add, {gh}, {gh, {rows}}});
  }
  if (cell == Cell::gru) {
    loop.instructions.push_back({Formula::gru_grad, gates_of(cell, ggates, gates_of(cell, gstate, {gh})),
                                 gates_of(cell, gates, gates_of(cell, inner, {{earlier}, gh}))});
  } else if (cell == Cell::lstm) {
    loop.instructions.push_back(
        {Formula::lstm_grad, gates_of(cell, ggates, {gc}), gates_of(cell, gates, {{inner}, gc, gh})});
  } else {
    loop.instructions.push_back(
        {cell == Cell::tanh ? Formula::tanh_grad : Formula::relu_grad, {{ggates}}, {{context.output(0).array()}, gh}});
  }
  loop.instructions.push_back({{}, {gh}, {{gstate}}, input(state_weights_at), {.accumulate = cell == Cell::gru}});
  run_steps(loop);

  Arrays gx{{}, {}, {}, {}, gh.matrix, gc.matrix, {}};
  if (context.needs_grad(xs_at)) gx[xs_at] = detail::matmul(ggates, input(input_weights_at));
  if (context.needs_grad(input_weights_at))
    gx[input_weights_at] = detail::matmul(ggates, input(xs_at), {.transpose_a = true});
  if (context.needs_grad(bias_at)) gx[bias_at] = reduce(Reduction::sum, ggates, 0, false);
  if (context.needs_grad(state_weights_at))
    gx[state_weights_at] = detail::matmul(gstate, earlier, {.transpose_a = true});
  if (context.needs_grad(state_bias_at)) gx[state_bias_at] = reduce(Reduction::sum, gstate, 0, false);
  return gx;
}

}  // namespace

StackResult fused_sweep(Cell cell, const SweepLayer& layer, const SweepOrder& order) {
  const Variables ys = apply_fused(
      cell == Cell::lstm ? "lstm_sweep" : "rnn_sweep", Sweep{cell, order},
      {layer.steps, layer.input_weights, layer.bias, layer.state_weights, layer.h0, layer.c0, layer.state_bias});
  return {ys[1], cell == Cell::lstm ? ys[2] : Variable(), ys[0]};
}

}  // namespace catena::functions
