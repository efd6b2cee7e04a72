#pragma once

#include <cstddef>
#include <vector>

#include "formula/formula.hpp"

namespace catena::detail {

/// A tape, prepared for an interpreter that runs one compiled formula at a time on blocks of elements. Steps are merged
/// into those of compound_steps.inc where possible, and intermediate values share a few slots of memory.
///
/// The values are numbered: first the outputs, then the inputs, the constants, and last the intermediate values.
struct Schedule {
  struct Instruction {
    Formula formula;
    /// The value that it computes, and then its arguments.
    std::vector<std::size_t> operands;
    /// The slot for the result, unless that is an output.
    std::size_t slot = 0;
  };

  std::size_t outputs;
  std::size_t inputs;
  std::vector<double> constants = {};
  std::vector<Instruction> instructions = {};
  std::size_t values = 0;
  std::size_t slots = 0;
};

/// Makes the schedule of `tape`, unless it has one, from another tape with the same results. The steps of that one may
/// be any built-in formulas.
const Schedule& schedule_as(const Tape& tape, const Tape& steps);

}  // namespace catena::detail
