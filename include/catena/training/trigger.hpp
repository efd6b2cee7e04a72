#pragma once

#include <catena/core/serializer.hpp>
#include <concepts>
#include <functional>
#include <optional>

namespace catena {

class Trainer;

namespace detail {

/// Where the training stood when a trigger was last asked; negative before the first time.
struct LastAsked {
  void serialize(Serializer& serializer);

  std::int64_t iteration = -1;
  double epoch_detail = -1;
};

}  // namespace detail

/// Fires when the count of epochs or iterations has passed a multiple of the period since it was last asked.
/// As a trainer's `stop`, it is the length of the training.
class IntervalTrigger {
 public:
  /// What is counted.
  enum class Unit : std::uint8_t { epoch, iteration };

  IntervalTrigger(double period, Unit unit);

  bool operator()(Trainer& trainer);
  ///@{
  /// As given.
  double period() const noexcept { return period_; }
  Unit unit() const noexcept { return unit_; }
  ///@}
  /// How many periods the training has lasted.
  double progress(Trainer& trainer) const;

  /// Saves or loads its state.
  void serialize(Serializer& serializer) { last_.serialize(serializer); }

 private:
  double period_;
  Unit unit_;
  detail::LastAsked last_;
};

/// The period may be a fraction.
inline IntervalTrigger epochs(double period) { return {period, IntervalTrigger::Unit::epoch}; }
/// Every so many steps.
inline IntervalTrigger iterations(std::int64_t period) {
  return {static_cast<double>(period), IntervalTrigger::Unit::iteration};
}

/// Any callable from `Trainer&` to bool. If it has a `serialize` method, its state is saved with the trainer.
class Trigger {
 public:
  template <class Callable>
    requires(!std::same_as<Callable, Trigger> && std::is_invocable_r_v<bool, Callable&, Trainer&>)
  Trigger(Callable callable) : call_(std::move(callable)) {
    if constexpr (Serializable<Callable>) {
      serialize_ = [](Call& call, Serializer& serializer) { call.target<Callable>()->serialize(serializer); };
    }
    if constexpr (requires { limit_ = callable.limit(); }) limit_ = call_.target<Callable>()->limit();
  }

  bool operator()(Trainer& trainer) { return call_(trainer); }
  /// Null for a trigger of another kind.
  const IntervalTrigger* interval() const noexcept { return call_.target<IntervalTrigger>(); }
  /// As `stop`, the longest that the training can last: the interval, or what the callable's `limit()` says, or null.
  const IntervalTrigger* limit() const noexcept { return limit_ ? &*limit_ : interval(); }

  /// Saves or loads its state.
  void serialize(Serializer& serializer) {
    if (serialize_ != nullptr) serialize_(call_, serializer);
  }

 private:
  using Call = std::function<bool(Trainer&)>;

  Call call_;
  std::optional<IntervalTrigger> limit_;
  void (*serialize_)(Call&, Serializer&) = nullptr;
};

}  // namespace catena
