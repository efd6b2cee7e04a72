#pragma once

#include <catena/training/detail/periodic_means.hpp>
#include <string>

// These compare the mean of a reported value between two checks with the best so far. NaN is never the best. A check
// that finds no report is an error.
namespace catena {

/// Which way a value improves.
enum class Goal : std::uint8_t { minimize, maximize };

/// Fires at each check that finds a new best value.
class BestValueTrigger {
 public:
  BestValueTrigger(std::string key, Goal goal, Trigger check = epochs(1));

  bool operator()(Trainer& trainer);
  /// NaN before the first check.
  double best_value() const noexcept { return best_; }
  /// Saves or loads its state.
  void serialize(Serializer& serializer);

 private:
  std::string key_;
  Goal goal_;
  detail::PeriodicMeans means_;
  double best_;
};

/// Fires at each new highest value.
struct MaxValueTrigger : BestValueTrigger {
  explicit MaxValueTrigger(std::string key, Trigger check = epochs(1))
      : BestValueTrigger(std::move(key), Goal::maximize, std::move(check)) {}
};

/// Fires at each new lowest value.
struct MinValueTrigger : BestValueTrigger {
  explicit MinValueTrigger(std::string key, Trigger check = epochs(1))
      : BestValueTrigger(std::move(key), Goal::minimize, std::move(check)) {}
};

/// For EarlyStoppingTrigger.
struct EarlyStoppingOptions {
  /// The key of the value.
  std::string monitor = "validation/main/loss";
  /// After how many checks in a row without improvement it stops.
  int patience = 3;
  /// Needed unless the key has "loss", "error" or "accuracy" in it.
  std::optional<Goal> goal = {};
  /// An improvement must be larger than this.
  double min_delta = 0;
  /// When its mean is looked at.
  Trigger check = epochs(1);
  /// When it stops in any case.
  IntervalTrigger limit = epochs(100);
};

/// A trainer's `stop` that ends the training once a value no longer improves.
class EarlyStoppingTrigger {
 public:
  explicit EarlyStoppingTrigger(EarlyStoppingOptions options = {});

  bool operator()(Trainer& trainer);
  /// When it stops in any case.
  const IntervalTrigger& limit() const noexcept { return options_.limit; }
  /// Saves or loads its state.
  void serialize(Serializer& serializer);

 private:
  EarlyStoppingOptions options_;
  Goal goal_;
  detail::PeriodicMeans means_;
  double best_;
  int failed_checks_ = 0;
  std::int64_t seen_iteration_ = 0;
};

}  // namespace catena
