#pragma once

#include <catena/links/parameter.hpp>

namespace catena::detail {

/// Divides a gradient by its loss scale. A 16-bit parameter with such a gradient, or with a master copy, holds float32
/// arrays until the end of the scope: the quotient would underflow again, and hooks and rules need not know.
class PreciseStep {
 public:
  static bool may_be_needed(const Parameter& param) {
    return itemsize(param.dtype()) == 2 || (param.has_grad() && handle_of(param)->loss_scale != 1);
  }

  /// A master that exists is used and kept.
  PreciseStep(const Parameter& param, Array& master, bool makes_master);
  PreciseStep(const PreciseStep&) = delete;
  PreciseStep& operator=(const PreciseStep&) = delete;
  ~PreciseStep();

  /// Rounds the new values and the gradient into the parameter's own arrays.
  void finish();

 private:
  void exchange_arrays() noexcept;

  Parameter param_;
  // Those that the parameter does not hold at present.
  Array data_;
  Array grad_;
  double loss_scale_ = 1;
};

}  // namespace catena::detail
