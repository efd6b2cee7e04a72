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
struct RuleState;
}

/// How one parameter is updated, with the state that this takes. The state follows the parameter when it is moved.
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

  /// The rule's own value, or else the optimizer's.
  double hyperparam(std::string_view name) const { return hyperparameters_.get(name); }
  /// Sets it for this rule alone.
  void set_hyperparam(std::string_view name, double value) { hyperparameters_.set(name, value); }

  /// Empty before the first step.
  const std::map<std::string, Array, std::less<>>& state() const noexcept;
  const Array& state(std::string_view name) const;

  /// A hook for this parameter alone.
  void add_hook(OptimizerHook hook, const HookOptions& options = {});
  /// Removes the hook of that name.
  void remove_hook(std::string_view name) { OptimizerHook::remove(hooks_, name); }

  /// A subclass that saves more than its state calls this too, and starts its own keys with an underscore.
  virtual void serialize(Serializer& serializer);

  /// Whether it changes its parameter.
  bool enabled = true;

 protected:
  /// Calls `add_state` before the first step.
  virtual void init_state(const Parameter& /*param*/) {}
  /// Changes `param.array()` in place.
  virtual void update_core(const Parameter& param) = 0;

  /// Adds an array like the parameter, but of float32 where that has 16 bits.
  void add_state(std::string name, const Parameter& param, Scalar value = 0);

 private:
  friend class Optimizer;

  void bind(const Parameter& param);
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
