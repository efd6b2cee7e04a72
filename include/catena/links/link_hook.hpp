#pragma once

#include <catena/links/parameter.hpp>

namespace catena {

class Link;
class Visitor;

namespace detail {
class CallScope;
}

/// A call of a link, as a LinkHook sees it. The lists hold the variables and arrays among the arguments and the
/// results, including those inside lists, pairs and tuples.
struct LinkCall {
  /// The link that is being called.
  Link& link;
  /// The inputs of the call.
  Variables inputs = {};
  /// The outputs of the call. The list is empty in `forward_preprocess`.
  Variables outputs = {};
};

/// Callbacks that run around a link's `operator()`. Attach a hook to one link with `Link::add_hook`, or to all with a
/// LinkHookScope. Calling `forward` directly skips `forward_preprocess` and `forward_postprocess`.
class LinkHook {
 public:
  virtual ~LinkHook() = default;
  /// Runs before the link's `forward`.
  virtual void forward_preprocess(const LinkCall& /*call*/) {}
  /// Runs after the link's `forward` has returned.
  virtual void forward_postprocess(const LinkCall& /*call*/) {}

  // The methods below are called only on a hook that was attached with `Link::add_hook`.

  /// Runs when the hook is attached to a link. If it throws, the hook is not attached.
  virtual void added(Link& /*link*/) {}
  /// Returns what the link should use in place of `weight`. `value` is the parameter itself, or the result of the
  /// previous hook's `transform`.
  virtual Variable transform(Link& /*link*/, const Parameter& /*weight*/, const Variable& value) { return value; }
  /// Returns what a Linear should give in place of `y`, its result for the input `x`.
  virtual Variable transform_output(Link& /*link*/, const Variable& /*x*/, const Variable& y) { return y; }
  /// Lists the hook's state, which is then moved, cloned and saved as part of the link.
  virtual void visit(Visitor& /*visitor*/) {}
};

/// Runs `hook` around every call of a link on this thread, until the scope ends.
class LinkHookScope {
 public:
  [[nodiscard]] explicit LinkHookScope(LinkHook& hook) noexcept;
  LinkHookScope(const LinkHookScope&) = delete;
  LinkHookScope& operator=(const LinkHookScope&) = delete;
  ~LinkHookScope();

 private:
  friend class detail::CallScope;

  LinkHook& hook_;
  const LinkHookScope* outer_;
};

}  // namespace catena
