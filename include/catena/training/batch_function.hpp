#pragma once

#include <catena/data/concat_examples.hpp>
#include <catena/links/detail/call_with.hpp>
#include <catena/links/link.hpp>
#include <functional>
#include <optional>

namespace catena {

/// How examples become a batch.
struct BatchOptions {
  /// By default `concat_examples`.
  Converter converter = {};
  /// By default the model's, at the time of each batch.
  std::optional<Device> device = {};
};

/// What an updater or an evaluator does with a batch: a link, which is held by reference, or any callable. It takes
/// the `Batch`, or its fields as arguments, or, if they have names, `NamedVariables`.
class BatchFunction {
 public:
  template <std::derived_from<Link> Model>
  BatchFunction(Model& model)
      : call_([ref = LinkRef(model)](const Batch& batch) { return call(static_cast<Model&>(ref.get()), batch); }) {}

  template <class Callable>
    requires(!std::derived_from<Callable, Link> && !std::same_as<Callable, BatchFunction>)
  BatchFunction(Callable callable)
      : call_([callable = std::move(callable)](const Batch& batch) mutable { return call(callable, batch); }) {}

  Variable operator()(const Batch& batch) const { return call_(batch); }

 private:
  template <class Callable>
  static Variable call(Callable& callable, const Batch& batch) {
    if constexpr (std::is_invocable_v<Callable&, const Batch&>) {
      return detail::call_for_variable(callable, batch);
    } else {
      return batch.is_named() ? detail::call_with_named(callable, by_name(batch))
                              : detail::call_with(callable, batch.arrays());
    }
  }

  static NamedVariables by_name(const Batch& batch);

  std::function<Variable(const Batch&)> call_;
};

}  // namespace catena
