#pragma once

#include <catena/core/array.hpp>
#include <string>
#include <string_view>

namespace catena {

namespace detail {
class ObservedCall;
}

/// What a hook is told about one pass through one function. An absent array is undefined.
struct FunctionCall {
  /// The function's name.
  std::string label = {};
  /// The link that ran the forward pass, such as "/predictor/l2". It is empty outside links, and in a backward pass
  /// whose forward pass no hook saw.
  std::string_view link_path = {};
  /// Forward, the inputs. Backward, the gradients of the outputs.
  Arrays given = {};
  /// After the pass: forward, the outputs; backward, the gradients of the inputs. A gradient that was added in place
  /// shows as the sum so far.
  Arrays results = {};
};

/// Code that runs around each function of a thread. What a function or a hook calls in turn is not shown to hooks, and
/// a function that is composed of others shows as those. If a function throws, the second call is left out.
class FunctionHook {
 public:
  virtual ~FunctionHook() = default;
  /// Before a function runs.
  virtual void forward_preprocess(const FunctionCall& /*call*/) {}
  /// After it has run.
  virtual void forward_postprocess(const FunctionCall& /*call*/) {}
  /// Before its backward rule runs.
  virtual void backward_preprocess(const FunctionCall& /*call*/) {}
  /// After that has run.
  virtual void backward_postprocess(const FunctionCall& /*call*/) {}
};

/// Calls `hook` for the functions of this thread until the end of the scope. Of several hooks, the newest runs closest
/// to the function.
class FunctionHookScope {
 public:
  [[nodiscard]] explicit FunctionHookScope(FunctionHook& hook) noexcept;
  FunctionHookScope(const FunctionHookScope&) = delete;
  FunctionHookScope& operator=(const FunctionHookScope&) = delete;
  ~FunctionHookScope();

 private:
  friend class detail::ObservedCall;

  FunctionHook& hook_;
  const FunctionHookScope* outer_;
};

}  // namespace catena
