#pragma once

#include <catena/functions/recurrent.hpp>

// What the recurrent functions and links share.
namespace catena::functions {

/// How the four gates lie along axis 1: interleaved, as in `F::lstm`, or in one block each, as in the NStep functions.
enum class GateLayout : std::uint8_t { interleaved, blocks };

/// One LSTM step, which returns the new c and h. The caller has checked the arguments.
std::pair<Variable, Variable> lstm_cell(const Variable& c_prev, const Variable& gates, GateLayout layout);

using Cell = detail::RecurrentCell;

constexpr int gate_count(Cell cell) {
  if (cell == Cell::lstm) return 4;
  return cell == Cell::gru ? 3 : 1;
}

/// The settings and weights of a multi-layer RNN.
struct RecurrentStack {
  /// The name of the operation, for error messages.
  const char* name;
  Cell cell;
  int directions;
  int n_layers;
  double dropout_ratio;
  const NStepWeights& ws;
  const NStepWeights& bs;
};

/// The last states h and c, and the outputs of all steps joined along axis 0.
struct StackResult {
  Variable hy;
  Variable cy;
  Variable ys;
};

/// The inputs of a sweep, which runs one layer over all steps in one direction. The weights of its gates are
/// concatenated.
struct SweepLayer {
  Variable steps;
  Variable input_weights;
  Variable bias;
  Variable state_weights;
  Variable h0;
  Variable c0;
  /// Only a GRU has this second bias, because its reset gate acts on it. Other cells add it to `bias`.
  Variable state_bias = {};
};

/// The number of rows in each step, and whether the sweep runs from the last step to the first.
struct SweepOrder {
  Ints batch_sizes;
  bool runs_back;
};

/// Runs a sweep as a few differentiable operations for each step.
StackResult sweep_by_steps(Cell cell, const SweepLayer& layer, const SweepOrder& order);
/// The same as one fused operation, where that is possible.
StackResult fused_sweep(Cell cell, const SweepLayer& layer, const SweepOrder& order);

/// Checks the arguments of a stack. `x` holds the rows of all steps, in any order, and `batch` is the number of
/// sequences.
void check_stack(const RecurrentStack& stack, const Variable& hx, const Variable& cx, const Variable& x,
                 std::int64_t batch);
/// Runs a checked stack. `steps` holds all steps joined along axis 0, and the outputs are joined in the same way.
StackResult run_stack(const RecurrentStack& stack, const Variable& hx, const Variable& cx, const Variable& steps,
                      const Ints& batch_sizes, std::int64_t batch);

}  // namespace catena::functions
