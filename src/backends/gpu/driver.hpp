#pragma once

#include <catena/core/error.hpp>
#include <memory>
#include <span>
#include <string>

#include "backends/matrix_product.hpp"
#include "base/immovable.hpp"
#include "kernels/backend.hpp"
#include "platform/process.hpp"

namespace catena::gpu {

using namespace detail;

class Ledger;

/// The message for the child of a fork that tries to use its parent's driver.
inline constexpr const char* inherited_driver_advice =
    "this process is the child of a fork, and cannot use a GPU driver that its parent had started; "
    "fork before any GPU is listed or used, or start a new program with exec";

/// One of a convolution's three passes, which computes the array that `result` names from the other two: the output y,
/// or the gradient for x or w. All three arrays are dense and channels-last.
struct Convolution {
  enum class Result : std::uint8_t { y, x, w };

  Result result;
  const Window& window;
  const Array& x;
  const Array& w;
  const Array& y;
};

/// A marker in a device's queue. It is passed when all work that was sent before it has finished.
class Fence : Immovable {
 public:
  virtual ~Fence() = default;

  virtual bool is_passed() = 0;
  virtual void wait() = 0;
};

/// The interface behind which CUDA and OpenCL differ. The device runs its work in the order in which it was sent, so a
/// freed block can be reused at once. Any thread may call any method.
class Driver : public MemorySource {
 public:
  struct Traits {
    /// Source text that defines the types and macros which source.cpp lists.
    std::string_view dialect = {};
    /// The compiler's version and options: everything but the source that a compiled kernel depends on.
    std::string compiler = {};
    bool has_float64 = true;
    /// Whether a block is an address, and whether `capture` works.
    bool has_addresses = false;
    bool has_graphs = false;
    /// Whether `multiply_with_bias` is worth asking.
    bool adds_bias = false;
    /// Whether the dialect's MMA works.
    bool has_tensor_cores = false;
    /// If true, the paths that Trials guard are taken without one.
    bool is_trusted = false;
    /// Whether to unroll loops. On a GPU that keeps small arrays in registers; on a CPU it only slows the compiler.
    bool unrolls = true;
    /// The number of threads in a work-group (a block, in CUDA). It is a power of two.
    std::int64_t group = 256;
    /// The most bytes of a kernel's arguments. OpenCL promises this many.
    std::int64_t argument_bytes = 1024;
    /// The most elements in one elementwise launch, because its kernel indexes them with 31 bits.
    std::int64_t most_elements = std::int64_t{1} << 31;
  };

  using Kernel = void*;
  struct Compiled {
    Kernel kernel;
    std::string binary;
  };

  /// Compiles source text that has one kernel, named `run`.
  virtual Compiled compile(const std::string& source) = 0;
  /// Loads a binary that `compile` returned earlier. Returns null if the device refuses it.
  virtual Kernel load(const std::string& binary) = 0;
  /// Launches `groups` work-groups. The kernel's arguments are the memory blocks, and then one struct of all the words.
  virtual void launch(Kernel kernel, std::int64_t groups, std::span<void* const> blocks,
                      std::span<const std::int64_t> words) = 0;

  /// See `Backend::capture`.
  virtual std::unique_ptr<KernelGraph> capture(const std::function<void()>& /*queue*/) { return nullptr; }

  /// Returns pinned host memory, which the device can read on its own, or null if none is left. It is never freed.
  virtual std::byte* allocate_pinned(std::int64_t bytes) = 0;
  /// Starts a copy to the device and returns at once. `pinned` must not change until a later fence is passed.
  virtual void write(void* block, std::int64_t offset, const std::byte* pinned, std::int64_t bytes) = 0;
  /// Copies to the host, and waits until that is done.
  virtual void read(void* block, std::int64_t offset, std::byte* host, std::int64_t bytes) = 0;
  virtual std::unique_ptr<Fence> make_fence() = 0;
  /// Waits until all work that was sent has finished.
  virtual void wait() = 0;

  /// Whether the BLAS library takes this dtype.
  virtual bool multiplies(Dtype dtype) const = 0;
  /// Returns false, having done nothing, if the sizes are too large for the library.
  virtual bool multiply(const MatrixProduct& product) = 0;
  /// Computes a single product plus a bias for each column in one call. Returns false, having done nothing, if it
  /// cannot.
  virtual bool multiply_with_bias(const MatrixProduct& /*product*/, const Array& /*bias*/) { return false; }
  /// Whether the driver has a convolution library. If not, callers need not lay out arrays for `convolve`.
  virtual bool convolves() { return false; }
  /// Returns false, having done nothing, if the library has no fitting algorithm.
  virtual bool convolve(const Convolution& /*convolution*/) { return false; }

  /// Returns the direct transfers between GPUs, such as NCCL, or null if the driver has none.
  virtual Collectives* collectives() { return nullptr; }

  /// Whether this process is the child of a fork, and its parent opened the device. No other method may be called then.
  bool is_inherited() const noexcept { return origin_.is_inherited(); }
  /// Throws a DeviceError if the driver is inherited. Call it before taking any lock, because a thread of the parent
  /// may have held that lock at the fork.
  void require_own_process() const {
    if (is_inherited()) throw DeviceError(inherited_driver_advice);
  }

  // The child of a fork cannot allocate, but it can drop the arrays that it inherited without calling the driver.
  void* allocate(std::int64_t bytes) final {
    require_own_process();
    return allocate_block(bytes);
  }
  void free(void* block, std::int64_t bytes) noexcept final { is_inherited() ? void() : free_block(block, bytes); }
  void settle() noexcept final { is_inherited() ? void() : settle_blocks(); }

  Traits traits;
  Ledger* ledger = nullptr;

 private:
  /// These do the work of the three methods of MemorySource.
  virtual void* allocate_block(std::int64_t bytes) = 0;
  virtual void free_block(void* block, std::int64_t bytes) noexcept = 0;
  virtual void settle_blocks() noexcept {}

  ProcessMark origin_;
};

}  // namespace catena::gpu
