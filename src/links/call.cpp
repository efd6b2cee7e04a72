// What happens around a link's forward.
#include <catena/core/warning.hpp>
#include <catena/links/detail/call_with.hpp>
#include <set>

#include "autograd/graph.hpp"
#include "autograd/observed_call.hpp"
#include "core/fail.hpp"
#include "core/registry_lock.hpp"
#include "links/parameter_body.hpp"
#include "links/walk.hpp"

namespace catena::detail {
namespace {

constinit thread_local Link* outermost = nullptr;
constinit thread_local Link* innermost = nullptr;
constinit thread_local const std::string* innermost_path = nullptr;  // once someone has asked

const std::string* locate_innermost() {
  if (innermost_path != nullptr) return innermost_path;
  static auto* const paths = new std::set<std::string>;  // graphs point into it
  for (auto& [path, link] : outermost->namedlinks()) {
    if (link != innermost) continue;
    const auto lock = lock_registries();
    innermost_path = &*paths->insert(std::move(path)).first;
  }
  return innermost_path;
}

// In the usual case this is one comparison.
void check_listed(const Variable& used) {
  auto& body = static_cast<ParameterBody&>(*handle_of(used));
  if (body.checked_for.load(std::memory_order_relaxed) == outermost || is_recomputing()) return;
  bool is_listed = false;
  for (const Parameter& listed : outermost->params()) {
    body_of(listed).checked_for = outermost;
    is_listed = is_listed || listed.is(used);
  }
  body.checked_for = outermost;
  const bool has_optimizer = std::ranges::any_of(body.followers, [](const auto& state) { return !state.expired(); });
  if (is_listed || has_optimizer || body.warned.exchange(true)) return;
  warn(
      format("{} uses a parameter{} of shape {} that it does not list, so it would never be trained, moved or saved; "
             "add it, or the link that holds it, to CATENA_MEMBERS, or freeze it",
             class_name(typeid(*outermost)), used.name().empty() ? "" : " '" + used.name() + "'", used.shape()));
}

// A child that joined after its parent was moved catches up at its first call.
void adopt(Link& parent, Link& child) {
  const Placement target = Residents::inherited(parent, child);
  if (!target.device && !target.dtype) return;
  const std::vector<Link*> listed = parent.links();
  if (std::ranges::find(listed, &child) != listed.end()) Residents::move(child, target);
}

}  // namespace

CallScope::CallScope(Link& link)
    : link_(link), caller_(innermost), has_hooks_(!link.hooks_.empty() || LinkHookScope::newest() != nullptr) {
  if (caller_ != nullptr) {
    adopt(*caller_, link);
  } else {
    outermost = &link;
    parameter_watcher = check_listed;
    link_locator = locate_innermost;
  }
  innermost = &link;
  innermost_path = nullptr;
}

CallScope::~CallScope() {
  innermost = caller_;
  innermost_path = nullptr;
  if (caller_ != nullptr) return;
  parameter_watcher = nullptr;
  link_locator = nullptr;
}

void CallScope::locate(Error& error) const {
  if (error.link_ == nullptr) error.link_ = &link_;
  for (auto& [path, link] : link_.namedlinks()) {
    if (link == error.link_ && link != &link_) set_link_path(error, std::move(path));
  }
}

Placement running_placement() { return innermost != nullptr ? Residents::placement(*innermost) : Placement(); }

void throw_wrong_arguments(int count, bool named) {
  if (named) fail<ValueError>("the model got {} inputs by name, but has no forward(const NamedVariables&)", count);
  fail<ValueError>("the model got {} inputs, but has no forward that takes that many", count);
}

}  // namespace catena::detail
