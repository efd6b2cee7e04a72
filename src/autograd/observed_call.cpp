#include "autograd/observed_call.hpp"

#include "autograd/record.hpp"

namespace catena {

FunctionHookScope::FunctionHookScope(FunctionHook& hook) noexcept
    : hook_(hook), outer_(std::exchange(detail::active_hooks, this)) {}

FunctionHookScope::~FunctionHookScope() { detail::active_hooks = outer_; }

namespace detail {

const std::string* running_link_path() {
  if (config.recomputing) return recomputed_link_path;
  return link_locator != nullptr ? link_locator() : nullptr;
}

ObservedCall::ObservedCall(std::string label, const std::string* link_path, Arrays given)
    : hooks_(std::exchange(active_hooks, nullptr)),
      link_path_(link_path),
      call_{{.label = std::move(label), .given = std::move(given)}} {
  if (link_path != nullptr) call_.link_path = *link_path;
}

std::unique_ptr<ObservedCall> ObservedCall::start_forward(std::string label, std::span<const Variable* const> inputs) {
  Arrays given;
  for (const Variable* x : inputs) given.push_back(optional_array(*x));
  auto call = std::make_unique<ObservedCall>(std::move(label), running_link_path(), std::move(given));
  for (const Variable* x : inputs) call->call_.input_names.push_back(handle_of(*x) ? x->name() : "");
  call->call_oldest_first(call->hooks_, &FunctionHook::forward_preprocess);
  return call;
}

std::unique_ptr<ObservedCall> ObservedCall::start_backward(FunctionNode& function, Arrays grad_outputs) {
  auto call = std::make_unique<ObservedCall>(function.label(), Graph::link_path(function), std::move(grad_outputs));
  call->call_oldest_first(call->hooks_, &FunctionHook::backward_preprocess);
  return call;
}

void ObservedCall::finish_forward(Arrays outputs, FunctionNode* node) {
  if (node != nullptr) Graph::link_path(*node) = link_path_;
  finish(std::move(outputs), &FunctionHook::forward_postprocess);
}

void ObservedCall::finish_backward(Arrays grad_inputs) {
  finish(std::move(grad_inputs), &FunctionHook::backward_postprocess);
}

void ObservedCall::call_oldest_first(const FunctionHookScope* scope, Callback callback) const {
  if (scope == nullptr) return;
  call_oldest_first(scope->outer_, callback);
  (scope->hook_.*callback)(call_);
}

void ObservedCall::finish(Arrays results, Callback callback) {
  call_.results = std::move(results);
  for (const FunctionHookScope* scope = hooks_; scope != nullptr; scope = scope->outer_)
    (scope->hook_.*callback)(call_);
  active_hooks = hooks_;
}

}  // namespace detail
}  // namespace catena
