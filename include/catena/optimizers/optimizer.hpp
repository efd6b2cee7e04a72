#pragma once

#include <catena/links/link.hpp>
#include <catena/optimizers/update_rule.hpp>
#include <functional>
#include <memory>
#include <vector>

namespace catena {

namespace detail {
struct Optimizers;
}

/// For `Optimizer::loss_scaling`.
struct LossScalingOptions {
  /// Of a dynamic scale: in how many steps it doubles, once it has overflowed.
  std::int64_t interval = 1000;
  /// A fixed scale instead.
  std::optional<double> scale = {};
};

/// Gives each parameter of a link an UpdateRule, also those that appear later. It is a handle: copies are the same
/// optimizer. The link may be moved, in memory or between devices, at any time.
class Optimizer {
 public:
  /// Makes the rule for one more parameter.
  using RuleFactory = std::function<std::unique_ptr<UpdateRule>()>;

  Optimizer(Link& target, Hyperparameters hyperparameters, RuleFactory make_rule);
  // There is no move, which would leave an empty handle behind.
  Optimizer(const Optimizer&) = default;
  Optimizer& operator=(const Optimizer&) = default;
  ~Optimizer() = default;

  /// Takes a step with the present gradients. One that is missing counts as zero.
  void update();
  /// Computes the loss, clears the gradients, runs backward, takes a step and returns the loss.
  Variable update(const std::function<Variable()>& lossfun);

  /// Keeps a float32 copy of each 16-bit parameter and updates that, so that small steps add up. During a step, hooks
  /// and rules see the parameter and its gradient in float32.
  void use_fp32_update(bool use = true);
  /// Scales the loss, so that small gradients survive in float16. A dynamic scale starts at 1 and doubles at each step
  /// until a gradient overflows. Then the step is skipped, hooks included, and the scale halves. It stays within
  /// [1, 65504].
  void loss_scaling(const LossScalingOptions& options = {});
  /// For a loop of your own: `loss.backward({.loss_scale = optimizer.loss_scale()})`. A step divides by the scale
  /// before any hook.
  double loss_scale() const noexcept;

  /// The link. Throws if it was destroyed.
  Link& target() const;
  /// The parameters that a step changes: those that are initialized and not frozen.
  std::vector<Parameter> params() const;
  /// The number of steps so far.
  std::int64_t t() const noexcept;
  /// How often `new_epoch` was called.
  std::int64_t epoch() const noexcept;
  /// An updater calls it after each pass.
  void new_epoch() noexcept;

  ///@{
  /// Hyperparameters, such as "lr", hold for all rules that have none of their own.
  bool has_hyperparam(std::string_view name) const noexcept;
  double hyperparam(std::string_view name) const;
  void set_hyperparam(std::string_view name, double value);
  ///@}

  /// How that parameter is updated.
  UpdateRule& rule(const Parameter& param);
  /// Updates one parameter in another way.
  UpdateRule& set_rule(const Parameter& param, std::unique_ptr<UpdateRule> rule);

  /// Hooks run in the order in which they were added. Their names must differ.
  void add_hook(OptimizerHook hook, const HookOptions& options = {});
  /// Removes the hook of that name.
  void remove_hook(std::string_view name);

  /// The counters, hyperparameters, dynamic loss scale and rules, with their float32 copies; not the link.
  void serialize(Serializer& serializer);

 private:
  friend struct detail::Optimizers;
  struct Body;

  UpdateRule& rule_of_listed(const Parameter& param);
  void run_hooks(HookTiming timing, const std::vector<Parameter>& params);

  std::shared_ptr<Body> body_;
};

}  // namespace catena
