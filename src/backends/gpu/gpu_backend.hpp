#pragma once

#include "backends/gpu/faults.hpp"
#include "backends/gpu/kernels.hpp"
#include "backends/gpu/staging.hpp"
#include "backends/gpu/trials.hpp"
#include "backends/merged_axes.hpp"

namespace catena::gpu {

/// A device with memory of its own, on CUDA or OpenCL. Each kernel family has a file with its source and its launch.
/// No kernel adds atomically, so the same call gives the same bits every time.
class GpuBackend : public Backend {
 public:
  GpuBackend(const std::string& name, std::unique_ptr<Driver> driver);

  Driver& driver() noexcept { return *driver_; }
  Kernels& kernels() noexcept { return kernels_; }
  Trials& trials() noexcept { return trials_; }
  /// False for float64 on a device that lacks it.
  bool computes(Dtype dtype) const noexcept { return dtype != Dtype::float64 || driver_->traits.has_float64; }

  CachingAllocator& allocator() override { return allocator_; }
  void synchronize() override;
  bool has_addresses() const override { return driver_->traits.has_addresses; }
  bool has_graphs() const override { return driver_->traits.has_graphs; }
  std::unique_ptr<KernelGraph> capture(const std::function<void()>& queue) override;
  Collectives* collectives() override { return driver_->collectives(); }

  void copy(const Array& source, const Array& target) override;
  void fill(Scalar value, const Array& target) override;
  void map(AnyFormula formula, std::span<const Array* const> outputs, std::span<const Operand> inputs) override;
  void map_each(AnyFormula formula, std::span<const MapCall> calls) override;
  void reduce(Reduction reduction, const Array& x, const Ints& axes, const Array& out) override;
  void matmul(const Array& a, const Array& b, const Array& out, const MatmulOptions& options) override;
  void gather(const Lookup& lookup, const Array& table, const Array& indices, const Array& entries) override;
  void scatter(const Lookup& lookup, const Array& table, const Array& indices, const Array& entries, bool add) override;
  void argsort(const Array& x, const Array& positions, bool descending) override;
  void random(const Draw& draw, const Array& out) override;
  void require_finite(const Array& number, Raise raise, const std::string& message) override;

  Array convolution(const Window& window, const Array& x, const Array& w, const Array& b) override;
  Array convolution_input_grad(const Window& window, const Array& gy, const Array& w) override;
  Array convolution_weight_grad(const Window& window, const Array& x, const Array& gy) override;
  Pooled max_pooling(const Window& window, const Array& x) override;
  Array max_pooling_grad(const Window& window, const Array& gy, const Array& taps) override;
  ChannelSums moments(const Array& x, const Ints& axes) override;
  ChannelSums centered_sums(const Array& gy, const Array& x, const Array& mean, const Ints& axes) override;
  ChannelSums rectified_sums(const Array& gy, const Array& x, const Array& mean, const Array& scale, const Array& shift,
                             const Ints& axes) override;
  Array piece_norms(std::span<const Operand> arrays, double unit, Raise raise, const std::string& messages) override;
  Array softmax(const Array& x, int axis, bool logarithm) override;

 private:
  struct MapOptions {
    Dtype compute;
    bool moves_bits = false;  // treats every array as integers of its size
    bool is_guarded = false;  // does nothing if this thread has a fault
  };

  /// Launches the elementwise kernel for a tape. Copies and fills use it too.
  void run_map(const Tape& tape, std::span<const Array* const> outputs, std::span<const Operand> inputs,
               const MapOptions& options);
  Call map_call(const Tape& tape, std::span<const Array* const> arrays, std::span<const Operand> inputs,
                const MapOptions& options, const MergedAxes& axes, int width);
  /// Returns false, having done nothing, if the driver cannot add the bias in the same call.
  bool multiply_with_bias(const MatrixProduct& product, const Array& bias);
  void upload(const Array& source, const Array& target);
  void download(const Array& source, const Array& target);
  Faults::Check check_indices(const Lookup& lookup);
  /// Runs one pass in the driver's library. Returns the computed array, or an undefined one if the library declines.
  Array convolve(Convolution::Result result, const Window& window, const Array& x, const Array& w, const Array& y);
  Array convolve_in_library(Convolution::Result result, const Window& window, Array x, Array w, Array y);

  std::unique_ptr<Driver> driver_;
  CachingAllocator allocator_;
  Kernels kernels_;
  Staging staging_;
  Faults faults_;
  Trials trials_;
};

/// The back end of a device that is not in host memory.
inline GpuBackend& gpu_of(const Device& device) { return static_cast<GpuBackend&>(backend_of(device)); }

}  // namespace catena::gpu
