#pragma once

#include <catena/core/serializer.hpp>
#include <concepts>
#include <functional>
#include <optional>

namespace catena {

class Trainer;

namespace detail {

/// The iteration and the epoch at a trigger's previous call. Both are negative before the first call.
struct LastAsked {
  void serialize(Serializer& serializer);

  std::int64_t iteration = -1;
  double epoch_detail = -1;
};

}  // namespace detail

/// Fires when the count of epochs or iterations has reached a multiple of the period since the trigger was last called.
/// As `TrainerOptions::stop`, the period is the length of the training. `epochs` and `iterations` make one.
class IntervalTrigger {
 public:
  /// The unit of the period.
  enum class Unit : std::uint8_t { epoch, iteration };

  IntervalTrigger(double period, Unit unit);

  bool operator()(Trainer& trainer);
  ///@{
  /// The length of the period, and its unit.
  double period() const noexcept { return period_; }
  Unit unit() const noexcept { return unit_; }
  ///@}
  /// The number of periods that the training has lasted, including the fraction of the current one.
  double progress(Trainer& trainer) const;

  /// Saves or loads its state.
  void serialize(Serializer& serializer) { last_.serialize(serializer); }

 private:
  double period_;
  Unit unit_;
  detail::LastAsked last_;
};

/// Returns a trigger that fires every `period` epochs. The period may be a fraction, such as 0.5.
inline IntervalTrigger epochs(double period) { return {period, IntervalTrigger::Unit::epoch}; }
/// Returns a trigger that fires every `period` iterations.
inline IntervalTrigger iterations(std::int64_t period) {
  return {static_cast<double>(period), IntervalTrigger::Unit::iteration};
}

/// Decides when an extension runs or the training stops. It holds any callable from `Trainer&` to bool. If the callable
/// has a `serialize` method, its state is saved with the trainer.
class Trigger {
 public:
  template <class Callable>
    requires(!std::same_as<Callable, Trigger> && std::is_invocable_r_v<bool, Callable&, Trainer&>)
  Trigger(Callable callable);

  bool operator()(Trainer& trainer);
  /// Returns the IntervalTrigger that this holds, or null if it holds another callable.
  const IntervalTrigger* interval() const noexcept;
  /// Returns the longest that training can last with this as its stop trigger: the interval itself, or the result of
  /// the callable's `limit()` method. It is null if there is neither.
  const IntervalTrigger* limit() const noexcept;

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

template <class Callable>
  requires(!std::same_as<Callable, Trigger> && std::is_invocable_r_v<bool, Callable&, Trainer&>)
Trigger::Trigger(Callable callable) : call_(std::move(callable)) {
  if constexpr (Serializable<Callable>) {
    serialize_ = [](Call& call, Serializer& serializer) { call.target<Callable>()->serialize(serializer); };
  }
  if constexpr (requires { limit_ = callable.limit(); }) limit_ = call_.target<Callable>()->limit();
}

extern template Trigger::Trigger(IntervalTrigger callable);

}  // namespace catena
