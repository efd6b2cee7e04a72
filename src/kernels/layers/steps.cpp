#include "kernels/layers/steps.hpp"

#include "kernels/elementwise.hpp"
#include "kernels/launch.hpp"
#include "kernels/matmul.hpp"

namespace catena::detail {
namespace {

void run_instruction(const StepInstruction& instruction, std::int64_t start, std::int64_t size) {
  SmallVector<Array, max_operands> rows;
  for (const std::vector<StepOperand>* operands : {&instruction.outputs, &instruction.inputs}) {
    for (const auto& [matrix, is_state] : *operands)
      rows.push_back(matrix.slice(0, is_state ? Slice{0, size} : Slice{start, start + size}));
  }
  if (!instruction.formula) {
    matmul_into(rows[0], rows[1], instruction.weights, instruction.options);
    return;
  }
  SmallVector<const Array*, max_operands> outputs;
  SmallVector<Operand, max_operands> inputs;
  for (const Array& matrix : rows)
    outputs.size() < std::ssize(instruction.outputs) ? outputs.push_back(&matrix) : inputs.push_back(matrix);
  map_unchecked(*instruction.formula, outputs, inputs);
}

}  // namespace

void KernelCall::add(const StepLoop& loop) {
  for (const StepInstruction& instruction : loop.instructions) {
    for (const StepOperand& input : instruction.inputs) add(input.matrix);
    if (instruction.formula) continue;
    add(Written{instruction.outputs[0].matrix, instruction.options.accumulate});
    add(instruction.weights);
    add(instruction.options);
  }
  scalars.emplace_back(&loop);
}

void run_steps(const StepLoop& loop) {
  const Device& device = loop.instructions.front().outputs.front().matrix.device();
  if (!launch<&StepKernels::run_steps>("run_steps", device, loop).empty()) return;
  for (int step = 0; step < loop.sizes.size(); ++step) {
    for (const StepInstruction& instruction : loop.instructions)
      run_instruction(instruction, loop.starts[step], loop.sizes[step]);
  }
}

}  // namespace catena::detail
