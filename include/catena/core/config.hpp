#pragma once

#include <catena/core/dtype.hpp>
#include <type_traits>
#include <utility>

namespace catena {

namespace detail {

/// The modes that decide how a function rounds. A function stores them, and its backward pass repeats them.
struct Precision {
  bool allow_tf32 = false;
  bool exact_convolutions = false;
  Dtype autocast = Dtype::float32;

  friend bool operator==(const Precision&, const Precision&) = default;
};

/// The modes of a thread that users can see.
struct Config : Precision {
  bool train = true;
  bool enable_backprop = true;
  bool strict_devices = false;
  bool recomputing = false;

  friend bool operator==(const Config&, const Config&) = default;
};

// The library holds the variable. An inline one would exist once more in a program compiled with hidden visibility.
Config& thread_config() noexcept;

/// Gives a variable another value until the end of the scope.
template <class T>
class ScopedValue {
 public:
  [[nodiscard]] ScopedValue(T& variable, std::type_identity_t<T> value) noexcept  // NOLINT(*-unnecessary-value-param)
      : variable_(variable), previous_(std::exchange(variable, std::move(value))) {}
  ScopedValue(const ScopedValue&) = delete;
  ScopedValue& operator=(const ScopedValue&) = delete;
  ~ScopedValue() { variable_ = previous_; }

 private:
  T& variable_;
  T previous_;
};

}  // namespace detail

/// Whether this thread is in training mode, which layers such as dropout and batch normalization consult. The default
/// is true.
inline bool is_training() noexcept { return detail::thread_config().train; }
/// Whether operations on this thread record a graph. The default is true.
inline bool is_backprop_enabled() noexcept { return detail::thread_config().enable_backprop; }

/// Whether `F::forget` is running its function again for backward. Code with side effects, such as updating a counter
/// or running statistics, should skip them while this is true.
inline bool is_recomputing() noexcept { return detail::thread_config().recomputing; }

/// Sets `is_training()` until the end of the scope.
struct TrainMode : detail::ScopedValue<bool> {
  [[nodiscard]] explicit TrainMode(bool train = true) noexcept : ScopedValue(detail::thread_config().train, train) {}
};

/// Turns `is_training()` off until the end of the scope. Graphs are still recorded.
struct EvalMode : TrainMode {
  [[nodiscard]] EvalMode() noexcept : TrainMode(false) {}
};

/// Sets `is_backprop_enabled()` until the end of the scope.
struct EnableBackprop : detail::ScopedValue<bool> {
  [[nodiscard]] explicit EnableBackprop(bool enable = true) noexcept
      : ScopedValue(detail::thread_config().enable_backprop, enable) {}
};

/// Records no graph until the end of the scope.
struct NoBackprop : EnableBackprop {
  [[nodiscard]] NoBackprop() noexcept : EnableBackprop(false) {}
};

/// Until the end of the scope, CUDA may round the float32 inputs of products and convolutions to TF32, which has 10
/// bits of fraction and runs on tensor cores. The backward pass of a function repeats the choice of its forward pass.
struct AllowTf32 : detail::ScopedValue<bool> {
  [[nodiscard]] explicit AllowTf32(bool allow = true) noexcept
      : ScopedValue(detail::thread_config().allow_tf32, allow) {}
};

/// Until the end of the scope, an operation that would fall back to the CPU by copying its arrays there throws
/// DeviceError instead.
struct StrictDevices : detail::ScopedValue<bool> {
  [[nodiscard]] explicit StrictDevices(bool strict = true) noexcept
      : ScopedValue(detail::thread_config().strict_devices, strict) {}
};

}  // namespace catena
