#include <algorithm>
#include <catena/training/time_triggers.hpp>
#include <catena/training/trainer.hpp>
#include <cmath>

#include "base/fail.hpp"
#include "serializers/foreign/quirks.hpp"

namespace catena {
namespace {

using Unit = IntervalTrigger::Unit;

// Returns value / period, snapped to a whole number if it is within rounding of one: 0.3 / 0.1 is just below 3.
double count_periods(double value, double period) {
  const double periods = value / period;
  const double nearest = std::round(periods);
  return std::abs(periods - nearest) <= 1e-14 * nearest ? nearest : periods;
}

double count_in(Unit unit, Trainer& trainer) {
  return unit == Unit::epoch ? trainer.epoch_detail() : static_cast<double>(trainer.iteration());
}

// Returns the count of epochs or iterations at the previous call, and stores the present one in `last`.
double exchange_count(detail::LastAsked& last, Unit unit, Trainer& trainer) {
  if (last.iteration < 0)
    last = {std::max<std::int64_t>(trainer.iteration() - 1, 0), trainer.updater().previous_epoch_detail()};
  const detail::LastAsked before = std::exchange(last, {trainer.iteration(), trainer.epoch_detail()});
  return unit == Unit::epoch ? before.epoch_detail : static_cast<double>(before.iteration);
}

}  // namespace

void detail::LastAsked::serialize(Serializer& serializer) {
  serializer("previous_iteration", iteration);
  serializer("previous_epoch_detail", epoch_detail);
}

template Trigger::Trigger(IntervalTrigger callable);

bool Trigger::operator()(Trainer& trainer) { return call_(trainer); }
const IntervalTrigger* Trigger::interval() const noexcept { return call_.target<IntervalTrigger>(); }
const IntervalTrigger* Trigger::limit() const noexcept { return limit_ ? &*limit_ : interval(); }

IntervalTrigger::IntervalTrigger(double period, Unit unit) : period_(period), unit_(unit) {
  if (!(period > 0)) detail::fail<ValueError>("IntervalTrigger: the period is {} but must be positive", period);
}

double IntervalTrigger::progress(Trainer& trainer) const { return count_periods(count_in(unit_, trainer), period_); }

bool IntervalTrigger::operator()(Trainer& trainer) {
  return std::floor(count_periods(exchange_count(last_, unit_, trainer), period_)) != std::floor(progress(trainer));
}

ManualScheduleTrigger::ManualScheduleTrigger(std::vector<double> points, Unit unit)
    : points_(std::move(points)), unit_(unit) {
  if (!std::ranges::all_of(points_, [](double point) { return point > 0; }))
    detail::fail<ValueError>("ManualScheduleTrigger: the points must be positive");
}

bool ManualScheduleTrigger::operator()(Trainer& trainer) {
  const double before = exchange_count(last_, unit_, trainer);
  const double present = count_in(unit_, trainer);
  return std::ranges::any_of(
      points_, [&](double point) { return count_periods(before, point) < 1 && count_periods(present, point) >= 1; });
}

void ManualScheduleTrigger::serialize(Serializer& serializer) {
  const detail::foreign::State state(serializer, detail::foreign::manual_schedule_trigger);
  state("", last_);  // its entries have no prefix
}

OnceTrigger::OnceTrigger(const OnceTriggerOptions& options) : fires_in_this_run_(options.call_on_resume) {}

bool OnceTrigger::operator()(Trainer& /*trainer*/) {
  const bool fires = is_first_ || fires_in_this_run_;
  is_first_ = fires_in_this_run_ = false;
  return fires;
}

TimeTrigger::TimeTrigger(double seconds) : period_(seconds), next_time_(seconds) {
  if (!(seconds > 0)) detail::fail<ValueError>("TimeTrigger: the period is {} but must be positive", seconds);
}

bool TimeTrigger::operator()(Trainer& trainer) {
  const double elapsed = trainer.elapsed_time();
  if (elapsed < next_time_) return false;
  next_time_ = (std::floor(elapsed / period_) + 1) * period_;
  return true;
}

}  // namespace catena
