#include <catena/training/trainer.hpp>
#include <catena/training/trigger.hpp>
#include <cmath>

#include "core/fail.hpp"

namespace catena {
namespace {

// 0.3 / 0.1 is just below 3.
double count_periods(double value, double period) {
  const double periods = value / period;
  const double nearest = std::round(periods);
  return std::abs(periods - nearest) <= 1e-14 * nearest ? nearest : periods;
}

}  // namespace

IntervalTrigger::IntervalTrigger(double period, Unit unit) : period_(period), unit_(unit) {
  if (!(period > 0)) detail::fail<ValueError>("IntervalTrigger: the period is {} but must be positive", period);
}

double IntervalTrigger::progress(Trainer& trainer) const {
  return count_periods(unit_ == Unit::epoch ? trainer.epoch_detail() : static_cast<double>(trainer.iteration()),
                       period_);
}

bool IntervalTrigger::operator()(Trainer& trainer) {
  if (previous_iteration_ < 0) {
    previous_iteration_ = std::max<std::int64_t>(trainer.iteration() - 1, 0);
    previous_epoch_detail_ = std::max(trainer.updater().iterator("main").previous_epoch_detail(), 0.0);
  }
  const double before =
      count_periods(unit_ == Unit::epoch ? previous_epoch_detail_ : static_cast<double>(previous_iteration_), period_);
  previous_iteration_ = trainer.iteration();
  previous_epoch_detail_ = trainer.epoch_detail();
  return std::floor(progress(trainer)) != std::floor(before);
}

void IntervalTrigger::serialize(Serializer& serializer) {
  serializer("previous_iteration", previous_iteration_);
  serializer("previous_epoch_detail", previous_epoch_detail_);
}

}  // namespace catena
