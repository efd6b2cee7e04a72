#pragma once

#include <catena/links/link.hpp>
#include <optional>
#include <unordered_set>
#include <vector>

#include "base/immovable.hpp"

namespace catena::detail {

/// Puts aside the state that recurrent links carry from one call to the next, and restores it at the end of the scope.
/// An evaluation within the scope therefore neither sees nor advances the sequences that training is in.
class CarriedStateGuard final : LinkHook, Immovable {
 public:
  /// The links of `model` start the scope with no state. If `model` is null, each link is found when it is first
  /// called. It then keeps its state, which the caller may just have set, and that state is restored at the end.
  explicit CarriedStateGuard(Link* model);
  ~CarriedStateGuard() override;

 private:
  void forward_preprocess(const LinkCall& call) override;
  void put_aside(Link& link, bool resets);

  std::vector<std::pair<LinkRef, std::vector<Variable>>> kept_;
  std::unordered_set<const Link*> seen_;
  std::optional<LinkHookScope> scope_;
};

/// Whether the model or a link in it has a member that it carries from one call to the next.
bool carries_state(Link& model);

}  // namespace catena::detail
