// A recorded step as data: kernels that read and write views of numbered buffers. The passes rewrite it, and a Replay
// runs it.
#pragma once

#include <algorithm>
#include <catena/core/random.hpp>

#include "array/recording.hpp"
#include "kernels/launch.hpp"

namespace catena::detail::capture {

inline constexpr int none = -1;

/// Where a buffer's memory comes from in a replay.
enum class Origin : std::uint8_t {
  temporary,  // the arena
  output,     // a new array in each call, because it outlives the step
  input,      // the array in one of the step's slots, such as an argument or a parameter
  external,   // an array that the step reaches in some other way, such as a lambda's capture
  constant,   // the plan's own copy of values that the host computed
  number,     // the plan's own array, which the host fills before each use
};

/// What stands for one storage of the recorded call.
struct Buffer {
  Origin origin;
  Device device;
  std::int64_t bytes;
  /// For an input, the slot of its first array.
  int slot = none;
  /// For an external buffer, the storage, which may be used only while its `life` lasts.
  Storage* storage = nullptr;
  std::weak_ptr<void> life = {};
  /// For a constant or a number, an array that covers the storage.
  Array contents = {};
  bool is_argument = false;
};

struct Layout {
  static Layout of(const Array& array) { return {array.dtype(), array.device(), array.shape(), array.strides()}; }
  bool describes(const ArrayBody& body) const {
    bool is_same = dtype == body.dtype && device == body.device && shape.size() == body.shape.size();
    // Each replay checks every member, and this is quicker than two calls of memcmp.
    for (int i = 0; is_same && i < shape.size(); ++i)
      is_same = shape.begin()[i] == body.shape.begin()[i] && strides.begin()[i] == body.strides.begin()[i];
    return is_same;
  }
  std::int64_t size() const { return shape.total_size(); }
  /// Whether the elements fill their range of memory.
  bool is_dense() const;
  /// The bytes that the elements reach, counted from the first element.
  std::pair<std::int64_t, std::int64_t> extent() const;
  bool operator==(const Layout&) const = default;

  Dtype dtype = Dtype::float32;
  Device device = {};
  Shape shape = {};
  Ints strides = {};
};

struct View : Layout {
  /// The view that takes all bytes of a buffer.
  static View bytes_of(int buffer, const Device& device, std::int64_t bytes) {
    return {{Dtype::uint8, device, {bytes}, {1}}, buffer, 0};
  }
  bool operator==(const View&) const = default;

  /// It is `none` for an absent array or a scalar.
  int buffer = none;
  /// In bytes, from the start of the buffer or, for an input, from the first element of its slot's array.
  std::int64_t offset = 0;
};

/// One array or scalar among a kernel's arguments and results.
struct Use {
  View view;
  bool reads = true;
  bool writes = false;
  Scalar scalar = {};
};

/// An elementwise call. Its first `outputs` uses are written.
struct Part {
  AnyFormula formula;
  std::vector<Use> uses;
  std::size_t outputs = 1;
};

/// An array that a kernel allocates for itself.
struct Allocation {
  Device device;
  std::int64_t bytes;
  /// The buffer of the result that it becomes, if it does.
  int result = none;
  /// Otherwise it shares a buffer with those of the same number, whose lives do not overlap.
  int share = none;
};

/// Hands a value to the host: to the caller, to a member, to a variable as its gradient, or to the reporter.
struct Delivery {
  enum class Kind : std::uint8_t { result, member, gradient, report };

  Kind kind;
  /// The slot of the member or the variable.
  int slot = none;
  /// Positions among the uses of the step, or `none`. The second is the float32 sum of a 16-bit gradient, or a report's
  /// weight.
  int value = none;
  int second = none;
  /// Whether the variable had a graph, which a replay does not make.
  bool had_graph = false;
  /// What a gradient is multiplied by: a fixed number, or the scale with that index.
  double loss_scale = 1;
  int scale = none;
  std::string key = {};
  const void* observer = nullptr;

  bool operator==(const Delivery&) const = default;
};

/// Takes the numbers for one draw from a generator.
struct Reservation {
  Recording::Reserve function;
  Generator* generator;
  std::uint64_t blocks;
  bool draws_alike;
  int draw;

  bool operator==(const Reservation&) const = default;
};

/// Fills a buffer with an optimizer's loss scale.
struct ScaleQuery {
  std::function<double()> current;
  int scale;
  Array number;
};

/// What the host does between kernels, in this order. A trace starts and ends with a stop.
struct Stop {
  std::vector<Delivery> deliveries = {};
  std::function<void()> action = {};
  /// These serve the kernels up to the next stop.
  std::vector<Reservation> reservations = {};
  std::vector<ScaleQuery> scales = {};
};

struct Step {
  const char* kind;
  Device device = {};
  /// The arrays among the arguments in their order, and then the `results`.
  std::vector<Use> uses = {};
  std::size_t results = 0;
  KernelCall::Rerun rerun = nullptr;
  /// Only the settings point anywhere, and `settings` owns them. They hold no arrays.
  std::vector<KernelCall::Argument> arguments = {};
  std::vector<std::shared_ptr<void>> settings = {};
  /// The settings as numbers, for comparing two recordings.
  std::vector<std::int64_t> signature = {};
  std::vector<Allocation> allocations = {};
  /// The reservation that the step's Draw comes from.
  int draw = none;
  Modes modes = {};
  /// The path of the link that was running, if any.
  const std::string* place = nullptr;
  /// Whether the host only queued work on a GPU, and neither sent data nor waited.
  bool only_queues = false;

  /// The calls of a fused step, in order. Their intermediate values are not among `uses`.
  std::vector<Part> parts = {};
  /// The elementwise step that this kernel may run on its blocks.
  std::shared_ptr<Step> rider = {};
  bool rider_leads = false;
  /// It is set if the step is no kernel.
  std::shared_ptr<Stop> stop = {};
};

struct Trace {
  Buffer& buffer(int index) { return buffers[static_cast<std::size_t>(index)]; }
  const Buffer& buffer(int index) const { return buffers[static_cast<std::size_t>(index)]; }
  int add(Buffer added) {
    buffers.push_back(std::move(added));
    return static_cast<int>(buffers.size()) - 1;
  }
  bool is_temporary(int index) const { return index != none && buffer(index).origin == Origin::temporary; }

  std::vector<Buffer> buffers;
  std::vector<Step> steps;
  int draws = 0;
  int scales = 0;
};

/// Calls `visit` for each use of a buffer by a step or by its rider.
template <class AnyStep, class Visit>
void for_each_use(AnyStep& step, const Visit& visit) {
  for (auto* part : {&step, static_cast<AnyStep*>(step.rider.get())}) {
    for (std::size_t i = 0; part != nullptr && i < part->uses.size(); ++i) {
      if (part->uses[i].view.buffer != none) visit(part->uses[i]);
    }
  }
}

/// Whether the two steps must keep their order.
bool depend(const Step& a, const Step& b);
/// The steps for a copy and for an elementwise call.
Step copy_step(const View& source, const View& target);
Step map_step(const Part& call, const Step& like);
/// The call of a "map" step.
Part call_of(const Step& step);
/// A kernel's name or that of its formula, and the link that ran it.
std::string name_of(const Step& step);
/// Says how a later recording differs from an earlier one, if it does.
std::optional<std::string> difference(const Trace& earlier, const Trace& later);

}  // namespace catena::detail::capture
