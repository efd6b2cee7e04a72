// The loop of a recurrent layer whose weights fit in a core's cache. Its steps are too short to divide among threads,
// so each thread takes some of the sequences through all steps, and never waits for another.
#include "kernels/layers/steps.hpp"

#include <catena/core/threads.hpp>
#include <deque>
#include <ranges>

#include "backends/cpu/gemm/packed_matrix.hpp"
#include "backends/cpu/runtime/wide_rows.hpp"
#include "backends/cpu/simd/elementwise/map_kernels.hpp"
#include "platform/float_mode.hpp"

namespace catena::cpu {
namespace {

template <class T>
class StepRunner {
 public:
  explicit StepRunner(const StepLoop& loop) : loop_(loop) {
    for (const StepInstruction& instruction : loop.instructions) {
      if (instruction.formula) continue;
      weights_.emplace_back(Matrix<T>::of(instruction.weights.astype(dtype_of<T>), instruction.options.transpose_b));
      const Array* const bias = instruction.options.bias;
      biases_.push_back(bias != nullptr ? bias->astype(dtype_of<T>) : Array());
    }
  }

  // Runs all steps for the sequences [first, last).
  void run(std::int64_t first, std::int64_t last) {
    for (int step = 0; step < loop_.sizes.size(); ++step) {
      const std::int64_t rows = std::min(last, loop_.sizes[step]) - first;
      if (rows <= 0) continue;
      const auto rows_of = [&](const StepOperand& operand) {
        const std::int64_t row_step = operand.matrix.strides()[0];
        return WideRows<T>(operand.matrix, (first + (operand.is_state ? 0 : loop_.starts[step])) * row_step,
                           {rows, operand.matrix.shape()[1], row_step});
      };
      for (std::size_t product = 0; const StepInstruction& instruction : loop_.instructions)
        instruction.formula ? apply(instruction, rows, rows_of) : multiply(instruction, product++, rows_of);
    }
  }

 private:
  // An operand of an instruction, constructed in place.
  struct Slot {
    Slot(const auto& rows_of, const StepOperand& operand) : rows(rows_of(operand)) {}
    WideRows<T> rows;
  };

  void multiply(const StepInstruction& instruction, std::size_t product, const auto& rows_of) {
    WideRows<T> a = rows_of(instruction.inputs[0]);
    WideRows<T> c = rows_of(instruction.outputs[0]);
    if (instruction.options.accumulate) c.load();
    const Array& bias = biases_[product];
    multiply_packed<T>({{a.rows().rows, a.rows().width, a.rows().step, 1}, a.load()}, weights_[product], c.rows().width,
                       {c.data(), c.rows().step}, instruction.options.accumulate,
                       bias.defined() ? host_pointer<const T>(bias) : nullptr);
    c.store();
  }

  static void apply(const StepInstruction& instruction, std::int64_t rows, const auto& rows_of) {
    MapOperands<T> operands;
    std::int64_t row_steps[max_operands];
    std::optional<Slot> held[max_operands];
    std::size_t slots = 0;
    for (const std::vector<StepOperand>* list : {&instruction.outputs, &instruction.inputs}) {
      for (const StepOperand& operand : *list) {
        WideRows<T>& found = held[slots].emplace(rows_of, operand).rows;
        if (list == &instruction.inputs) found.load();
        std::tie(operands.data[slots], operands.masks[slots], row_steps[slots]) =
            std::tuple(found.data(), -1, found.rows().step);
        ++slots;
      }
    }
    const std::int64_t columns = instruction.outputs[0].matrix.shape()[1];
    const bool is_flat =
        std::all_of(row_steps, row_steps + slots, [&](std::int64_t row_step) { return row_step == columns; });
    for (std::int64_t row = 0; row < (is_flat ? 1 : rows); ++row) {
      run_formula(*instruction.formula, operands, instruction.outputs.size(), slots,
                  is_flat ? rows * columns : columns);
      for (std::size_t slot = 0; slot < slots; ++slot) operands.data[slot] += row_steps[slot];
    }
    for (std::size_t slot = 0; slot < instruction.outputs.size(); ++slot) held[slot]->rows.store();
  }

  const StepLoop& loop_;
  // These have an entry for each product.
  std::deque<PackedMatrix<T>> weights_;
  std::vector<Array> biases_;
};

Arrays run_by_sequence(const StepLoop& loop) {
  const std::int64_t sequences = std::ranges::max(loop.sizes);
  // The weights must fit in an L2 cache. A single sequence keeps only one core busy, so it gives way sooner.
  const std::int64_t max_weight_bytes = sequences > 1 ? 1 << 20 : 1 << 19;
  constexpr int fewest_steps = 4;  // to repay packing the weights
  std::int64_t weights = 0;
  Arrays written;
  for (const StepInstruction& instruction : loop.instructions) {
    if (!instruction.formula) weights += instruction.weights.size();
    if (!instruction.formula && !instruction.weights.is_contiguous()) return {};
    for (const StepOperand& output : instruction.outputs) written.push_back(output.matrix);
  }
  const Dtype dtype = accumulator_dtype(written[0].dtype());
  if (weights == 0 || weights * itemsize(dtype) > max_weight_bytes || loop.sizes.size() < fewest_steps) return {};

  // The sequences are sorted by length, so the tasks get equal numbers of rows and not of sequences. A row's bits do
  // not depend on its task.
  const auto rows_before = [&](std::int64_t sequence) {
    std::int64_t rows = 0;
    for (const std::int64_t size : loop.sizes) rows += std::min(size, sequence);
    return rows;
  };
  const std::int64_t total = rows_before(sequences);
  const std::int64_t tasks = std::min<std::int64_t>(get_num_threads(), sequences);
  const auto start_of = [&](std::int64_t task) {
    return *std::ranges::partition_point(std::views::iota(std::int64_t{0}, sequences + 1), [&](std::int64_t sequence) {
      return rows_before(sequence) * tasks < total * task;
    });
  };
  const FloatMode mode(FloatMode::flushing_denormals());
  with_real_type(dtype, [&]<class T>(T /*type*/) {
    StepRunner<T> runner(loop);
    parallel_for(tasks, total / tasks * (weights / multiply_adds_per_operation + 256),
                 [&](std::int64_t first, std::int64_t last) { runner.run(start_of(first), start_of(last)); });
  });
  return written;
}

}  // namespace
}  // namespace catena::cpu

const catena::detail::StepKernels* catena::detail::StepKernels::of(const Device& device) {
  static constexpr StepKernels kernels{cpu::run_by_sequence};
  return device.is_host() ? &kernels : nullptr;
}
