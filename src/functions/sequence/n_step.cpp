// The multi-layer recurrent functions. Each layer and direction multiplies the inputs of all steps by its weights at
// once, so only the state is multiplied step by step.
#include <catena/functions/activation.hpp>
#include <catena/functions/indexing.hpp>
#include <catena/functions/matmul.hpp>
#include <catena/functions/noise.hpp>

#include "functions/sequence/recurrent.hpp"
#include "functions/sequence/steps.hpp"
#include "functions/shape/parts.hpp"

namespace catena::functions {
namespace {

Variable gru_cell(const Variable& h, const Variable& from_input, const Variable& from_state) {
  const std::int64_t size = h.shape()[1];
  const std::vector<Variable> x = split_axis(from_input, {2 * size}, 1);
  const std::vector<Variable> s = split_axis(from_state, {2 * size}, 1);
  const std::vector<Variable> gates = split_axis(sigmoid(x[0] + s[0]), 2, 1);
  const Variable candidate = tanh(x[1] + gates[0] * s[1]);
  return candidate + gates[1] * (h - candidate);
}

// Runs one layer in one direction, starting from the states h0 and c0. `index` picks its weights.
StackResult sweep(const RecurrentStack& stack, std::size_t index, const Variable& h0, const Variable& c0,
                  const Variable& steps, const Ints& batch_sizes) {
  const auto half = [&](const std::vector<Variable>& all, std::size_t which) {
    return concat(std::span(all).subspan(which * all.size() / 2, all.size() / 2), 0);
  };
  SweepLayer layer{steps, half(stack.ws[index], 0), half(stack.bs[index], 0), half(stack.ws[index], 1), h0,
                   c0,    half(stack.bs[index], 1)};
  if (stack.cell != Cell::gru) layer.bias += std::exchange(layer.state_bias, {});
  for (Variable* x :
       {&layer.steps, &layer.input_weights, &layer.bias, &layer.state_weights, &layer.h0, &layer.c0, &layer.state_bias})
    *x = narrowed(*x);
  const SweepOrder order{batch_sizes, index % static_cast<std::size_t>(stack.directions) == 1};
  return fused_sweep(stack.cell, layer, order);
}

std::int64_t state_size(const RecurrentStack& stack) { return stack.ws[0][0].shape()[0]; }

NStepLstmResult run_over_steps(const RecurrentStack& stack, const Variable& hx, const Variable& cx, VariableSpan xs) {
  const Ints batch_sizes = falling_lengths_of(stack.name, xs);
  const Variable steps = concat(xs, 0);
  check_stack(stack, hx, cx, steps, batch_sizes[0]);
  const StackResult result = run_stack(stack, hx, cx, steps, batch_sizes, batch_sizes[0]);
  return {result.hy, result.cy, split("split_axis", result.ys, batch_sizes, 0)};
}

NStepResult without_cell(NStepLstmResult result) { return {std::get<0>(result), std::move(std::get<2>(result))}; }

Cell cell_for(RnnActivation activation) { return activation == RnnActivation::tanh ? Cell::tanh : Cell::relu; }

}  // namespace

StackResult sweep_by_steps(Cell cell, const SweepLayer& layer, const SweepOrder& order) {
  std::vector<Variable> ys =
      split("split_axis", linear(layer.steps, layer.input_weights, layer.bias), order.batch_sizes, 0);
  if (ys.empty()) return {layer.h0, layer.c0, zeros_as(layer.steps, {0, layer.h0.shape()[1]})};
  RunningRows h(layer.h0);
  RunningRows c(layer.c0);
  for (std::size_t turn = 0; turn < ys.size(); ++turn) {
    Variable& y = ys[order.runs_back ? ys.size() - 1 - turn : turn];  // the input's share, and then the output
    const Variable& before = h.first(y.shape()[0]);
    const Variable from_state = linear(before, layer.state_weights, layer.state_bias);
    if (cell == Cell::lstm) {
      Variable memory;
      std::tie(memory, y) = lstm_cell(c.first(y.shape()[0]), y + from_state, GateLayout::blocks);
      c.update(memory);
    } else if (cell == Cell::gru) {
      y = gru_cell(before, y, from_state);
    } else {
      y = cell == Cell::tanh ? tanh(y + from_state) : relu(y + from_state);
    }
    h.update(y);
  }
  return {h.all(), c.all(), concat(ys, 0)};
}

void check_stack(const RecurrentStack& stack, const Variable& hx, const Variable& cx, const Variable& x,
                 std::int64_t batch) {
  const char* name = stack.name;
  check_floats(name, {{"xs", x}, {"hx", hx}, {"cx", cx}});
  if (x.ndim() != 2) fail<ShapeError>("{}: the rows of xs have shape {} but must be vectors", name, sizes_from(x, 1));
  check_positive(name, "n_layers", stack.n_layers);
  check_dropout_ratio(name, stack.dropout_ratio);
  const auto directions = static_cast<std::size_t>(stack.directions);
  const std::size_t lists = static_cast<std::size_t>(stack.n_layers) * directions;
  const auto gates = static_cast<std::size_t>(gate_count(stack.cell));
  for (const NStepWeights* given : {&stack.ws, &stack.bs}) {
    if (given->size() != lists ||
        std::ranges::any_of(*given, [&](const auto& list) { return list.size() != 2 * gates; })) {
      fail<ValueError>("{}: ws and bs must each hold {} lists of {} variables", name, lists, 2 * gates);
    }
  }
  check_ndim(name, "ws[0][0]", stack.ws[0][0].array(), 2);
  const std::int64_t size = state_size(stack);
  if (stack.ws[0][0].shape()[1] != x.shape()[1]) {
    fail<ShapeError>("{}: the rows of xs have size {} but the first weight has shape {}; they must have size {}", name,
                     x.shape()[1], stack.ws[0][0].shape(), stack.ws[0][0].shape()[1]);
  }
  for (std::size_t i = 0; i < lists; ++i) {
    const std::int64_t inputs = i < directions ? x.shape()[1] : size * stack.directions;
    for (std::size_t k = 0; k < 2 * gates; ++k) {
      check_floats(name, {{"xs", x}, {"a weight", stack.ws[i][k]}, {"a bias", stack.bs[i][k]}});
      check_shape(name, format("ws[{}][{}]", i, k), stack.ws[i][k].array(), {size, k < gates ? inputs : size});
      check_shape(name, format("bs[{}][{}]", i, k), stack.bs[i][k].array(), {size});
    }
  }
  if (handle_of(hx)) check_shape(name, "hx", hx.array(), {lists, batch, size});
  if (handle_of(cx)) check_shape(name, "cx", cx.array(), {lists, batch, size});
}

StackResult run_stack(const RecurrentStack& stack, const Variable& hx, const Variable& cx, const Variable& steps,
                      const Ints& batch_sizes, std::int64_t batch) {
  const bool has_cell = stack.cell == Cell::lstm;
  const auto first_state = [&](const Variable& given, std::size_t index) -> Variable {
    return given.defined() ? given[index] : zeros_as(steps, {batch, state_size(stack)});
  };
  Variables hy;
  Variables cy;
  Variable x = steps;
  for (int layer = 0; layer < stack.n_layers; ++layer) {
    if (layer > 0) x = dropout(x, stack.dropout_ratio);
    Variables outputs;
    while (outputs.size() < stack.directions) {
      const auto index = static_cast<std::size_t>(hy.size());
      const StackResult result =
          sweep(stack, index, first_state(hx, index), has_cell ? first_state(cx, index) : Variable(), x, batch_sizes);
      hy.push_back(result.hy);
      cy.push_back(result.cy);
      outputs.push_back(result.ys);
    }
    x = outputs.size() == 1 ? outputs[0] : concat(outputs, 1);
  }
  return {functions::stack(hy), has_cell ? functions::stack(cy) : Variable(), x};
}

NStepLstmResult n_step_lstm(int n_layers, double dropout_ratio, const Variable& hx, const Variable& cx,
                            const NStepWeights& ws, const NStepWeights& bs, VariableSpan xs) {
  return run_over_steps({"n_step_lstm", Cell::lstm, 1, n_layers, dropout_ratio, ws, bs}, hx, cx, xs);
}

NStepLstmResult n_step_bilstm(int n_layers, double dropout_ratio, const Variable& hx, const Variable& cx,
                              const NStepWeights& ws, const NStepWeights& bs, VariableSpan xs) {
  return run_over_steps({"n_step_bilstm", Cell::lstm, 2, n_layers, dropout_ratio, ws, bs}, hx, cx, xs);
}

NStepResult n_step_gru(int n_layers, double dropout_ratio, const Variable& hx, const NStepWeights& ws,
                       const NStepWeights& bs, VariableSpan xs) {
  return without_cell(run_over_steps({"n_step_gru", Cell::gru, 1, n_layers, dropout_ratio, ws, bs}, hx, {}, xs));
}

NStepResult n_step_bigru(int n_layers, double dropout_ratio, const Variable& hx, const NStepWeights& ws,
                         const NStepWeights& bs, VariableSpan xs) {
  return without_cell(run_over_steps({"n_step_bigru", Cell::gru, 2, n_layers, dropout_ratio, ws, bs}, hx, {}, xs));
}

NStepResult n_step_rnn(int n_layers, double dropout_ratio, const Variable& hx, const NStepWeights& ws,
                       const NStepWeights& bs, VariableSpan xs, RnnActivation activation) {
  return without_cell(
      run_over_steps({"n_step_rnn", cell_for(activation), 1, n_layers, dropout_ratio, ws, bs}, hx, {}, xs));
}

NStepResult n_step_birnn(int n_layers, double dropout_ratio, const Variable& hx, const NStepWeights& ws,
                         const NStepWeights& bs, VariableSpan xs, RnnActivation activation) {
  return without_cell(
      run_over_steps({"n_step_birnn", cell_for(activation), 2, n_layers, dropout_ratio, ws, bs}, hx, {}, xs));
}

}  // namespace catena::functions
