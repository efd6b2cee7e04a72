#pragma once

#include <catena/training/trigger.hpp>
#include <vector>

namespace catena {

/// Fires when the count of epochs or iterations has passed one of the given points since it was last asked.
class ManualScheduleTrigger {
 public:
  ManualScheduleTrigger(std::vector<double> points, IntervalTrigger::Unit unit);

  bool operator()(Trainer& trainer);
  /// Saves or loads its state.
  void serialize(Serializer& serializer);

 private:
  std::vector<double> points_;
  IntervalTrigger::Unit unit_;
  detail::LastAsked last_;
};

/// For OnceTrigger.
struct OnceTriggerOptions {
  /// Whether it also fires in the first iteration after a load.
  bool call_on_resume = false;
};

/// Fires the first time that it is asked.
class OnceTrigger {
 public:
  explicit OnceTrigger(const OnceTriggerOptions& options = {}) : fires_in_this_run_(options.call_on_resume) {}

  bool operator()(Trainer& trainer);
  /// Saves or loads its state.
  void serialize(Serializer& serializer) { serializer("_flag_first", is_first_); }

 private:
  bool is_first_ = true;
  bool fires_in_this_run_;
};

/// Fires when the trainer's elapsed time has passed a multiple of `seconds`. As `stop`, it limits the training's time.
class TimeTrigger {
 public:
  explicit TimeTrigger(double seconds);

  bool operator()(Trainer& trainer);
  /// Saves or loads its state.
  void serialize(Serializer& serializer) { serializer("next_time", next_time_); }

 private:
  double period_;
  double next_time_;
};

}  // namespace catena
