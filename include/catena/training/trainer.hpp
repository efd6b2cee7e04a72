#pragma once

#include <atomic>
#include <catena/core/reporter.hpp>
#include <catena/training/extension.hpp>
#include <catena/training/updater.hpp>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace catena {

namespace detail {
class Team;
/// Returns the team of the updater's first distributed optimizer, or null if it has none.
Team* team_of(Updater& updater);
}  // namespace detail

/// Options for Trainer.
struct TrainerOptions {
  /// The length of the training, such as `epochs(20)`, or any trigger that ends the training when it fires.
  Trigger stop = epochs(1);
  /// The folder for logs and other output. `run` creates it.
  std::string out = "result";
};

/// Options for `Trainer::extend`. An option that is not set takes the extension's own default.
struct ExtendOptions {
  /// The trigger that decides in which iterations the extension runs.
  std::optional<Trigger> trigger = {};
  /// The extension's priority: higher ones run first. The namespace `priority` has the usual values.
  std::optional<int> priority = {};
  /// The extension's name. If it is taken, "_1", "_2" and so on is appended.
  std::string name = {};
};

/// The training loop. In each iteration, the updater takes a step, and then the extensions whose triggers fire run.
///
///     Trainer trainer(StandardUpdater(SerialIterator(train, 64), optimizer, model), {.stop = epochs(20)});
///     trainer.extend(extensions::LogReport());
///     trainer.extend(extensions::PrintReport({"epoch", "main/loss"}));
///     trainer.run();
class Trainer {
 public:
  template <std::derived_from<Updater> Step>
  explicit Trainer(Step updater, TrainerOptions options = {})
      : updater_(std::make_unique<Step>(std::move(updater))), options_(std::move(options)) {}
  Trainer(const Trainer&) = delete;
  Trainer& operator=(const Trainer&) = delete;
  ~Trainer() = default;

  /// Adds an extension, or any callable that takes `Trainer&`, and returns a reference to the trainer's own copy.
  /// Throws a ValueError once `run` has been called.
  template <std::derived_from<Extension> T>
  T& extend(T extension, ExtendOptions options = {}) {
    return static_cast<T&>(add(std::make_unique<T>(std::move(extension)), std::move(options)));
  }
  template <std::invocable<Trainer&> Callable>
    requires(!std::derived_from<Callable, Extension>)
  Extension& extend(Callable callable, ExtendOptions options = {}) {
    return add(wrap(std::move(callable)), std::move(options));
  }
  /// Returns the extension of that name. Throws an IndexError if there is none.
  Extension& extension(std::string_view name) const;
  /// Returns all extensions, in the order in which they run.
  std::vector<Extension*> extensions() const;

  /// Trains until the stop trigger fires or `stop` is called. An exception from a step or an extension is rethrown
  /// after the extensions' `on_error` and `finalize`. A second call throws a ValueError.
  void run();
  /// Ends the training once the present iteration is over. Any thread may call it.
  void stop() noexcept { is_stopped_ = true; }
  /// Whether `stop` was called.
  bool is_stopped() const noexcept { return is_stopped_; }

  /// The updater, which takes the training steps.
  Updater& updater() const noexcept { return *updater_; }
  /// The number of steps so far.
  std::int64_t iteration() const noexcept { return updater_->iteration(); }
  /// The number of completed epochs.
  std::int64_t epoch() const { return static_cast<std::int64_t>(epoch_detail()); }
  /// The number of epochs so far, including the fraction of the current one.
  double epoch_detail() const { return updater_->epoch_detail(); }
  /// This process's rank if an optimizer is distributed, and 0 otherwise.
  int rank() const;
  /// The seconds spent in training, including those before a resumed snapshot. In a distributed job, every rank gets
  /// rank 0's time at the end of the last step.
  double elapsed_time() const;
  /// The values that were reported in the current iteration.
  Observation& observation() noexcept { return observation_; }
  /// The reporter, which maps each reporting object to the prefix of its keys.
  Reporter& reporter() noexcept { return reporter_; }
  ///@{
  /// The stop trigger and the output folder from TrainerOptions.
  const Trigger& stop_trigger() const noexcept { return options_.stop; }
  const std::string& out() const noexcept { return options_.out; }
  ///@}

  /// Saves or loads the updater, the triggers, the extensions, the elapsed time and this thread's default generator.
  void serialize(Serializer& serializer);

 private:
  struct Entry {
    std::unique_ptr<Extension> extension;
    Trigger trigger;
    int priority;
  };

  static std::unique_ptr<Extension> wrap(std::function<void(Trainer&)> function);
  Extension& add(std::unique_ptr<Extension> extension, ExtendOptions options);
  Extension* find(std::string_view name) const;
  bool should_stop();
  bool goes_on();
  bool runs_here(const Entry& entry) const;
  double own_seconds() const;
  void call_extension(const Entry& entry, void (Extension::*call)(Trainer&));
  void loop();

  std::unique_ptr<Updater> updater_;
  TrainerOptions options_;
  std::vector<Entry> entries_;  // by falling priority
  Reporter reporter_;
  Observation observation_;
  bool has_run_ = false;
  std::atomic<bool> is_stopped_ = false;
  double earlier_seconds_ = 0;
  std::optional<double> started_at_;  // set while it runs
  detail::Team* team_ = nullptr;      // set while it runs in a distributed job
  double agreed_seconds_ = 0;
  std::map<std::string, Array> pooled_state_;  // what all ranks' models carry, while the leader takes a snapshot
};

}  // namespace catena
