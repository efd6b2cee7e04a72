#pragma once

#include <catena/links/parameter.hpp>

namespace catena {

class Link;
class Visitor;

namespace detail {
class CallScope;
}

/// What a hook is told about a call of a link. The lists hold the variables and arrays among the arguments and the
/// results, also those within lists, pairs and tuples.
struct LinkCall {
  /// The one that is called.
  Link& link;
  /// Of this call.
  Variables inputs = {};
  /// After the call.
  Variables outputs = {};
};

/// Code that runs around `operator()` of a link. Calling `forward` directly leaves the first two methods out.
class LinkHook {
 public:
  virtual ~LinkHook() = default;
  /// Before the call.
  virtual void forward_preprocess(const LinkCall& /*call*/) {}
  /// After it.
  virtual void forward_postprocess(const LinkCall& /*call*/) {}

  // The rest is only for a hook that was added to a link.

  /// If it throws, the hook is not added.
  virtual void added(Link& /*link*/) {}
  /// What to use for one of the link's weights. `value` is the parameter itself, or what an earlier hook made of it.
  virtual Variable transform(Link& /*link*/, const Parameter& /*weight*/, const Variable& value) { return value; }
  /// Names the hook's state, which becomes that of the link.
  virtual void visit(Visitor& /*visitor*/) {}
};

/// Calls `hook` for all links of this thread until the end of the scope.
class LinkHookScope {
 public:
  [[nodiscard]] explicit LinkHookScope(LinkHook& hook) noexcept;
  LinkHookScope(const LinkHookScope&) = delete;
  LinkHookScope& operator=(const LinkHookScope&) = delete;
  ~LinkHookScope();

 private:
  friend class detail::CallScope;

  static const LinkHookScope* newest() noexcept;

  LinkHook& hook_;
  const LinkHookScope* outer_;
};

}  // namespace catena
