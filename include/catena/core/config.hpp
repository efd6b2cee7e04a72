#pragma once

#include <utility>

namespace catena {

namespace detail {

struct Config {
  bool train = true;
  bool enable_backprop = true;
  bool fast_kernels = true;  // off, operations run their composite definitions
};

inline constinit thread_local Config config;

template <bool Config::* Flag>
class ConfigScope {
 public:
  [[nodiscard]] explicit ConfigScope(bool value) noexcept : previous_(std::exchange(config.*Flag, value)) {}
  ConfigScope(const ConfigScope&) = delete;
  ConfigScope& operator=(const ConfigScope&) = delete;
  ~ConfigScope() { config.*Flag = previous_; }

 private:
  bool previous_;
};

}  // namespace detail

/// Whether dropout and batch normalization on this thread behave as in training. True at first.
inline bool is_training() noexcept { return detail::config.train; }
/// Whether operations on this thread record a graph. True at first.
inline bool is_backprop_enabled() noexcept { return detail::config.enable_backprop; }

/// Sets `is_training()` until the end of the scope.
struct TrainMode : detail::ConfigScope<&detail::Config::train> {
  [[nodiscard]] explicit TrainMode(bool train = true) noexcept : ConfigScope(train) {}
};

/// Turns `is_training()` off until the end of the scope. Graphs are still recorded.
struct EvalMode : TrainMode {
  [[nodiscard]] EvalMode() noexcept : TrainMode(false) {}
};

/// Sets `is_backprop_enabled()` until the end of the scope.
struct EnableBackprop : detail::ConfigScope<&detail::Config::enable_backprop> {
  [[nodiscard]] explicit EnableBackprop(bool enable = true) noexcept : ConfigScope(enable) {}
};

/// Records no graph until the end of the scope.
struct NoBackprop : EnableBackprop {
  [[nodiscard]] NoBackprop() noexcept : EnableBackprop(false) {}
};

}  // namespace catena
