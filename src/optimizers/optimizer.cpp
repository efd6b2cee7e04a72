#include <algorithm>
#include <catena/optimizers/optimizer.hpp>
#include <list>
#include <unordered_map>

#include "array/recording.hpp"
#include "base/fail.hpp"
#include "base/thread_context.hpp"
#include "kernels/map_queue.hpp"
#include "kernels/random/noise_stream.hpp"
#include "optimizers/gradient_exchange.hpp"
#include "optimizers/loss_scale.hpp"
#include "optimizers/missing_gradient.hpp"
#include "optimizers/precise_step.hpp"
#include "optimizers/row_step.hpp"
#include "serializers/foreign/quirks.hpp"

namespace catena {

using namespace detail;

struct Optimizer::Body {
  LinkRef target;
  std::shared_ptr<Hyperparameters> hyperparameters;
  RuleFactory make_rule;
  std::unordered_map<const VariableBody*, std::unique_ptr<UpdateRule>> rules = {};
  OptimizerHook::List hooks = {};
  std::int64_t t = 0;
  std::int64_t epoch = 0;
  bool keeps_masters = false;
  LossScale loss_scale = {};
  std::unique_ptr<GradientExchange> exchange = {};
  bool is_partial = false;  // other processes hold the state of some rules

  UpdateRule& install(const Parameter& param, std::unique_ptr<UpdateRule> rule) {
    if (!rule) fail<ValueError>("Optimizer: the update rule is null");
    rule->bind(param);
    rule->hyperparameters_.set_parent(hyperparameters);
    return *(rules[handle_of(param).get()] = std::move(rule));
  }

  void check_listed(const Parameter& param) const {
    if (std::ranges::none_of(target.get().params(), [&](const Parameter& listed) { return listed.is(param); })) {
      fail<ValueError>("Optimizer: the parameter does not belong to its link");
    }
  }

  // Drops the rules, and with them the state, of parameters that are no longer in the model.
  void forget_all_but(const std::vector<Parameter>& listed) {
    decltype(rules) kept;
    for (const Parameter& param : listed) kept.insert(rules.extract(handle_of(param).get()));
    rules = std::move(kept);
  }
};

Optimizer::Optimizer(Link& target, Hyperparameters hyperparameters, RuleFactory make_rule)
    : body_(std::make_shared<Body>(
          Body{target, std::make_shared<Hyperparameters>(std::move(hyperparameters)), std::move(make_rule)})) {
  if (!body_->make_rule) fail<ValueError>("Optimizer: there is no function to make update rules");
  for (const Parameter& param : target.params()) rule_of_listed(param);
}

void Optimizer::update() {
  // A step reads hyperparameters, counts and runs hooks, so a static graph runs it as ordinary code in each replay.
  if (Recording* const recording = thread_context.recording) {
    if (body_->exchange) recording->refuse("its optimizer talks to other processes");
    const std::weak_ptr<Body> body = body_;
    recording->on_call(target());
    recording->expect([body] { return !body.expired() && !body.lock()->exchange; });
    recording->run_each_time("update", body_.get(), [body] { Optimizer(body.lock()).update(); });
    return;
  }
  const NoBackprop no_graph;
  if (body_->exchange) body_->exchange->finish(target());
  const DrawAlike alike;
  const ScopedValue updating(thread_context.modes.updating, true);
  const ScopedValue without_autocast(thread_context.modes.autocast, Dtype::float32);
  std::vector<Parameter> params = target().params();
  for (const Parameter& param : params) rule_of_listed(param);
  if (body_->rules.size() > params.size()) body_->forget_all_but(params);
  std::erase_if(params, std::not_fn(is_trainable));

  std::list<RowStep> by_rows;
  for (const Parameter& param : params) {
    if (!body_->exchange && RowStep::suits(param)) by_rows.emplace_back(param, rule_of_listed(param));
  }
  if (!body_->loss_scale.admits(params)) {
    ++body_->t;
    return;
  }

  MapQueue queue(!params.empty() && !params.front().device().is_host());
  std::vector<std::unique_ptr<PreciseStep>> precise;
  for (const Parameter& param : params) {
    if (!PreciseStep::may_be_needed(param)) continue;
    precise.push_back(std::make_unique<PreciseStep>(param, rule_of_listed(param).master(), body_->keeps_masters));
  }
  run_hooks(HookTiming::pre, params);
  ++body_->t;
  for (const Parameter& param : params) {
    UpdateRule& rule = rule_of_listed(param);
    !body_->exchange || body_->exchange->owns(param) ? rule.update(param) : rule.drop_state();
  }
  if (body_->exchange && body_->exchange->shards_state()) {
    body_->is_partial = true;
    queue.settle();
    body_->exchange->share_values(params);
  }
  run_hooks(HookTiming::post, params);
  for (const auto& step : precise) step->finish();
  for (RowStep& step : by_rows) step.finish();
  queue.settle();
}

Variable Optimizer::update(const std::function<Variable()>& lossfun) {
  Variable loss = lossfun();
  target().cleargrads();
  Optimizers::last_backward(*this, loss);
  update();
  return loss;
}

std::unique_ptr<GradientExchange>& Optimizers::exchange(const Optimizer& optimizer) noexcept {
  return optimizer.body_->exchange;
}

void Optimizers::gather_state(Optimizer& optimizer) {
  GradientExchange* const among = exchange(optimizer).get();
  if (among == nullptr || !among->shards_state()) return;
  among->gather_rules(optimizer);
  if (among->team().rank() == 0) optimizer.body_->is_partial = false;
}

void Optimizers::last_backward(const Optimizer& optimizer, const Variable& loss) {
  const BackwardOptions options{.loss_scale = optimizer.loss_scale()};
  exchange(optimizer) ? exchange(optimizer)->backward(optimizer.target(), loss, options) : loss.backward(options);
}

void Optimizer::run_hooks(HookTiming timing, const std::vector<Parameter>& params) {
  for (const auto& hook : OptimizerHook::List(body_->hooks)) {
    if (hook->timing_ != timing) continue;
    std::ranges::for_each(params, zero_missing_gradient);
    if (hook->for_all_) {
      hook->for_all_(*this);
    } else {
      for (const Parameter& param : params) hook->for_each_(rule_of_listed(param), param);
    }
  }
}

void Optimizer::use_fp32_update(bool use) {
  body_->keeps_masters = use;
  if (use) return;
  for (const auto& [param, rule] : body_->rules) rule->master() = Array();
}

void Optimizer::loss_scaling(const LossScalingOptions& options) { body_->loss_scale = LossScale(options); }

double Optimizer::loss_scale() const noexcept {
  const LossScale& scale = body_->loss_scale;
  if (Recording* const recording = thread_context.recording) {
    const std::weak_ptr<Body> body = body_;
    recording->expect([body, was = scale] {
      if (body.expired()) return false;
      const LossScale& now = body.lock()->loss_scale;
      return now.is_dynamic() == was.is_dynamic() && (now.is_dynamic() || now.value() == was.value());
    });
    if (scale.is_dynamic()) recording->on_loss_scale(body_.get(), [body] { return body.lock()->loss_scale.value(); });
  }
  return scale.value();
}

Link& Optimizer::target() const { return body_->target.get(); }

std::vector<Parameter> Optimizer::params() const {
  std::vector<Parameter> params = target().params();
  std::erase_if(params, std::not_fn(is_trainable));
  return params;
}

std::int64_t Optimizer::t() const noexcept { return body_->t; }
std::int64_t Optimizer::epoch() const noexcept { return body_->epoch; }
void Optimizer::new_epoch() noexcept { ++body_->epoch; }

bool Optimizer::has_hyperparam(std::string_view name) const noexcept { return body_->hyperparameters->has(name); }
double Optimizer::hyperparam(std::string_view name) const { return body_->hyperparameters->get(name); }
void Optimizer::set_hyperparam(std::string_view name, double value) { body_->hyperparameters->set(name, value); }

UpdateRule& Optimizer::rule_of_listed(const Parameter& param) {
  const auto found = body_->rules.find(handle_of(param).get());
  return found != body_->rules.end() ? *found->second : body_->install(param, body_->make_rule());
}

UpdateRule& Optimizer::rule(const Parameter& param) {
  if (!body_->rules.contains(handle_of(param).get())) body_->check_listed(param);
  return rule_of_listed(param);
}

UpdateRule& Optimizer::set_rule(const Parameter& param, std::unique_ptr<UpdateRule> rule) {
  body_->check_listed(param);
  return body_->install(param, std::move(rule));
}

void Optimizer::add_hook(OptimizerHook hook, const HookOptions& options) {
  OptimizerHook::add(body_->hooks, std::move(hook), options);
}

void Optimizer::remove_hook(std::string_view name) { OptimizerHook::remove(body_->hooks, name); }

void Optimizer::serialize(Serializer& serializer) {
  const foreign::State state(serializer, foreign::optimizer);
  if (serializer.is_loading()) body_->is_partial = serializer.contains(partial_state_key);
  if (body_->is_partial) serializer(partial_state_key, body_->is_partial);
  state("t", body_->t);
  state("epoch", body_->epoch);
  state("_hyperparam", *body_->hyperparameters);
  if (body_->loss_scale.is_dynamic()) state("_loss_scale", body_->loss_scale);
  for (const auto& [path, param] : target().namedparams({.naming = serializer.naming()}))
    serializer(path.substr(1), rule_of_listed(param));
}

}  // namespace catena
