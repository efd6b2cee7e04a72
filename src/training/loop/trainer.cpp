#include <algorithm>
#include <catena/core/random.hpp>
#include <catena/training/snapshot.hpp>
#include <catena/training/trainer.hpp>
#include <filesystem>

#include "base/clock.hpp"
#include "base/fail.hpp"
#include "base/path.hpp"
#include "optimizers/gradient_exchange.hpp"
#include "platform/class_name.hpp"
#include "serializers/foreign/quirks.hpp"
#include "training/loop/stored_names.hpp"
#include "training/loop/team_snapshots.hpp"

namespace catena {

using detail::fail;

namespace {

class FunctionExtension final : public Extension {
 public:
  explicit FunctionExtension(std::function<void(Trainer&)> function) : function_(std::move(function)) {}

  void operator()(Trainer& trainer) override { function_(trainer); }
  std::string default_name() const override { return "function"; }

 private:
  std::function<void(Trainer&)> function_;
};

// Runs each step even if an earlier one threw, and keeps the first exception.
class FirstError {
 public:
  template <class Step>
  void attempt(const Step& step) noexcept {
    try {
      step();
    } catch (...) {
      if (!error_) error_ = std::current_exception();
    }
  }

  void rethrow() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  std::exception_ptr error_;
};

}  // namespace

detail::Team* detail::team_of(Updater& updater) {
  for (const std::string& name : updater.optimizer_names()) {
    if (Team* team = Optimizers::team(updater.optimizer(name))) return team;
  }
  return nullptr;
}

std::string Extension::default_name() const { return detail::class_name(typeid(*this)); }

std::unique_ptr<Extension> Trainer::wrap(std::function<void(Trainer&)> function) {
  return std::make_unique<FunctionExtension>(std::move(function));
}

Extension& Trainer::add(std::unique_ptr<Extension> extension, ExtendOptions options) {
  if (has_run_) fail<ValueError>("extend: the trainer has already started");
  const std::string wanted = options.name.empty() ? extension->default_name() : options.name;
  if (wanted == "training") fail<ValueError>("extend: the name 'training' is reserved");
  extension->name_ = wanted;
  for (int ordinal = 1; find(extension->name_) != nullptr; ++ordinal)
    extension->name_ = fmt::format("{}_{}", wanted, ordinal);

  const int priority = options.priority.value_or(extension->default_priority());
  Trigger trigger = options.trigger ? *std::move(options.trigger) : extension->default_trigger();
  const auto place = std::ranges::find_if(entries_, [&](const Entry& entry) { return entry.priority < priority; });
  return *entries_.insert(place, {std::move(extension), std::move(trigger), priority})->extension;
}

Extension* Trainer::find(std::string_view name) const {
  const auto found =
      std::ranges::find_if(entries_, [&](const Entry& entry) { return entry.extension->name() == name; });
  return found != entries_.end() ? found->extension.get() : nullptr;
}

Extension& Trainer::extension(std::string_view name) const {
  Extension* found = find(name);
  if (found == nullptr) fail<IndexError>("the trainer has no extension '{}'; add it with extend()", name);
  return *found;
}

std::vector<Extension*> Trainer::extensions() const {
  std::vector<Extension*> all;
  all.reserve(entries_.size());
  for (const Entry& entry : entries_) all.push_back(entry.extension.get());
  return all;
}

int Trainer::rank() const {
  const detail::Team* team = detail::team_of(*updater_);
  return team != nullptr ? team->rank() : 0;
}

double Trainer::own_seconds() const {
  return earlier_seconds_ + (started_at_ ? detail::steady_seconds() - *started_at_ : 0);
}
double Trainer::elapsed_time() const { return team_ != nullptr ? agreed_seconds_ : own_seconds(); }

// An interval as the stop trigger means a total length. So a run that is resumed after its end does not train for
// another period.
bool Trainer::should_stop() {
  const IntervalTrigger* length = options_.stop.interval();
  return length != nullptr ? length->progress(*this) >= 1 : options_.stop(*this);
}

bool Trainer::goes_on() {
  const bool is_stopped = is_stopped_;
  detail::Team::Progress progress{is_stopped, !is_stopped && should_stop()};
  if (team_ != nullptr) progress = team_->begin_iteration(progress);
  if (progress.is_stopped) stop();
  return !progress.is_stopped && !progress.is_finished;
}

// In a team, extensions that only print or write files run in the leader alone.
bool Trainer::runs_here(const Entry& entry) const {
  return team_ == nullptr || team_->rank() == 0 || !entry.extension->is_output();
}

// The leader takes a snapshot alone, but first needs the state that only the other processes hold.
void Trainer::call_extension(const Entry& entry, void (Extension::*call)(Trainer&)) {
  if (team_ != nullptr && dynamic_cast<const extensions::Snapshot*>(entry.extension.get()) != nullptr)
    pooled_state_ = detail::gather_for_snapshot(*team_, *updater_);
  if (runs_here(entry)) (*entry.extension.*call)(*this);
  pooled_state_.clear();
}

void Trainer::loop() {
  for (const Entry& entry : entries_) {
    if (runs_here(entry)) entry.extension->initialize(*this);
  }
  while (goes_on()) {
    observation_.clear();
    const ReportScope scope(reporter_, observation_);
    updater_->update();
    if (team_ != nullptr) agreed_seconds_ = team_->end_step(observation_, epoch_detail(), own_seconds());
    for (Entry& entry : entries_) {
      if (entry.trigger(*this)) call_extension(entry, &Extension::operator());
    }
  }
  // A signal may stop one process at any time, and the team must agree on whether to take a last snapshot.
  if (!(team_ != nullptr ? team_->begin_iteration({is_stopped_, true}).is_stopped : is_stopped_.load())) return;
  for (const Entry& entry : entries_) call_extension(entry, &Extension::on_stop);
}

void Trainer::run() {
  if (has_run_) fail<ValueError>("run: a trainer runs only once");
  std::error_code error;
  if (!options_.out.empty() && rank() == 0)
    std::filesystem::create_directories(detail::native_path(options_.out), error);
  if (error) fail<FileError>("cannot create the output folder '{}': {}", options_.out, error.message());
  has_run_ = true;
  started_at_ = detail::steady_seconds();
  team_ = detail::team_of(*updater_);
  agreed_seconds_ = earlier_seconds_;

  FirstError outcome;
  outcome.attempt([&] { loop(); });
  for (const Entry& entry : entries_) {
    outcome.attempt([&] {
      try {
        outcome.rethrow();
      } catch (const std::exception& failure) {
        if (runs_here(entry)) entry.extension->on_error(*this, failure);
      }
    });
  }
  for (const Entry& entry : entries_) {
    if (runs_here(entry)) outcome.attempt([&] { entry.extension->finalize(*this); });
  }
  earlier_seconds_ = own_seconds();
  started_at_.reset();
  detail::Team* team = std::exchange(team_, nullptr);
  outcome.rethrow();
  if (team != nullptr) team->end_training();
}

void Trainer::serialize(Serializer& serializer) {
  namespace foreign = detail::foreign;
  foreign::skip_unknown_extensions(serializer, [&](const std::string& name) { return find(name) != nullptr; });
  // In a team, each process carries the state of its own examples only. A snapshot gets the pooled state instead.
  const Serializer carrying = detail::team_of(*updater_) == nullptr ? serializer.with_carried_state() : serializer;
  carrying("updater", *updater_);
  if (!serializer.is_loading() && !carrying.has_carried_state() && foreign::has_carried_state(serializer.naming())) {
    for (auto& [key, rows] : pooled_state_) serializer["updater"](key, rows);
  }
  const foreign::State state(serializer, foreign::trainer);
  state("stop_trigger", options_.stop);
  // A stop condition is evaluated after the snapshot is taken, and may look at what the iteration reported.
  if (detail::StoredObservation stored{observation_}; options_.stop.interval() == nullptr)
    state("_observation", stored);
  const foreign::State states(carrying["extensions"], foreign::all_optional);
  const foreign::State triggers(serializer["extension_triggers"], foreign::all_optional);
  for (Entry& entry : entries_) {
    states(entry.extension->name(), *entry.extension);
    triggers(entry.extension->name(), entry.trigger);
  }
  state("_random", random::default_generator());
  double seconds = elapsed_time();
  if (serializer("_snapshot_elapsed_time", seconds) && serializer.is_loading()) {
    earlier_seconds_ = seconds;
    if (started_at_) started_at_ = detail::steady_seconds();
  }
}

}  // namespace catena
