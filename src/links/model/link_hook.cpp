#include <catena/links/link.hpp>

#include "autograd/graph.hpp"
#include "base/fail.hpp"
#include "links/model/walk.hpp"

namespace catena {

using namespace detail;

LinkHookScope::LinkHookScope(LinkHook& hook) noexcept
    : hook_(hook), outer_(std::exchange(thread_context.link_hook, this)) {}

LinkHookScope::~LinkHookScope() { thread_context.link_hook = outer_; }

void detail::collect_variables(Variables& found, const Variable& value) { found.push_back(value); }
void detail::collect_variables(Variables& found, const Array& value) { found.push_back(value); }

LinkCall& CallScope::call() {
  if (call_ == nullptr) call_ = new LinkCall{link_};
  return *call_;
}

void CallScope::run_hooks(void (LinkHook::*callback)(const LinkCall&)) {
  SmallVector<LinkHook*, 4> scoped;
  for (const LinkHookScope* scope = thread_context.link_hook; scope != nullptr; scope = scope->outer_)
    scoped.push_back(&scope->hook_);
  for (; !scoped.empty(); scoped.pop_back()) (scoped.back()->*callback)(call());
  // A copy of the list lets a hook remove itself.
  for (const Link::AttachedHook& attached : std::vector(link_.hooks_)) (*attached.hook.*callback)(call());
}

void Link::attach(AttachedHook attached) {
  LinkHook& hook = *attached.hook;
  if (attached.name.empty()) attached.name = class_name(typeid(hook));
  if (std::ranges::find(hooks_, attached.name, &AttachedHook::name) != hooks_.end()) {
    fail<ValueError>("add_hook: there is already a hook '{}'; remove it, or use another name", attached.name);
  }
  hook.added(*this);
  hooks_.push_back(std::move(attached));
  ++detail::Residents::revision(*this);
}

LinkHook* Link::find_hook(std::string_view name) const {
  const auto found = std::ranges::find(hooks_, name, &AttachedHook::name);
  return found != hooks_.end() ? found->hook.get() : nullptr;
}

void Link::remove_hook(std::string_view name) {
  if (std::erase_if(hooks_, [&](const AttachedHook& attached) { return attached.name == name; }) == 0) {
    fail<ValueError>("remove_hook: there is no hook '{}'", name);
  }
  ++detail::Residents::revision(*this);
}

void Link::visit_attached(Visitor& visitor) {
  for (const AttachedHook& attached : hooks_) attached.hook->visit(visitor);
}

Variable Link::hooked(const Parameter& weight) {
  Variable value = weight;
  for (const AttachedHook& attached : hooks_) value = attached.hook->transform(*this, weight, value);
  return value;
}

Variable Link::hooked_output(const Variable& x, Variable y) {
  for (const AttachedHook& attached : hooks_) y = attached.hook->transform_output(*this, x, y);
  return y;
}

}  // namespace catena
