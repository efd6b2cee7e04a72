#pragma once

#include <catena/functions/recurrent.hpp>

// What the recurrent functions and links share.
namespace catena::functions {

/// The order of `F::lstm`, or that of the NStep functions.
enum class GateLayout : std::uint8_t { interleaved, blocks };

/// An LSTM step on arguments that fit.
std::pair<Variable, Variable> lstm_cell(const Variable& c_prev, const Variable& gates, GateLayout layout);

using Cell = detail::RecurrentCell;

constexpr int gate_count(Cell cell) {
  if (cell == Cell::lstm) return 4;
  return cell == Cell::gru ? 3 : 1;
}

struct RecurrentStack {
  /// The operation, for messages.
  const char* name;
  Cell cell;
  int directions;
  int n_layers;
  double dropout_ratio;
  const NStepWeights& ws;
  const NStepWeights& bs;
};

struct StackResult {
  Variable hy;
  Variable cy;
  Variable ys;
};

/// `x` holds all rows of the steps, in any order, and `batch` counts the sequences.
void check_stack(const RecurrentStack& stack, const Variable& hx, const Variable& cx, const Variable& x,
                 std::int64_t batch);
/// Runs a checked stack over steps that are joined into one variable, as the outputs are.
StackResult run_stack(const RecurrentStack& stack, const Variable& hx, const Variable& cx, const Variable& steps,
                      const Ints& batch_sizes, std::int64_t batch);

}  // namespace catena::functions
