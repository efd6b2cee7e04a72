// What the library tells a step that is being recorded, besides its kernels. src/capture implements it. Code that keeps
// state on the host, or decides by an array's values, must report here, or else a replay would miss it.
#pragma once

#include <catena/core/array.hpp>
#include <functional>
#include <string>

#include "base/thread_context.hpp"

namespace catena {
class Generator;
class Link;
struct Observed;
}  // namespace catena

namespace catena::detail {

struct VariableBody;

/// Gives new arrays their memory while it is `thread_context.array_source`.
class ArraySource {
 public:
  virtual ~ArraySource() = default;

  /// Sets the storage and the offset of a new array.
  virtual void provide(ArrayBody& body) = 0;

  /// Whether kernels must take their scratch memory and packed weights from here too, so that they need no lock.
  bool is_real_time = false;
};

inline bool runs_in_real_time() noexcept {
  return thread_context.array_source != nullptr && thread_context.array_source->is_real_time;
}

enum class GradientUse : std::uint8_t { read, clear, replace, accumulate };

/// It is `thread_context.recording` while the step runs, except inside a kernel or `run_each_time`.
class Recording {
 public:
  /// Advances a generator, or the default one for null, by some blocks, and returns where they start.
  using Reserve = Generator (*)(Generator* given, std::uint64_t blocks);

  virtual ~Recording() = default;

  /// Says why the step cannot be replayed, as in "it talks to other processes".
  virtual void refuse(const std::string& reason) = 0;
  /// Lets the step be replayed only while the condition holds.
  virtual void expect(std::function<bool()> condition) = 0;
  /// The same for the elements of an array, from which a cached result was computed.
  virtual void expect_unchanged(const Array& array) = 0;
  /// Runs code without recording its kernels, now and at this place in each replay. `name` must be a literal. Two
  /// recordings differ if their actions have different owners.
  virtual void run_each_time(const char* name, const void* owner, std::function<void()> action) = 0;

  /// Called before C++ code reads an array's elements or, with `may_write`, gets to change them.
  virtual void on_host_access(const Array& array, bool may_write) = 0;
  virtual Generator reserve(Reserve function, Generator* given, std::uint64_t blocks) = 0;
  virtual void on_destroyed(const Generator& generator) noexcept = 0;
  virtual void on_report(std::string_view key, const void* observer, const Observed& observed) = 0;
  virtual void on_call(Link& link) = 0;
  /// Called before a variable's gradient is used.
  virtual void on_gradient(VariableBody& variable, GradientUse use) = 0;
  /// Says that an optimizer has handed out its loss scale, and how to ask for it again.
  virtual void on_loss_scale(const void* optimizer, std::function<double()> current) = 0;
  /// If `scale` came from an optimizer, returns an array like `loss` that holds the current scale in each replay.
  virtual Array scaled_seed(double scale, const Array& loss) = 0;
};

/// Hides the kernels and the host's doings from a recording until the end of the scope.
struct Unrecorded {
  ScopedValue<KernelObserver*> observer{thread_context.kernel_observer, nullptr};
  ScopedValue<Recording*> recording{thread_context.recording, nullptr};
};

inline void note_host_access(const Array& array, bool may_write) {
  if (thread_context.recording != nullptr) [[unlikely]]
    thread_context.recording->on_host_access(array, may_write);
}

inline void note_gradient(VariableBody& variable, GradientUse use) {
  if (thread_context.recording != nullptr) [[unlikely]]
    thread_context.recording->on_gradient(variable, use);
}

/// `report`, for arrays that are single numbers and belong to nobody else.
void report_as_it_is(std::string_view key, Observed observed, const void* observer);

inline void refuse_recording(const char* reason) {
  if (thread_context.recording != nullptr) thread_context.recording->refuse(reason);
}

}  // namespace catena::detail
