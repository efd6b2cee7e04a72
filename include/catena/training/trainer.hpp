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
}

/// For Trainer.
struct TrainerOptions {
  /// The length of the training, or a condition that ends it.
  Trigger stop = epochs(1);
  /// The folder for logs and other output. `run` creates it.
  std::string out = "result";
};

/// What is not given comes from the extension.
struct ExtendOptions {
  /// When it runs.
  std::optional<Trigger> trigger = {};
  /// Its place in the order, as in the namespace `priority`.
  std::optional<int> priority = {};
  /// A name that is taken gets "_1", "_2" and so on.
  std::string name = {};
};

/// The training loop: until `stop`, it updates and then runs the extensions whose triggers fire.
class Trainer {
 public:
  template <std::derived_from<Updater> Step>
  explicit Trainer(Step updater, TrainerOptions options = {})
      : updater_(std::make_unique<Step>(std::move(updater))), options_(std::move(options)) {}
  Trainer(const Trainer&) = delete;
  Trainer& operator=(const Trainer&) = delete;
  ~Trainer() = default;

  /// Takes an extension over, and returns it.
  template <std::derived_from<Extension> T>
  T& extend(T extension, ExtendOptions options = {}) {
    return static_cast<T&>(add(std::make_unique<T>(std::move(extension)), std::move(options)));
  }
  template <std::invocable<Trainer&> Callable>
    requires(!std::derived_from<Callable, Extension>)
  Extension& extend(Callable callable, ExtendOptions options = {}) {
    return add(wrap(std::move(callable)), std::move(options));
  }
  /// The extension of that name. Throws if there is none.
  Extension& extension(std::string_view name) const;
  /// In the order in which they run.
  std::vector<Extension*> extensions() const;

  /// A trainer runs once.
  void run();
  /// Ends the training once the present iteration is over. Any thread may call it.
  void stop() noexcept { is_stopped_ = true; }
  /// Whether `stop` was called.
  bool is_stopped() const noexcept { return is_stopped_; }

  /// What takes the steps.
  Updater& updater() const noexcept { return *updater_; }
  /// The number of steps so far.
  std::int64_t iteration() const noexcept { return updater_->iteration(); }
  /// The number of completed passes.
  std::int64_t epoch() const { return static_cast<std::int64_t>(epoch_detail()); }
  /// The same with the fraction of the present one.
  double epoch_detail() const { return updater_->epoch_detail(); }
  /// This process's rank if an optimizer is distributed, and else 0.
  int rank() const;
  /// Seconds of training, those before it was saved and loaded included. In a distributed job they are rank 0's at the
  /// end of the last step.
  double elapsed_time() const;
  /// What was reported in the present iteration.
  Observation& observation() noexcept { return observation_; }
  /// Names the objects that report.
  Reporter& reporter() noexcept { return reporter_; }
  ///@{
  /// As in the options.
  const Trigger& stop_trigger() const noexcept { return options_.stop; }
  const std::string& out() const noexcept { return options_.out; }
  ///@}

  /// The updater, triggers and extensions, and this thread's default generator.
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
  void loop();
  void match_foreign_extensions(const Serializer& serializer) const;

  std::unique_ptr<Updater> updater_;
  TrainerOptions options_;
  std::vector<Entry> entries_;  // by falling priority
  Reporter reporter_;
  Observation observation_;
  bool has_run_ = false;
  std::atomic<bool> is_stopped_ = false;
  double earlier_seconds_ = 0;
  std::optional<double> started_at_;  // while it runs
  detail::Team* team_ = nullptr;      // the same, in a distributed job
  double agreed_seconds_ = 0;
};

}  // namespace catena
