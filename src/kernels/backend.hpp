// The interface that a device implements, and the types that its kernels take. Code outside the back ends runs a kernel
// only through `launch`.
#pragma once

#include <atomic>
#include <catena/core/array.hpp>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "array/allocator.hpp"
#include "base/immovable.hpp"
#include "formula/formula.hpp"

namespace catena::detail {

class Collectives;

enum class Reduction : std::uint8_t { sum, max, min, argmax };

struct MatmulOptions {
  const Array* bias = nullptr;  // contiguous, one value for each column
  bool transpose_a = false;
  bool transpose_b = false;
  bool accumulate = false;  // add to the output
};

/// Describes a gather or a scatter. The contiguous arrays are seen as a table of shape (outer, size, inner) and entries
/// of shape (outer, count, inner). The indices have shape (count), or (outer, count, inner) if `per_element`.
struct Lookup {
  std::int64_t outer = 1;
  std::int64_t size = 0;
  std::int64_t count = 0;
  std::int64_t inner = 1;
  bool per_element = false;
  /// An index with this value gathers zeros and scatters nothing. Any other outside [0, size) is an IndexError.
  std::optional<std::int64_t> ignored = {};
  // These two names appear in errors. They must be string literals, because a GPU may report a bad index after the call
  // has returned.
  std::string_view operation = {};
  std::string_view index_name = "index";
  /// The indexed axis in the table's real shape, if `size` comes from a single axis.
  int axis = 0;

  std::string describe_bad_index(std::int64_t position, std::int64_t value) const;
};

/// Describes an array of random numbers. On every back end, element i comes from word `i % 4` of the Philox block
/// `position + i / 4`.
struct Draw {
  enum class Kind : std::uint8_t { uniform, normal, integers };

  Kind kind = Kind::uniform;
  Scalar first;   // the low bound or the mean
  Scalar second;  // the high bound or the standard deviation
  std::uint64_t seed = 0;
  std::uint64_t position = 0;
  /// If this is defined, a GPU reads the seed and the position from its two int64 elements instead.
  Array stored = {};

  /// The largest value that a uniform draw may give in `dtype`, so that rounding never reaches the excluded high bound.
  double highest_uniform(Dtype dtype) const;
};

/// A window that slides over the spatial axes, which follow the batch and channel axes. Each list has an entry for
/// each spatial axis.
struct Window {
  Ints size;
  Ints stride;
  Ints pad;
  Ints dilation;
  Ints input;   // the spatial sizes of the input
  Ints output;  // the number of window positions; the last one may reach beyond the padding
  std::int64_t groups = 1;
  bool covers_all = false;  // whether `output` was rounded up; the ONNX exporter needs that for other input sizes

  int ndim() const noexcept { return size.size(); }
};

/// A pair of per-channel statistics, such as the mean and the variance.
using ChannelSums = std::pair<Array, Array>;

/// The results of max pooling. A tap is one position within a window.
struct Pooled {
  Array values;
  Array taps;  // int32: the row-major position of each maximum within its window
};

/// Counts what a device has done so far. Tests use it to show which path a call took.
struct Counters {
  std::atomic<std::int64_t> fallbacks = 0;      // operations whose arrays were copied to the fallback device
  std::atomic<std::int64_t> library_calls = 0;  // products and convolutions that a vendor's library ran
  std::atomic<std::int64_t> graph_launches = 0;
  std::atomic<std::int64_t> uploads = 0;
  std::atomic<std::int64_t> waits = 0;  // times that the host waited for the device
};

/// A function that throws one type of error, such as `raise_as<ValueError>`. A GPU keeps it until a check fails.
using Raise = void (*)(const std::string& message);
template <class E>
[[noreturn]] void raise_as(const std::string& message) {
  throw E(message);
}

/// The operands of one call of `Backend::map`.
struct MapCall {
  std::span<const Array* const> outputs;
  std::span<const Operand> inputs;
};

/// Kernels with fixed arguments, which a GPU takes in one launch.
class KernelGraph : Immovable {
 public:
  virtual ~KernelGraph() = default;
  virtual void launch() = 0;
};

/// The kernels of one device. Their callers have checked the arguments, and have ruled out empty outputs and outputs
/// that partly overlap an input. A back end lives as long as the process. The kernels of whole layers are not here, but
/// in the families of kernels/layers, so that a static link leaves out those that a program does not use.
class Backend : Immovable {
 public:
  Backend(std::string name, bool is_host) : is_host_(is_host), name_(std::move(name)) { name_text_ = name_.c_str(); }
  virtual ~Backend() = default;

  const std::string& name() const noexcept { return name_; }
  bool is_host() const noexcept { return is_host_; }
  virtual CachingAllocator& allocator() = 0;
  virtual void synchronize() = 0;
  /// Whether a storage's `data` is an address, to which an offset can be added.
  virtual bool has_addresses() const { return true; }
  virtual bool has_graphs() const { return false; }
  /// Collects the kernels that `queue` launches on this thread, without running them. It must neither send data nor
  /// wait. The result is null if the device refuses.
  virtual std::unique_ptr<KernelGraph> capture(const std::function<void()>& /*queue*/) { return nullptr; }

  /// Copies `source` to `target`, broadcasting it and converting its dtype. One of the two arrays may be in host memory
  /// instead of on this device.
  virtual void copy(const Array& source, const Array& target) = 0;
  virtual void fill(Scalar value, const Array& target) = 0;
  /// Applies an elementwise formula, computing in `compute_dtype`. The inputs broadcast to the shape of the outputs.
  virtual void map(AnyFormula formula, std::span<const Array* const> outputs, std::span<const Operand> inputs) = 0;
  /// Several calls of `map`, none of which writes what another uses. Only a MapQueue calls this.
  virtual void map_each(AnyFormula formula, std::span<const MapCall> calls) {
    for (const MapCall& call : calls) map(formula, call.outputs, call.inputs);
  }
  /// Reduces x over `axes`, which are sorted and cover at least one element. `out` is contiguous, and has the other
  /// axes in their order.
  virtual void reduce(Reduction reduction, const Array& x, const Ints& axes, const Array& out) = 0;
  /// A batched matrix product over the last two axes of floating-point arrays whose other axes agree. `out` is
  /// contiguous.
  virtual void matmul(const Array& a, const Array& b, const Array& out, const MatmulOptions& options) = 0;
  /// Copies from `table` to `entries`.
  virtual void gather(const Lookup& lookup, const Array& table, const Array& indices, const Array& entries) = 0;
  /// Stores `entries` in `table`, or adds them to it, in the order of the indices.
  virtual void scatter(const Lookup& lookup, const Array& table, const Array& indices, const Array& entries,
                       bool add) = 0;
  /// Writes the int64 positions that put each row of the contiguous matrix x in order. Equal elements keep their
  /// order, and NaN counts as the largest.
  virtual void argsort(const Array& x, const Array& positions, bool descending) = 0;
  virtual void random(const Draw& draw, const Array& out) = 0;
  /// Raises unless the single `number` is finite. As with a bad index, a device may do so at the next wait.
  virtual void require_finite(const Array& number, Raise raise, const std::string& message);

  // The fast kernels are optional, and allocate their own results. They are never given an empty array. A back end
  // declines a call by returning undefined arrays, and the caller then runs the composite.

  virtual Array convolution(const Window& /*window*/, const Array& /*x*/, const Array& /*w*/, const Array& /*b*/) {
    return {};
  }
  virtual Array convolution_input_grad(const Window& /*window*/, const Array& /*gy*/, const Array& /*w*/) { return {}; }
  virtual Array convolution_weight_grad(const Window& /*window*/, const Array& /*x*/, const Array& /*gy*/) {
    return {};
  }
  virtual Pooled max_pooling(const Window& /*window*/, const Array& /*x*/) { return {}; }
  virtual Array max_pooling_grad(const Window& /*window*/, const Array& /*gy*/, const Array& /*taps*/) { return {}; }
  /// The mean and the biased variance over `axes`.
  virtual ChannelSums moments(const Array& /*x*/, const Ints& /*axes*/) { return {}; }
  /// The sums of gy and of gy * (x - mean) over `axes`. The host takes an undefined mean as 0, and then skips the
  /// first.
  virtual ChannelSums centered_sums(const Array& /*gy*/, const Array& /*x*/, const Array& /*mean*/,
                                    const Ints& /*axes*/) {
    return {};
  }
  /// `centered_sums`, with gy taken as 0 unless `(x - mean) * scale + shift` is positive. An undefined shift is 0.
  virtual ChannelSums rectified_sums(const Array& /*gy*/, const Array& /*x*/, const Array& /*mean*/,
                                     const Array& /*scale*/, const Array& /*shift*/, const Ints& /*axes*/) {
    return {};
  }
  /// Cuts arrays of floats into pieces, and returns a vector of their Euclidean norms times `unit`. Unless `raise` is
  /// null, it raises as `require_finite` does if an array is not finite, with the line of `messages` that has its
  /// number.
  virtual Array piece_norms(std::span<const Operand> /*arrays*/, double /*unit*/, Raise /*raise*/,
                            const std::string& /*messages*/) {
    return {};
  }
  virtual Array softmax(const Array& /*x*/, int /*axis*/, bool /*logarithm*/) { return {}; }
  /// The running sums along an axis. x already has its accumulator dtype.
  virtual Array cumsum(const Array& /*x*/, int /*axis*/) { return {}; }

  /// Direct transfers between devices in different processes, or null if arrays have to go through the host.
  virtual Collectives* collectives() { return nullptr; }

 private:
  // The printers in tools/debuggers read these two at fixed offsets.
  [[maybe_unused]] const char* name_text_ = nullptr;
  bool is_host_;
  std::string name_;

 public:
  Counters counters;
};

/// The back end of `cpu`. It and `get_device` are defined with the back ends, which this layer does not know.
Backend& cpu_backend();

}  // namespace catena::detail
