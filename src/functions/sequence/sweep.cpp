// A whole recurrent layer as one fused operation. Each step works in place on its rows of buffers that hold all steps,
// and the gradient of each weight is a single matrix product.
#include <numeric>

#include "functions/fused.hpp"
#include "functions/sequence/recurrent.hpp"
#include "functions/shape/parts.hpp"
#include "kernels/matmul.hpp"
#include "kernels/reduction.hpp"

namespace catena::functions {
namespace {

// Finds each step's rows in a buffer that holds all steps. A turn numbers the steps in the order in which they run,
// which is the reverse of time in a backward sweep.
class StepRows {
 public:
  explicit StepRows(const SweepOrder& order) : order_(order), starts_(order.batch_sizes) {
    std::exclusive_scan(order.batch_sizes.begin(), order.batch_sizes.end(), starts_.begin(), std::int64_t{0});
  }

  int count() const { return starts_.size(); }
  /// The number of rows in a turn. It is zero before the first turn and after the last.
  std::int64_t size(int turn) const { return turn < 0 || turn >= count() ? 0 : order_.batch_sizes[step(turn)]; }
  Array rows(const Array& all, int turn) const {
    return all.slice(0, {starts_[step(turn)], starts_[step(turn)] + size(turn)});
  }

  /// The state that a turn starts from: the result of the turn before, and the first state of sequences that join.
  Array before(const Array& all, const Array& first, int turn) const {
    const std::int64_t going_on = size(turn - 1);
    if (going_on == 0) return first.slice(0, {0, size(turn)});
    if (going_on >= size(turn)) return rows(all, turn - 1).slice(0, {0, size(turn)});
    Array joined = first.slice(0, {0, size(turn)}).copy();
    joined.slice(0, {0, going_on}).copy_from(rows(all, turn - 1));
    return joined;
  }

  /// Each sequence's state after its last turn.
  Array after(const Array& all, const Array& first) const {
    Array last = first.copy();
    for (int turn = 0; turn < count(); ++turn) {
      const Slice ending{size(turn + 1), size(turn)};
      if (size(turn + 1) < size(turn)) last.slice(0, ending).copy_from(rows(all, turn).slice(0, ending));
    }
    return last;
  }

 private:
  int step(int turn) const { return order_.runs_back ? count() - 1 - turn : turn; }

  SweepOrder order_;
  Ints starts_;
};

// The three blocks of columns that hold a GRU's gates.
std::array<Array, 3> gru_gates(const Array& all) {
  const std::int64_t size = all.shape()[1] / 3;
  return {all.slice(1, {0, size}), all.slice(1, {size, 2 * size}), all.slice(1, {2 * size, 3 * size})};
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
  // No step may be empty; the last one is the smallest. A plain RNN has no gates to fuse, and in 16 bits it spends its
  // time on widening the weights in either form.
  bool supports(VariableSpan x) const {
    return !order.batch_sizes.empty() && order.batch_sizes[-1] > 0 &&
           (gate_count(cell) > 1 || !is_narrow_float(x[0].dtype()));
  }
  Arrays forward(VariableSpan x);
  Arrays backward(const BackwardContext& context) const;

  Cell cell;
  SweepOrder order;
  // The gates of all steps before their activations, which a plain RNN does not need. A GRU's have only the input's
  // terms.
  Array gates = {};
  // An LSTM's cell states, or the terms that a GRU's gates get from the state.
  Array inner = {};
};

Arrays Sweep::forward(VariableSpan x) {
  const StepRows steps(order);
  const Array& h0 = x[h0_at].array();
  const Array& state_weights = x[state_weights_at].array();
  const Array bias = x[bias_at].array().contiguous();
  const Array state_bias = cell == Cell::gru ? x[state_bias_at].array().contiguous() : Array();
  const Array sums =
      detail::matmul(x[xs_at].array(), x[input_weights_at].array(), {.bias = &bias, .transpose_b = true});
  const bool has_gates = gate_count(cell) > 1;
  const Array hs = has_gates ? allocate({sums.shape()[0], h0.shape()[1]}, sums.dtype(), sums.device()) : sums;
  if (has_gates) std::tie(gates, inner) = std::pair(sums, empty_like(cell == Cell::gru ? sums : hs));
  for (int turn = 0; turn < steps.count(); ++turn) {
    const Array own = steps.rows(sums, turn);
    const Array before = steps.before(hs, h0, turn);
    const Array h = steps.rows(hs, turn);
    if (cell == Cell::gru) {
      const Array from_state = steps.rows(inner, turn);
      matmul_into(from_state, before, state_weights, {.bias = &state_bias, .transpose_b = true});
      const auto [x_r, x_z, x_n] = gru_gates(own);
      const auto [h_r, h_z, h_n] = gru_gates(from_state);
      map_unchecked(Formula::gru, {&h}, {x_r, x_z, x_n, h_r, h_z, h_n, before});
      continue;
    }
    matmul_into(own, before, state_weights, {.transpose_b = true, .accumulate = true});
    if (cell == Cell::lstm) {
      lstm_into(steps.rows(inner, turn), h, steps.before(inner, x[c0_at].array(), turn), own, GateLayout::blocks);
    } else {
      map_unchecked(cell == Cell::tanh ? Formula::tanh : Formula::relu, {&h}, {h});
    }
  }
  Arrays ys{hs, steps.after(hs, h0)};
  if (cell == Cell::lstm) ys.push_back(steps.after(inner, x[c0_at].array()));
  return ys;
}

Arrays Sweep::backward(const BackwardContext& context) const {
  const StepRows steps(order);
  const auto input = [&](Place place) { return optional_array(context.input(place)); };
  const Array h0 = input(h0_at);
  const Array c0 = input(c0_at);
  const Array state_weights = input(state_weights_at);
  const Array hs = context.output(0).array();
  const auto running = [&](int output) {
    const Variable& gy = context.grad_output(output);
    return gy.defined() ? gy.array().copy() : zeros(h0.shape(), h0.dtype(), h0.device());
  };
  const Array gys = optional_array(context.grad_output(0));
  const Array gh = running(1);
  const Array gc = cell == Cell::lstm ? running(2) : Array();
  // The gradients of the gates' terms from the input and from the state. Only a GRU's differ.
  const Array ggates = empty_like(gates.defined() ? gates : hs);
  const Array gstate = cell == Cell::gru ? empty_like(ggates) : ggates;
  for (int turn = steps.count() - 1; turn >= 0; --turn) {
    const Slice active{0, steps.size(turn)};
    const Array gh_rows = gh.slice(0, active);
    const Array gx = steps.rows(ggates, turn);
    if (gys.defined()) add_into(gh_rows, steps.rows(gys, turn));
    if (cell == Cell::lstm) {
      const Array gc_rows = gc.slice(0, active);
      lstm_grad_into(gx, gc_rows, steps.before(inner, c0, turn), steps.rows(gates, turn), gc_rows, gh_rows,
                     GateLayout::blocks);
    } else if (cell == Cell::gru) {
      const auto [x_r, x_z, x_n] = gru_gates(steps.rows(gates, turn));
      const auto [h_r, h_z, h_n] = gru_gates(steps.rows(inner, turn));
      const auto [gx_r, gx_z, gx_n] = gru_gates(gx);
      const auto [gh_r, gh_z, gh_n] = gru_gates(steps.rows(gstate, turn));
      map_unchecked(Formula::gru_grad, {&gx_r, &gx_z, &gx_n, &gh_r, &gh_z, &gh_n, &gh_rows},
                    {x_r, x_z, x_n, h_r, h_z, h_n, steps.before(hs, h0, turn), gh_rows});
    } else {
      map_unchecked(cell == Cell::tanh ? Formula::tanh_grad : Formula::relu_grad, {&gx},
                    {steps.rows(hs, turn), gh_rows});
    }
    if (turn > 0 || context.needs_grad(h0_at))
      matmul_into(gh_rows, steps.rows(gstate, turn), state_weights, {.accumulate = cell == Cell::gru});
  }

  Arrays gx{{}, {}, {}, {}, gh, gc, {}};
  if (context.needs_grad(xs_at)) gx[xs_at] = detail::matmul(ggates, input(input_weights_at));
  if (context.needs_grad(input_weights_at))
    gx[input_weights_at] = detail::matmul(ggates, input(xs_at), {.transpose_a = true});
  if (context.needs_grad(bias_at)) gx[bias_at] = reduce(Reduction::sum, ggates, 0, false);
  if (context.needs_grad(state_bias_at)) gx[state_bias_at] = reduce(Reduction::sum, gstate, 0, false);
  if (context.needs_grad(state_weights_at)) {
    const Array earlier = empty_like(hs);
    for (int turn = 0; turn < steps.count(); ++turn) steps.rows(earlier, turn).copy_from(steps.before(hs, h0, turn));
    gx[state_weights_at] = detail::matmul(gstate, earlier, {.transpose_a = true});
  }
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
