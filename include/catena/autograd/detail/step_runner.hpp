#pragma once

#include <catena/autograd/variable.hpp>

namespace catena::detail {

/// Refers to a callable from variables to variables, without owning it or allocating.
class StepFunction {
 public:
  template <class Callable>
    requires(!std::same_as<Callable, StepFunction>)
  StepFunction(const Callable& callable) noexcept
      : callable_(&callable), call_([](const void* target, const Variables& arguments) -> Variables {
          return (*static_cast<const Callable*>(target))(arguments);
        }) {}

  Variables operator()(const Variables& arguments) const { return call_(callable_, arguments); }

 private:
  const void* callable_;
  Variables (*call_)(const void*, const Variables&);
};

/// What an updater knows of a StaticGraph. A program that makes none links none of its code.
class StepRunner {
 public:
  virtual ~StepRunner() = default;

  /// Calls the function, or replays it. With `targets`, it writes the results there and returns none.
  virtual Variables run(StepFunction function, const Variables& arguments, const Arrays* targets) = 0;
};

}  // namespace catena::detail
