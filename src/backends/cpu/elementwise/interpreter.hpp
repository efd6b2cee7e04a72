// The map kernel of a traced formula. It runs the SIMD kernel of each instruction in turn, on blocks that stay in the
// L1 cache.
#pragma once

#include <algorithm>

#include "backends/cpu/runtime/scratch.hpp"
#include "backends/cpu/simd/elementwise/map_kernels.hpp"
#include "base/compiler.hpp"
#include "formula/schedule.hpp"
#include "formula/tape.hpp"

namespace catena::cpu {

template <class T>
class Interpreter {
 public:
  Interpreter(const Schedule& schedule, const MapOperands<T>& operands, std::int64_t count)
      : schedule_(schedule),
        operands_(operands),
        count_(count),
        block_(block_size(schedule, count)),
        values_(static_cast<std::int64_t>(schedule.values)),
        memory_(static_cast<std::int64_t>(schedule.values) * width +
                static_cast<std::int64_t>(slots(schedule)) * block_) {
    std::size_t next = 0;
    for (; next < schedule.outputs + schedule.inputs; ++next)
      value(next) = {operands.data[next], operands.masks[next], operands.masks[next]};
    for (const double constant : schedule.constants) {
      std::fill_n(vector_for(next), width, static_cast<T>(constant));
      value(next) = {vector_for(next), 0, 0};
      ++next;
    }
    if (schedule.outputs > 1) find_endangered_inputs();
    for (const Schedule::Instruction& instruction : schedule.instructions) place_result(instruction);
  }

  void run() {
    for (std::int64_t start = 0; start < count_; start += block_) {
      const std::int64_t size = std::min(block_, count_ - start);
      for (const std::size_t input : endangered_) std::copy_n(operands_.data[input] + start, size, value(input).data);
      // Only the first and last instructions touch main memory, which would lie idle during the others. So each one
      // requests a share of the next block.
      const std::int64_t end = std::min(count_, start + 2 * block_);
      const std::int64_t share = round_up(divide_up(block_, std::ssize(schedule_.instructions)), width);
      for (std::int64_t next = start + block_; const Schedule::Instruction& instruction : schedule_.instructions) {
        if (next < end) prefetch(next, std::min(next + share, end));
        next += share;
        if (value(instruction.operands[0]).mask != 0) execute(instruction, start, size);
      }
    }
  }

 private:
  static constexpr std::int64_t width = widest_vector / std::int64_t{sizeof(T)};

  // Where a value is. Its block that begins at element `start` lies at `data + (start & moves)`.
  struct Value {
    T* data;
    std::int64_t mask;  // as in MapOperands
    std::int64_t moves;
  };

  // With several outputs, each input has a slot too, in case it is endangered.
  static std::size_t slots(const Schedule& schedule) {
    return schedule.slots + (schedule.outputs > 1 ? schedule.inputs : 0);
  }

  static std::int64_t block_size(const Schedule& schedule, std::int64_t count) {
    constexpr std::int64_t cached_vectors = 256;  // 16 KB, which leave room in L1 for the operands that pass through
    if (slots(schedule) == 0) return count;
    return std::min(count, std::clamp<std::int64_t>(cached_vectors / std::int64_t(schedule.slots + 1), 16, 48) * width);
  }

  Value& value(std::size_t number) { return values_.data()[number]; }
  T* vector_for(std::size_t number) { return memory_.data() + static_cast<std::int64_t>(number) * width; }
  T* slot(std::size_t index) { return vector_for(schedule_.values) + static_cast<std::int64_t>(index) * block_; }

  // An intermediate value that depends on no array is computed here, once and for a single vector.
  void place_result(const Schedule::Instruction& instruction) {
    const std::size_t result = instruction.operands[0];
    if (result < schedule_.outputs) return;
    const bool varies = std::any_of(instruction.operands.begin() + 1, instruction.operands.end(),
                                    [&](std::size_t argument) { return value(argument).mask != 0; });
    value(result) = varies ? Value{slot(instruction.slot), -1, 0} : Value{vector_for(result), 0, 0};
    if (!varies) execute(instruction, 0, width);
  }

  // One output may overwrite an input that a later instruction still needs. Each block of such an input is first copied
  // to a slot. A single output is written last.
  void find_endangered_inputs() {
    SmallVector<const T*, max_operands> written;
    for (const Schedule::Instruction& instruction : schedule_.instructions) {
      for (const std::size_t operand : std::span(instruction.operands).subspan(1)) {
        const std::size_t input = operand - schedule_.outputs;
        if (input >= schedule_.inputs || std::ranges::count(written, value(operand).data) == 0) continue;
        value(operand) = {slot(schedule_.slots + input), -1, 0};
        endangered_.push_back(operand);
      }
      if (instruction.operands[0] < schedule_.outputs) written.push_back(operands_.data[instruction.operands[0]]);
    }
  }

  void prefetch(std::int64_t first, std::int64_t last) const {
    for (std::size_t i = 0; i < schedule_.outputs + schedule_.inputs; ++i) {
      for (std::int64_t at = first; operands_.masks[i] != 0 && at < last; at += width)
        CATENA_PREFETCH(operands_.data[i] + at, 0, 2);
    }
  }

  void execute(const Schedule::Instruction& instruction, std::int64_t start, std::int64_t size) {
    MapOperands<T> call;
    for (std::size_t i = 0; const std::size_t operand : instruction.operands) {
      const Value& found = value(operand);
      call.data[i] = found.data + (start & found.moves);
      call.masks[i++] = found.mask;
    }
    kernels_[static_cast<std::size_t>(instruction.formula)](call, size);
  }

  const MapKernel<T>* kernels_ = map_kernels<T>();
  const Schedule& schedule_;
  const MapOperands<T>& operands_;
  std::int64_t count_;
  std::int64_t block_;
  SmallVector<std::size_t, max_operands> endangered_;
  Scratch<Value, 4096> values_;
  Scratch<T, 24 << 10> memory_;  // a vector for each value, and then the slots
};

template <class T>
void interpret(const Schedule& schedule, const MapOperands<T>& operands, std::int64_t count) {
  Interpreter<T>(schedule, operands, count).run();
}

}  // namespace catena::cpu
