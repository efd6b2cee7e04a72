#pragma once

#include <catena/autograd/detail/step_runner.hpp>
#include <catena/links/link.hpp>
#include <functional>
#include <iosfwd>
#include <memory>
#include <tuple>

namespace catena {

/// Options for a static graph.
struct StaticGraphOptions {
  /// The most plans to keep. There is one for each combination of shapes, strides, dtypes, aliasing and modes.
  int max_plans = 16;
  /// Whether a replay may compute a cheap result a second time for the backward pass, instead of keeping it.
  bool recompute = true;
  /// Records and compares at every call, and never replays. Use it to test a step.
  bool check_every_call = false;
  /// For an audio callback or a control loop: there are no checks, and replays run on the calling thread alone, without
  /// a lock or an allocation.
  bool real_time = false;
};

/// How the calls of a static graph have run so far.
struct StaticGraphStats {
  /// Calls that ran a plan, and not the C++ code.
  std::int64_t replays = 0;
  /// Calls that ran the code and recorded it, for a new plan or for a check.
  std::int64_t recordings = 0;
  /// Calls that only ran the code.
  std::int64_t eager_calls = 0;
};

/// The plans of one step that is recorded and replayed, as with Chainer's `static_graph`. Give it to a StandardUpdater,
/// or let `static_graph` make one. It is a handle, and one thread at a time may use it.
class StaticGraph {
 public:
  explicit StaticGraph(const StaticGraphOptions& options = {});
  // There is no move, which would leave an empty handle behind.
  StaticGraph(const StaticGraph&) = default;
  StaticGraph& operator=(const StaticGraph&) = default;
  ~StaticGraph() = default;

  /// Counts the calls.
  StaticGraphStats stats() const noexcept;
  /// Drops the plans and their memory. Call it after changing a C++ number or branch of the step.
  void reset();

  /// Lets it be the option `static_graph` of an updater.
  operator std::shared_ptr<detail::StepRunner>() const noexcept { return runner_; }
  /// Prints each plan: its kernels after fusing, their number before, and the bytes of its arrays.
  friend std::ostream& operator<<(std::ostream& out, const StaticGraph& graph);

 protected:
  /// Runs the steps.
  detail::StepRunner& runner() const noexcept { return *runner_; }

 private:
  class Plans;
  Plans& plans() const noexcept;

  std::shared_ptr<detail::StepRunner> runner_;
};

namespace detail {

/// A number as an array without axes, on the device and in the floating-point dtype of the other arguments.
Variable number_argument(Scalar value, const Variables& others);

/// Builds a step's result from the variables that `collect_variables` found in it.
template <class Result>
Result rebuilt(const Variables& list, int& next) {
  if constexpr (std::is_same_v<Result, Array>) {
    return list[next++].defined() ? list[next - 1].array() : Array();
  } else if constexpr (std::is_same_v<Result, Variable>) {
    return list[next++];
  } else if constexpr (is_instance<Result, std::pair> || is_instance<Result, std::tuple>) {
    return [&]<std::size_t... Index>(std::index_sequence<Index...>) {
      static_assert(((!std::is_convertible_v<std::tuple_element_t<Index, Result>, VariableSpan> ||
                      Index + 1 == sizeof...(Index)) &&
                     ...),
                    "only the last part of a step's result may be a list");
      return Result{rebuilt<std::tuple_element_t<Index, Result>>(list, next)...};
    }(std::make_index_sequence<std::tuple_size_v<Result>>());
  } else {
    static_assert(std::is_convertible_v<Result, VariableSpan>,
                  "a step returns nothing, a Variable, an Array, a list of variables, or a pair or tuple of those");
    return Result(list.begin() + std::exchange(next, list.size()), list.end());
  }
}

}  // namespace detail

/// A callable with its static graph. `static_graph` makes one.
template <class Function>
class StaticFunction : public StaticGraph {
 public:
  explicit StaticFunction(Function function, const StaticGraphOptions& options = {})
      : StaticGraph(options), function_(std::move(function)) {}

  /// Takes a step, and returns its results without their graph. The arguments are arrays, variables and numbers. The
  /// callable gets a number as an Array without axes, so it may change from call to call.
  template <class... Args>
  auto operator()(const Args&... args) {
    using Result = std::remove_cvref_t<std::invoke_result_t<Function&, const Passed<Args>&...>>;
    [[maybe_unused]] const Variables results = run(nullptr, args...);
    if constexpr (!std::is_void_v<Result>) {
      int next = 0;
      return detail::rebuilt<Result>(results, next);
    }
  }

  /// Takes a step, and writes its results to `targets`, which must have their shapes.
  template <class... Args>
  void into(const Arrays& targets, const Args&... args) {
    run(&targets, args...);
  }

 private:
  template <class T>
  using Passed = std::conditional_t<std::derived_from<T, Variable>, Variable, Array>;

  template <class T>
  static decltype(auto) passed(const Variable& x) {
    if constexpr (std::derived_from<T, Variable>) {
      return (x);
    } else {
      return x.defined() ? x.array() : Array();
    }
  }

  template <class... Args>
  Variables run(const Arrays* targets, const Args&... args) {
    Variables given;
    [[maybe_unused]] const auto add = [&]<class T>(const T& argument) {
      static_assert(std::is_arithmetic_v<T> || std::is_convertible_v<T, Variable>,
                    "a step takes arrays, variables and numbers");
      if constexpr (std::is_arithmetic_v<T>) {
        given.push_back({});
      } else {
        given.push_back(argument);
      }
    };
    (add(args), ...);
    [[maybe_unused]] int place = 0;
    [[maybe_unused]] const auto fill = [&]<class T>([[maybe_unused]] const T& argument) {
      if constexpr (std::is_arithmetic_v<T>) given[place] = detail::number_argument(argument, given);
      ++place;
    };
    (fill(args), ...);
    const auto call = [&]<int... Index>([[maybe_unused]] const Variables& x, std::integer_sequence<int, Index...>) {
      Variables results;
      if constexpr (std::is_void_v<std::invoke_result_t<Function&, const Passed<Args>&...>>) {
        function_(passed<Args>(x[Index])...);
      } else {
        detail::collect_variables(results, function_(passed<Args>(x[Index])...));
      }
      return results;
    };
    return runner().run([&](const Variables& x) { return call(x, std::make_integer_sequence<int, sizeof...(Args)>()); },
                        given, targets);
  }

  Function function_;
};

/// Wraps a step that does the same at each call: inference, or a whole training step with its update. The first calls
/// run it and record its kernels. Later ones replay those, fused and in planned memory, with the same results bit for
/// bit. A link is taken by reference, and any other callable is copied.
///
///     auto step = static_graph([&](const Variable& x, const Variable& t) {
///       return optimizer.update([&] { return F::softmax_cross_entropy(model(x), t); });
///     });
///     Variable loss = step(x, t);
///
/// A replay does not run the C++ code, so it cannot see a number or a branch in it change. Calls 2, 4, 8 and so on of
/// each plan record again, and throw a ValueError if the step differs. A step that reads values on the host runs
/// eagerly, after a warning.
template <class Function>
auto static_graph(Function&& function, const StaticGraphOptions& options = {}) {
  using Plain = std::remove_cvref_t<Function>;
  if constexpr (std::derived_from<Plain, Link> && std::is_lvalue_reference_v<Function>) {
    return static_graph([link = LinkRef(function)](const auto&... x) { return static_cast<Plain&>(link.get())(x...); },
                        options);
  } else {
    return StaticFunction<std::decay_t<Function>>(std::forward<Function>(function), options);
  }
}

/// Inside a static graph, runs `action` as ordinary code at this place of every call, replays included. It is for side
/// effects such as counting. It may use members and gradients, but must not refer to the step's local variables.
void static_code(std::function<void()> action);

}  // namespace catena
