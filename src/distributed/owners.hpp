#pragma once

#include <catena/optimizers/optimizer.hpp>
#include <unordered_map>

#include "distributed/job.hpp"

namespace catena::distributed {

/// Says which rank keeps the optimizer state of each parameter. A parameter never changes its owner, so no state has to
/// move when the model grows or a part of it is frozen.
class Owners {
 public:
  explicit Owners(Job& job) : job_(job), bytes_(static_cast<std::size_t>(job.size())) {}

  /// Gives each parameter that has no owner yet, the largest first, to the rank that has the least. All ranks must pass
  /// the same parameters in the same order.
  void assign(const std::vector<Parameter>& params);
  /// A parameter that was never assigned has had no step, and counts as rank 0's.
  int of(const Parameter& param) const;

  ///@{
  /// The collective calls of `GradientExchange` that have these names.
  void share_values(const std::vector<Parameter>& params) const;
  void gather_rules(Optimizer& optimizer) const;
  ///@}

 private:
  struct Owned {
    Parameter param;  // it keeps the key's address from being used again
    int rank;
  };

  Job& job_;
  std::unordered_map<const detail::VariableBody*, Owned> owned_;
  std::vector<std::int64_t> bytes_;  // of each rank's parameters
};

}  // namespace catena::distributed
