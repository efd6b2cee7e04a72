// Turns a tape into a Schedule, by instruction selection and then by allocating slots.
#include "formula/schedule.hpp"

#include <algorithm>
#include <bit>
#include <memory>

#include "formula/tape.hpp"

namespace catena::detail {
namespace {

constexpr Formula compound_steps[] = {
#define CATENA_FORMULA(name, ...) Formula::name,
#include "formula/compound_steps.inc"
#undef CATENA_FORMULA
};

constexpr std::size_t no_value = SIZE_MAX;

const Tape::Step* step_of(const Tape& tape, std::size_t value) {
  return value < tape.inputs ? nullptr : &tape.steps[value - tape.inputs];
}

bool is_constant(const Tape& tape, std::size_t value, double wanted) {
  const Tape::Step* const step = step_of(tape, value);
  return step != nullptr && !step->primitive &&
         std::bit_cast<std::uint64_t>(step->constant) == std::bit_cast<std::uint64_t>(wanted);
}

// Whether a step takes too long to be computed twice, and is needed twice.
bool must_stand_alone(const Tape& tape, std::size_t value) {
  if (cost_of(*step_of(tape, value)->primitive) == 1) return false;
  auto uses = std::ranges::count(tape.results, value);
  for (const Tape::Step& step : tape.steps) uses += std::ranges::count(step.arguments, value);
  return uses > 1;
}

// Whether `value` of `tape` is computed as `form` of `pattern` is. `bound` gets the value for each of the pattern's
// inputs. Equal subexpressions are one value in a tape, so comparing their numbers is enough.
[[gnu::cold]] bool matches(const Tape& pattern, std::size_t form, const Tape& tape, std::size_t value,
                           std::vector<std::size_t>& bound) {
  const Tape::Step* const wanted = step_of(pattern, form);
  if (wanted == nullptr) {
    if (bound[form] == no_value) bound[form] = value;
    return bound[form] == value;
  }
  if (!wanted->primitive) return is_constant(tape, value, wanted->constant);
  const Tape::Step* const step = step_of(tape, value);
  // A comparison is already 1 or 0, so `where(a < b, 1, 0)` is the same as `a < b`.
  if (step != nullptr && step->primitive == Formula::less && wanted->primitive == Formula::select &&
      is_constant(pattern, wanted->arguments[1], 1) && is_constant(pattern, wanted->arguments[2], 0)) {
    return matches(pattern, wanted->arguments[0], tape, value, bound);
  }
  return step != nullptr && step->primitive == wanted->primitive &&
         (form == pattern.results[0] || !must_stand_alone(tape, value)) &&
         std::ranges::equal(wanted->arguments, step->arguments,
                            [&](std::size_t a, std::size_t b) { return matches(pattern, a, tape, b, bound); });
}

// Returns the instruction for a computed value. Its operands are numbered as in the tape.
[[gnu::cold]] Schedule::Instruction select_instruction(const Tape& tape, std::size_t value) {
  Schedule::Instruction chosen{*step_of(tape, value)->primitive, step_of(tape, value)->arguments};
  for (const Formula compound : compound_steps) {
    const Tape& pattern = AnyFormula(compound).tape();
    std::vector<std::size_t> bound(pattern.inputs, no_value);
    if (!matches(pattern, pattern.results[0], tape, value, bound)) continue;
    chosen = {compound, bound};
    break;
  }
  chosen.operands.insert(chosen.operands.begin(), value);
  return chosen;
}

// Goes from the results to the inputs, so that a step inside a compound one is dropped unless another step needs it.
[[gnu::cold]] void select_instructions(const Tape& tape, Schedule& schedule) {
  std::vector<bool> is_needed(tape.inputs + tape.steps.size());
  for (const std::size_t result : tape.results) is_needed[result] = true;
  for (std::size_t value = is_needed.size(); value-- > tape.inputs;) {
    if (!is_needed[value] || !step_of(tape, value)->primitive) continue;
    schedule.instructions.push_back(select_instruction(tape, value));
    for (const std::size_t operand : schedule.instructions.back().operands) is_needed[operand] = true;
  }
  std::ranges::reverse(schedule.instructions);
}

// Changes the operands from the tape's numbers to the schedule's. A result that no instruction can write to its output,
// since it is an input, a constant or another output too, gets an instruction that copies it.
[[gnu::cold]] void number_values(const Tape& tape, Schedule& schedule) {
  std::vector<std::size_t> numbers(tape.inputs + tape.steps.size(), no_value);
  schedule.values = schedule.outputs;
  for (std::size_t value = 0; value < numbers.size(); ++value) {
    const Tape::Step* const step = step_of(tape, value);
    if (step == nullptr || !step->primitive) numbers[value] = schedule.values++;
    if (step != nullptr && !step->primitive) schedule.constants.push_back(step->constant);
  }
  std::vector<Schedule::Instruction> copies;
  for (std::size_t output = 0; const std::size_t result : tape.results) {
    if (numbers[result] == no_value) {
      numbers[result] = output++;
    } else {
      copies.push_back({Formula::identity, {output++, numbers[result]}});
    }
  }
  for (Schedule::Instruction& instruction : schedule.instructions) {
    if (numbers[instruction.operands[0]] == no_value) numbers[instruction.operands[0]] = schedule.values++;
    for (std::size_t& operand : instruction.operands) operand = numbers[operand];
  }
  schedule.instructions.insert(schedule.instructions.end(), copies.begin(), copies.end());
}

// A slot is free again from the last instruction that reads its value, which may already write to it.
[[gnu::cold]] void allocate_slots(Schedule& schedule) {
  std::vector<std::size_t> last_use(schedule.values);
  for (std::size_t i = 0; i < schedule.instructions.size(); ++i) {
    for (const std::size_t operand : schedule.instructions[i].operands) last_use[operand] = i;
  }
  std::vector<std::size_t> free_from;
  for (std::size_t i = 0; i < schedule.instructions.size(); ++i) {
    Schedule::Instruction& instruction = schedule.instructions[i];
    if (instruction.operands[0] < schedule.outputs) continue;
    while (instruction.slot < free_from.size() && free_from[instruction.slot] > i) ++instruction.slot;
    free_from.resize(std::max(free_from.size(), instruction.slot + 1));
    free_from[instruction.slot] = last_use[instruction.operands[0]];
  }
  schedule.slots = free_from.size();
}

}  // namespace

const Schedule& schedule_as(const Tape& tape, const Tape& steps) {
  auto fresh = std::make_unique<Schedule>(Schedule{steps.results.size(), steps.inputs});
  select_instructions(steps, *fresh);
  number_values(steps, *fresh);
  allocate_slots(*fresh);
  const Schedule* known = nullptr;
  return tape.scheduled.compare_exchange_strong(known, fresh.get()) ? *fresh.release() : *known;
}

const Schedule& Tape::schedule() const {
  const Schedule* const known = scheduled;
  return known != nullptr ? *known : schedule_as(*this, *this);
}

}  // namespace catena::detail
