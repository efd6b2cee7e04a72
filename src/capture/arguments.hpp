// A kernel's arguments, from the recorded call to a Step, and from there to a call in a replay.
#pragma once

#include "capture/trace.hpp"

namespace catena::detail::capture {

/// Copies the arguments of a call into the step, with a view for each array. It returns the step's Draw, or null.
const Draw* hold_arguments(const KernelCall& call, const std::function<View(const Array&)>& view_of, Step& step);

/// The arguments of a step, in the form that `Step::rerun` takes.
class BoundArguments {
 public:
  /// `arrays` has one for each use, and must stay where it is.
  BoundArguments(const Step& step, std::span<const Array> arrays);

  const void* const* pointers() const noexcept { return pointers_.data(); }

  /// The Draw among them, or null.
  Draw* draw = nullptr;
  ///@{
  /// The operands of an elementwise call.
  std::vector<const Array*> outputs;
  std::vector<Operand> inputs;
  ///@}

 private:
  template <class T>
  T& own(T value);

  std::vector<const void*> pointers_;
  std::vector<std::shared_ptr<void>> owned_;
};

}  // namespace catena::detail::capture
