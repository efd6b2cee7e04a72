#pragma once

#include <optional>
#include <vector>

#include "kernels/backend.hpp"

// The loop of a recurrent layer, as data. Each time step runs the same instructions on its rows of some matrices. A row
// belongs to one sequence, and no instruction mixes rows, so a device may take each sequence through all steps at once.
namespace catena::detail {

/// A matrix with contiguous rows. It holds the rows of all steps, or else a running state with one row for each
/// sequence, of which a step uses the first.
struct StepOperand {
  Array matrix;
  bool is_state = false;
};

/// An elementwise formula or, without one, the product `outputs[0] = inputs[0] weights` with its options.
struct StepInstruction {
  std::optional<Formula> formula;
  std::vector<StepOperand> outputs;
  std::vector<StepOperand> inputs;
  Array weights = {};
  MatmulOptions options = {};
};

struct StepLoop {
  /// For each step, in the order in which they run: its first row, and the number of its rows, which is not 0.
  Ints starts;
  Ints sizes;
  std::vector<StepInstruction> instructions = {};
};

/// The written matrices must be new ones, and no output may partly overlap an input.
void run_steps(const StepLoop& loop);

struct StepKernels {
  static const StepKernels* of(const Device& device);

  /// Runs the loop, and returns the matrices that it wrote.
  Arrays (*run_steps)(const StepLoop& loop);
};

}  // namespace catena::detail
