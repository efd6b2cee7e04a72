#pragma once

#include <catena/optimizers/optimizer.hpp>

#include "base/immovable.hpp"
#include "interfaces/team.hpp"

namespace catena::detail {

/// Combines the gradients of an optimizer's link across all ranks. `catena::distributed` implements it.
class GradientExchange : Immovable {
 public:
  virtual ~GradientExchange() = default;

  virtual Team& team() const noexcept = 0;
  /// Runs the last backward pass before a step, and may send gradients as they become complete.
  virtual void backward(Link& model, const Variable& loss, const BackwardOptions& options) = 0;
  /// Completes the exchange. It is called before every step, whether or not `backward` was called.
  virtual void finish(Link& model) = 0;

  /// Whether each parameter has one process, its owner, that keeps its rule's state and takes its steps.
  virtual bool shards_state() const noexcept = 0;
  /// Whether this process takes the steps of a trainable parameter. Without sharding, each takes all.
  virtual bool owns(const Parameter& param) const = 0;
  /// With sharding, gives all processes the values that the owners have computed for the parameters.
  virtual void share_values(const std::vector<Parameter>& params) = 0;
  /// With sharding, gives the leader the state of each rule.
  virtual void gather_rules(Optimizer& optimizer) = 0;
};

/// Gives the rest of the library access to the private parts of an Optimizer.
struct Optimizers {
  /// Null unless the optimizer is distributed.
  static std::unique_ptr<GradientExchange>& exchange(const Optimizer& optimizer) noexcept;
  static Team* team(const Optimizer& optimizer) noexcept {
    return exchange(optimizer) ? &exchange(optimizer)->team() : nullptr;
  }
  /// A collective call that completes the leader's state, if that is sharded.
  static void gather_state(Optimizer& optimizer);
  /// Runs the last backward pass before a step, with the optimizer's loss scale. The step must follow at once.
  static void last_backward(const Optimizer& optimizer, const Variable& loss);
};

}  // namespace catena::detail
