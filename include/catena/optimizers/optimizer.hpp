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

/// Options for `Optimizer::loss_scaling`.
struct LossScalingOptions {
  /// The number of steps over which a dynamic scale doubles, after its first overflow.
  std::int64_t interval = 1000;
  /// A fixed loss scale. If it is set, the scale does not adapt and no step is skipped.
  std::optional<double> scale = {};
};

/// The base of all optimizers. It keeps an UpdateRule for each parameter of a link, including parameters that appear
/// later. It is a handle: copies refer to the same optimizer. The link may be moved, in memory or between devices, at
/// any time, but must outlive the optimizer's use.
///
///     optimizers::Adam optimizer(model, {.alpha = 1e-3});
///     optimizer.update([&] { return F::softmax_cross_entropy(model(x), t); });
class Optimizer {
 public:
  /// A function that returns a new update rule. It is called once for each parameter.
  using RuleFactory = std::function<std::unique_ptr<UpdateRule>()>;

  Optimizer(Link& target, Hyperparameters hyperparameters, RuleFactory make_rule);
  // There is no move, which would leave an empty handle behind.
  Optimizer(const Optimizer&) = default;
  Optimizer& operator=(const Optimizer&) = default;
  ~Optimizer() = default;

  /// Takes a step with the current gradients, and does not clear them. A missing gradient counts as zero.
  void update();
  /// Computes the loss, clears the gradients, runs backward, takes a step and returns the loss.
  Variable update(const std::function<Variable()>& lossfun);

  /// Keeps float32 master weights for each 16-bit parameter and updates those, so that small steps are not rounded
  /// away. During a step, hooks and rules see the parameter and its gradient in float32.
  void use_fp32_update(bool use = true);
  /// Turns on loss scaling, which keeps small float16 gradients from underflowing. A dynamic scale starts at 1 and
  /// doubles at each step until a gradient overflows; from then on it doubles once per `interval` steps. Each overflow
  /// skips the step, hooks included, and halves the scale. The scale stays within [1, 65504].
  void loss_scaling(const LossScalingOptions& options = {});
  /// The current loss scale. If you call backward yourself, pass it:
  /// `loss.backward({.loss_scale = optimizer.loss_scale()})`. A step divides the gradients by the scale before any hook
  /// runs.
  double loss_scale() const noexcept;

  /// The link that is optimized. Throws a ValueError if it was destroyed.
  Link& target() const;
  /// The parameters that a step changes: those that are initialized and not frozen.
  std::vector<Parameter> params() const;
  /// The number of steps so far, including those that loss scaling skipped.
  std::int64_t t() const noexcept;
  /// The number of calls of `new_epoch`.
  std::int64_t epoch() const noexcept;
  /// Counts one more epoch. An updater calls it after each pass over the dataset.
  void new_epoch() noexcept;

  ///@{
  /// Tests for, reads or sets a hyperparameter, named like its option: "lr" for SGD, "alpha" for Adam. It applies to
  /// every rule that has no value of its own. Reading or setting an unknown name throws a ValueError.
  bool has_hyperparam(std::string_view name) const noexcept;
  double hyperparam(std::string_view name) const;
  void set_hyperparam(std::string_view name, double value);
  ///@}

  /// Returns the update rule of `param`. Throws a ValueError if the parameter is not in the link.
  ///
  ///     optimizer.rule(model.l1.W).set_hyperparam("lr", 1e-4);  // a learning rate for one parameter
  UpdateRule& rule(const Parameter& param);
  /// Replaces the update rule of `param`, and returns the new rule.
  UpdateRule& set_rule(const Parameter& param, std::unique_ptr<UpdateRule> rule);

  /// Adds a hook that runs at each step, such as GradientClipping. Hooks run in the order in which they were added.
  /// Throws a ValueError if the hook has no name or its name is taken.
  void add_hook(OptimizerHook hook, const HookOptions& options = {});
  /// Removes the hook of that name.
  void remove_hook(std::string_view name);

  /// Saves or loads the counters, the hyperparameters, a dynamic loss scale, and each rule's state and master weights.
  /// The link is not included.
  void serialize(Serializer& serializer);

 private:
  friend struct detail::Optimizers;
  struct Body;

  explicit Optimizer(std::shared_ptr<Body> body) noexcept : body_(std::move(body)) {}

  UpdateRule& rule_of_listed(const Parameter& param);
  void run_hooks(HookTiming timing, const std::vector<Parameter>& params);

  std::shared_ptr<Body> body_;
};

}  // namespace catena
