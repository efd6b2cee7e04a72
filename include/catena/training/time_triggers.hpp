#pragma once

#include <catena/training/trigger.hpp>
#include <vector>

namespace catena {

/// Fires when the count of epochs or iterations has reached one of `points` since the trigger was last called. The
/// points must be positive.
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

/// Options for OnceTrigger.
struct OnceTriggerOptions {
  /// Whether the trigger fires once more when training is resumed from a snapshot.
  bool call_on_resume = false;
};

/// Fires only on its first call, which is normally in the first iteration.
class OnceTrigger {
 public:
  explicit OnceTrigger(const OnceTriggerOptions& options = {});

  bool operator()(Trainer& trainer);
  /// Saves or loads its state.
  void serialize(Serializer& serializer) { serializer("_flag_first", is_first_); }

 private:
  bool is_first_ = true;
  bool fires_in_this_run_;
};

/// Fires each time that the trainer's elapsed time passes a multiple of `seconds`. As `TrainerOptions::stop`, it is a
/// time limit for the training.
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
