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

struct TrainerOptions {
  Trigger stop = epochs(1);
  /// The folder for logs and other output. `run` creates it.
  std::string out = "result";
};

/// What is not given comes from the extension.
struct ExtendOptions {
  std::optional<Trigger> trigger = {};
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
  Extension& extension(std::string_view name) const;
  /// In the order in which they run.
  std::vector<Extension*> extensions() const;

  /// A trainer runs once.
  void run();
  /// Ends the training once the present iteration is over. Any thread may call it.
  void stop() noexcept { is_stopped_ = true; }
  bool is_stopped() const noexcept { return is_stopped_; }

  Updater& updater() const noexcept { return *updater_; }
  std::int64_t iteration() const noexcept { return updater_->iteration(); }
  std::int64_t epoch() const { return static_cast<std::int64_t>(epoch_detail()); }
  double epoch_detail() const { return updater_->epoch_detail(); }
  /// Seconds of training, those before it was saved and loaded included.
  double elapsed_time() const;
  /// What was reported in the present iteration.
  Observation& observation() noexcept { return observation_; }
  Reporter& reporter() noexcept { return reporter_; }
  const Trigger& stop_trigger() const noexcept { return options_.stop; }
  const std::string& out() const noexcept { return options_.out; }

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
};

}  // namespace catena
