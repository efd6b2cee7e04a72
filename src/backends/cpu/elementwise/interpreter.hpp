#pragma once

#include <algorithm>

#include "backends/cpu/runtime/scratch.hpp"
#include "backends/cpu/simd/elementwise/map_kernels.hpp"
#include "formula/tape.hpp"

namespace catena::cpu {

/// The map kernel of a user's formula. It runs the SIMD kernel of each step in turn, on blocks that stay in the cache.
template <class T>
void interpret(const Tape& tape, const MapOperands<T>& operands, std::int64_t count) {
  constexpr std::int64_t width = widest_vector / std::int64_t{sizeof(T)};
  constexpr std::int64_t cached_vectors = 384;  // 24 KB for all intermediate values, which fit in L1
  const std::size_t outputs = tape.results.size();
  // A slot holds one block of values. There is one for each step, and a spare one for each output.
  const auto slots = static_cast<std::int64_t>(tape.steps.size() + outputs);
  const std::int64_t block = std::min(count, std::max<std::int64_t>(cached_vectors / slots, 8) * width);
  Scratch<T> memory(slots * block);
  const auto slot = [&](std::size_t index) { return memory.data() + static_cast<std::int64_t>(index) * block; };

  // Returns the pointer and the mask of a value of the tape, as MapOperands wants them.
  const auto locate = [&](std::size_t value, std::int64_t start) -> std::pair<T*, std::int64_t> {
    if (value >= tape.inputs) return {slot(value - tape.inputs), tape.steps[value - tape.inputs].primitive ? -1 : 0};
    const std::int64_t mask = operands.masks[outputs + value];
    return {operands.data[outputs + value] + (start & mask), mask};
  };
  for (std::size_t i = 0; i < tape.steps.size(); ++i) {
    if (!tape.steps[i].primitive) std::fill_n(slot(i), width, static_cast<T>(tape.steps[i].constant));
  }

  for (std::int64_t start = 0; start < count; start += block) {
    const std::int64_t size = std::min(block, count - start);
    MapOperands<T> call;
    for (std::size_t i = 0; i < tape.steps.size(); ++i) {
      const Tape::Step& step = tape.steps[i];
      if (!step.primitive) continue;
      call.data[0] = slot(i);
      for (std::size_t k = 0; k < step.arguments.size(); ++k) {
        std::tie(call.data[k + 1], call.masks[k + 1]) = locate(step.arguments[k], start);
      }
      map_kernel<T> (*step.primitive)(call, size);
    }
    // A result may be an unchanged input, and another output may overwrite that input. Such results, and constants, are
    // therefore copied to their spare slots before any output is written.
    std::array<const T*, max_operands> results;
    for (std::size_t k = 0; k < outputs; ++k) {
      const auto [data, mask] = locate(tape.results[k], start);
      T* const spare = slot(tape.steps.size() + k);
      const bool is_computed = tape.results[k] >= tape.inputs && mask != 0;
      for (std::int64_t i = 0; !is_computed && i < size; ++i) spare[i] = data[i & mask];
      results[k] = is_computed ? data : spare;
    }
    for (std::size_t k = 0; k < outputs; ++k) std::copy_n(results[k], size, operands.data[k] + start);
  }
}

}  // namespace catena::cpu
