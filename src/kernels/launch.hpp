// Every kernel runs through `launch`. Version counters, the switch for fast kernels and observers attach there, once.
#pragma once

#include <span>
#include <string>
#include <type_traits>
#include <variant>
#include <vector>

#include "array/storage.hpp"
#include "base/thread_context.hpp"
#include "kernels/backend.hpp"

namespace catena::detail {

enum class Bitwise : std::uint8_t;
enum class Special : std::uint8_t;
struct AttentionSettings;
struct CopiedBorders;
struct Resampling;
struct StepLoop;

/// Marks an argument of `launch` that the kernel writes. Any other array is only read, except for the outputs of `map`.
struct Written {
  operator const Array&() const noexcept { return array; }

  const Array& array;
  /// True if the kernel adds to the array or overwrites only a part of it, so that its old values matter.
  bool is_also_read = false;
};

/// One call of a kernel, as a value. Each list is in the order of the kernel's arguments.
struct KernelCall {
  template <class... More>
  using SettingOr = std::variant<const bool*, const int*, const std::int64_t*, const double*, const Scalar*,
                                 const Ints*, const AnyFormula*, const Reduction*, const MatmulOptions*, const Lookup*,
                                 const Draw*, const Window*, const Raise*, const std::string*, const Shape*,
                                 const Device*, const AttentionSettings*, const CopiedBorders*, const Resampling*,
                                 const StepLoop*, const Special*, const Bitwise*, const More*...>;
  /// An argument that is not an array. It points into the caller, so it is valid only during the launch.
  using Setting = SettingOr<>;
  using Argument = SettingOr<Array, Written, std::span<const Array* const>, std::span<const Operand>>;
  /// Runs the same kernel with other arguments of the same types, and returns the results of a fast kernel.
  using Rerun = Arrays (*)(const Device& device, const void* const* arguments);

  /// Each of these files one argument in the lists below.
  void add(const Array& array) { reads.push_back(array); }
  void add(const Written& target) {
    if (target.is_also_read) add(target.array);
    writes.push_back(target.array);
  }
  void add(const std::span<const Array* const>& outputs) {
    for (const Array* output : outputs) writes.push_back(*output);
  }
  void add(const std::span<const Operand>& inputs) {
    for (const Operand& input : inputs) {
      add(input.array != nullptr ? *input.array : Array());
      if (input.array == nullptr) add(input.scalar);
    }
  }
  void add(const MatmulOptions& options) {
    add(options.bias != nullptr ? *options.bias : Array());
    scalars.emplace_back(&options);
  }
  void add(const StepLoop& loop);
  void add(const auto& setting) { scalars.emplace_back(&setting); }

  /// The name of the kernel in `Backend` or in its family, such as "matmul".
  const char* kind;
  Device device;
  /// An undefined array keeps the place of an optional array that is absent, or of a formula's scalar operand.
  Arrays reads = {};
  /// A fast kernel allocates its results, so they are here only after it has run. They are undefined if it declined.
  Arrays writes = {};
  std::vector<Setting> scalars = {};
  /// All arguments, as the kernel gets them.
  std::vector<Argument> arguments = {};
  Rerun rerun = nullptr;
  /// What a fast kernel has returned.
  std::optional<Arrays> results = {};
};

/// Sees each kernel that its thread launches while it is `thread_context.kernel_observer`, but not the kernels that run
/// inside those. Counting, profiling and capture attach here. If a kernel throws, `after` is not called.
class KernelObserver {
 public:
  virtual ~KernelObserver() = default;
  /// Returns true to take over a kernel that returns nothing. `launch` then skips it, and the observer runs it later.
  virtual bool defers(const KernelCall& /*call*/) { return false; }
  /// Runs the kernels that it has deferred.
  virtual void settle() {}
  virtual void before(const KernelCall& /*call*/) {}
  virtual void after(const KernelCall& /*call*/) {}
};

// These overloads say what `launch` does with each type of argument and result.

inline void raise_version(const auto& /*argument*/) {}
inline void raise_version(const Written& target) { storage_of(target.array).raise_version(); }
inline void raise_version(const std::span<const Array* const>& outputs) {
  for (const Array* output : outputs) storage_of(*output).raise_version();
}

inline bool is_empty_array(const auto& /*argument*/) { return false; }
inline bool is_empty_array(const Array& array) { return array.defined() && array.size() == 0; }

inline Arrays as_list(const Array& result) { return {result}; }
inline Arrays as_list(const Pooled& result) { return {result.values, result.taps}; }
inline Arrays as_list(const ChannelSums& result) { return {result.first, result.second}; }
inline Arrays as_list(Arrays results) { return results; }

/// Returns the object that has a kernel on `device`. That is the back end, or else a family of kernels/layers: a struct
/// of function pointers, whose `of(device)` is null for a device that lacks the family.
template <class Kernel, class Owner>
auto* owner_on(const Device& device, Kernel Owner::* /*kernel*/) {
  if constexpr (std::is_same_v<Owner, Backend>) {
    return &backend_of(device);
  } else {
    return Owner::of(device);
  }
}

/// The `KernelCall::Rerun` of a kernel.
template <auto Kernel, class... Types>
Arrays rerun(const Device& device, const void* const* arguments) {
  return [&]<std::size_t... Index>(std::index_sequence<Index...>) {
    const auto run = [&] {
      return (owner_on(device, Kernel)->*Kernel)(*static_cast<const Types*>(arguments[Index])...);
    };
    if constexpr (std::is_void_v<decltype(run())>) {
      run();
      return Arrays();
    } else {
      return as_list(run());
    }
  }(std::index_sequence_for<Types...>());
}

/// The slow path of `launch`, which describes the call to the thread's observer.
template <auto Kernel, class... Types>
[[gnu::cold, gnu::noinline]] auto launch_observed(const char* kind, const Device& device, const Types&... arguments) {
  KernelObserver& observer = *thread_context.kernel_observer;
  const Unrecorded hidden;
  KernelCall call{.kind = kind, .device = device, .arguments = {&arguments...}, .rerun = rerun<Kernel, Types...>};
  (call.add(arguments), ...);
  auto* const owner = owner_on(device, Kernel);
  if constexpr (std::is_void_v<decltype((owner->*Kernel)(arguments...))>) {
    if (observer.defers(call)) return;
    observer.before(call);
    (owner->*Kernel)(arguments...);
    observer.after(call);
  } else {
    observer.before(call);
    auto result = (owner->*Kernel)(arguments...);
    call.results = call.writes = as_list(result);
    observer.after(call);
    return result;
  }
}

/// Runs a kernel of `device`, after raising the version of each array that it writes:
///
///     launch<&Backend::fill>("fill", x.device(), value, Written{x});
///
/// A fast kernel is one that returns its results. They are undefined if fast kernels are switched off, if an argument
/// is an empty array, if the device lacks the kernel's family, or if the kernel declines. The caller then runs the
/// composite.
template <auto Kernel>
auto launch(const char* kind, const Device& device, const auto&... arguments) {
  auto* const owner = owner_on(device, Kernel);
  using Result = decltype((owner->*Kernel)(arguments...));
  if constexpr (!std::is_void_v<Result>) {
    if (owner == nullptr || !thread_context.modes.fast_kernels || (is_empty_array(arguments) || ...)) return Result();
  }
  (raise_version(arguments), ...);
  if (thread_context.kernel_observer != nullptr) return launch_observed<Kernel>(kind, device, arguments...);
  return (owner->*Kernel)(arguments...);
}

}  // namespace catena::detail
