#include <catena/links/visitor.hpp>
#include <catena/optimizers/update_rule.hpp>

#include "array/recording.hpp"
#include "base/fail.hpp"
#include "base/thread_context.hpp"
#include "kernels/elementwise.hpp"
#include "kernels/narrowing.hpp"
#include "links/model/parameter_body.hpp"
#include "optimizers/missing_gradient.hpp"
#include "optimizers/precise_step.hpp"
#include "optimizers/rule_state.hpp"

namespace catena {

using namespace detail;

UpdateRule::UpdateRule(Hyperparameters hyperparameters)
    : hyperparameters_(std::move(hyperparameters)), state_(std::make_shared<RuleState>()) {}

UpdateRule::~UpdateRule() = default;

void UpdateRule::bind(const Parameter& param) {
  if (param_.is(param)) return;
  if (!param_.is_none()) fail<ValueError>("update: a rule serves one parameter; make another for this one");
  auto& followers = body_of(param).followers;
  std::erase_if(followers, [](const auto& follower) { return follower.expired(); });
  followers.emplace_back(state_);
  param_ = param;
}

void UpdateRule::update(const Parameter& param) {
  bind(param);
  refuse_recording("it calls an update rule itself; use an optimizer, or static_code");
  if (!enabled || !is_trainable(param)) return;
  const NoBackprop no_graph;
  const ScopedValue updating(thread_context.modes.updating, true);
  make_ready();
  // This matters only for a rule that is called directly. An optimizer has already prepared all its parameters.
  std::optional<PreciseStep> precise;
  if (PreciseStep::may_be_needed(param)) precise.emplace(param, master(), false);
  ++t_;
  run_hooks(HookTiming::pre);
  zero_missing_gradient(param);
  update_core(param);
  run_hooks(HookTiming::post);
  if (precise) precise->finish();
}

// Gives the state the shape and the device of the parameter.
void UpdateRule::make_ready() {
  if (prepared_for_ && *prepared_for_ != param_.shape()) drop_state();  // the parameter has a new shape
  if (!prepared_for_) prepare_state();
  for (auto& [name, array] : state_->arrays) {
    if (array.device() != param_.device()) array = array.to(param_.device());
  }
}

void UpdateRule::drop_state() noexcept {
  state_->arrays.clear();
  prepared_for_.reset();
  t_ = 0;
}

Array& UpdateRule::master() noexcept { return state_->master; }

// Creates the state arrays, and copies into them any state that was loaded from a file.
void UpdateRule::prepare_state() {
  auto loaded = std::exchange(state_->arrays, {});
  init_state(param_);
  // The loaded state stays in place until it has passed the checks, so that an error does not lose it.
  auto fresh = std::exchange(state_->arrays, loaded);
  if (t_ > 0) {
    for (const auto& [name, array] : fresh) {
      const auto stored = loaded.extract(name);
      if (stored.empty()) fail<FileError>("the stored optimizer has no state '{}'", name);
      if (stored.mapped().shape() != array.shape()) {
        fail<ShapeError>("the stored state '{}' has shape {} but must have {}", name, stored.mapped().shape(),
                         array.shape());
      }
      array.copy_from(stored.mapped());
      warn_if_overflowed(format("load: the optimizer's state '{}'", name), stored.mapped(), array);
    }
    if (!loaded.empty())
      fail<FileError>("the stored state '{}' is of another kind of optimizer", loaded.begin()->first);
  }
  state_->arrays = std::move(fresh);
  prepared_for_ = param_.shape();
}

void UpdateRule::run_hooks(HookTiming timing) {
  for (const auto& hook : OptimizerHook::List(hooks_)) {
    if (hook->timing_ != timing) continue;
    zero_missing_gradient(param_);
    hook->for_each_(*this, param_);
  }
}

void UpdateRule::add_hook(OptimizerHook hook, const HookOptions& options) {
  if (!hook.for_each_) fail<ValueError>("add_hook: a rule's hook must take (UpdateRule&, const Parameter&)");
  OptimizerHook::add(hooks_, std::move(hook), options);
}

const std::map<std::string, Array, std::less<>>& UpdateRule::state() const noexcept { return state_->arrays; }

const Array& UpdateRule::state(std::string_view name) const {
  const auto found = state_->arrays.find(name);
  if (found == state_->arrays.end()) fail<IndexError>("the rule has no state '{}', or has not taken a step yet", name);
  return found->second;
}

void UpdateRule::add_state(std::string name, const Parameter& param, Scalar value) {
  Array array = allocate_like(param.array(), accumulator_dtype(param.dtype()));
  array.fill(value);
  state_->arrays[std::move(name)] = std::move(array);
}

void UpdateRule::serialize(Serializer& serializer) {
  if (!serializer("t", t_)) return;
  constexpr std::string_view master_key = "_fp32_param";
  if (!serializer.is_loading()) {
    if (master().defined()) serializer(master_key, master());
    for (auto& [name, array] : state_->arrays) serializer(name, array);
  } else {
    state_->arrays.clear();
    prepared_for_.reset();
    master() = Array();
    for (const std::string& name : serializer.keys()) {
      if (name == master_key) serializer(name, master());
      // Keys that start with an underscore, or go deeper, are not state: a subclass may use them.
      if (name == "t" || name.starts_with('_') || name.find('/') != std::string::npos) continue;
      if (Array array; serializer(name, array) && array.defined()) state_->arrays[name] = array;
    }
    if (t_ > 0 && param_.is_initialized()) {
      try {
        prepare_state();
      } catch (const Error& error) {
        fail<FileError>("under '{}': {}", serializer.path(""), error.message());
      }
    }
  }
  serializer("_hyperparam", hyperparameters_);
}

}  // namespace catena
