#pragma once

#include <catena/links/parameter.hpp>
#include <catena/optimizers/hook.hpp>
#include <catena/optimizers/hyperparameters.hpp>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace catena {

namespace detail {
class RowStep;
struct RuleState;
}  // namespace detail

/// The update of one parameter, with its state, such as momentum. The state follows the parameter to another device or
/// dtype. To write an optimizer, override `update_core` and, if there is state, `init_state`.
///
///     struct MyRule : UpdateRule {
///       void update_core(const Parameter& p) override { p.array() -= p.grad() * hyperparam("lr"); }
///     };
///     Optimizer optimizer(model, {{"lr", 0.1}}, [] { return std::make_unique<MyRule>(); });
class UpdateRule {
 public:
  explicit UpdateRule(Hyperparameters hyperparameters = {});
  UpdateRule(const UpdateRule&) = delete;
  UpdateRule& operator=(const UpdateRule&) = delete;
  virtual ~UpdateRule();

  /// Takes one step, unless the rule is disabled or the parameter is frozen or lazy. A missing gradient is zero.
  void update(const Parameter& param);
  /// The number of steps, including the one that is under way.
  std::int64_t t() const noexcept { return t_; }

  /// Returns the rule's own value of a hyperparameter, or else the optimizer's.
  double hyperparam(std::string_view name) const { return hyperparameters_.get(name); }
  /// Sets a hyperparameter for this rule alone.
  void set_hyperparam(std::string_view name, double value) { hyperparameters_.set(name, value); }

  /// The state arrays by name, such as Adam's "m" and "v". There are none before the first step.
  const std::map<std::string, Array, std::less<>>& state() const noexcept;
  const Array& state(std::string_view name) const;

  /// Adds a hook for this parameter alone. It must take `(UpdateRule&, const Parameter&)`.
  void add_hook(OptimizerHook hook, const HookOptions& options = {});
  /// Removes the hook of that name.
  void remove_hook(std::string_view name) { OptimizerHook::remove(hooks_, name); }

  /// Saves or loads the step count, the state and the rule's own hyperparameters. An override must call this method,
  /// and start its own keys with an underscore.
  virtual void serialize(Serializer& serializer);

  /// Whether the rule is active. If false, `update` leaves the parameter unchanged.
  bool enabled = true;

 protected:
  /// Runs before the first step. Override it to create the state with `add_state`.
  virtual void init_state(const Parameter& /*param*/) {}
  /// Implements one step: changes `param.array()` in place, using `param.grad()`.
  virtual void update_core(const Parameter& param) = 0;

  /// Adds a state array that is filled with `value`. It has the parameter's shape, device and dtype, except that it is
  /// float32 for a 16-bit parameter.
  void add_state(std::string name, const Parameter& param, Scalar value = 0);

 private:
  friend class Optimizer;
  friend class detail::RowStep;

  void bind(const Parameter& param);
  void make_ready();
  void drop_state() noexcept;
  void prepare_state();
  Array& master() noexcept;
  void run_hooks(HookTiming timing);

  Hyperparameters hyperparameters_;
  OptimizerHook::List hooks_;
  Parameter param_ = Parameter::none();
  std::shared_ptr<detail::RuleState> state_;
  std::optional<Shape> prepared_for_;
  std::int64_t t_ = 0;
};

}  // namespace catena
