#include "links/model/carried_state.hpp"

#include <algorithm>

#include "links/model/walk.hpp"

namespace catena::detail {
namespace {

// The carried members of a link, without those of its children.
std::vector<Variable*> carried_members(const Link& link) {
  struct Members final : Walk {
    bool enter(DeviceResident& resident) override {
      return std::exchange(is_root, false) || dynamic_cast<Link*>(&resident) == nullptr;
    }
    void on_carried(Variable& variable) override { found.push_back(&variable); }

    bool is_root = true;
    std::vector<Variable*> found;
  } members;
  members.run(link);
  return std::move(members.found);
}

}  // namespace

CarriedStateGuard::CarriedStateGuard(Link* model) {
  if (model == nullptr) {
    scope_.emplace(static_cast<LinkHook&>(*this));
    return;
  }
  for (Link* link : model->links()) put_aside(*link, true);
}

CarriedStateGuard::~CarriedStateGuard() {
  for (auto& [link, values] : kept_) {
    try {
      const std::vector<Variable*> members = carried_members(link.get());
      for (std::size_t i = 0; i < std::min(members.size(), values.size()); ++i) *members[i] = std::move(values[i]);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the link no longer exists
    }
  }
}

void CarriedStateGuard::forward_preprocess(const LinkCall& call) {
  if (seen_.insert(&call.link).second) put_aside(call.link, false);
}

void CarriedStateGuard::put_aside(Link& link, bool resets) {
  std::vector<Variable> values;
  for (Variable* member : carried_members(link)) values.push_back(resets ? std::exchange(*member, {}) : *member);
  if (!values.empty()) kept_.emplace_back(link, std::move(values));
}

bool carries_state(Link& model) {
  return std::ranges::any_of(model.links(), [](const Link* link) { return !carried_members(*link).empty(); });
}

}  // namespace catena::detail
