#pragma once

#include "backends/gpu/call.hpp"
#include "formula/tape.hpp"

namespace catena::gpu {

/// Each thread loads this many vectors before it stores any, which keeps a GPU's memory busy.
constexpr std::int64_t map_items(std::size_t arrays, int width) {
  if (width == 1) return 4;
  return arrays <= 3 ? 2 : 1;
}

/// How many axes one launch covers. OpenCL promises only 1,024 bytes for a kernel's arguments.
constexpr std::size_t map_rank(std::size_t arrays) {
  if (arrays <= 2) return 8;
  return arrays <= 8 ? 5 : 4;
}

/// In a map's variant, bit i says that input i is a scalar, and this one that the fault record follows the arrays.
inline constexpr std::uint32_t guarded_map = 1U << max_operands;

/// The call's arrays are the outputs, then the inputs that are no scalars. With sets, each is dense or has one element.
KernelText map_text(const Tape& tape, const Call& call);

}  // namespace catena::gpu
