#pragma once

#include "array/layout.hpp"
#include "kernels/backend.hpp"

namespace catena::cpu {

using namespace detail;

/// The back end of devices in host memory. Each family of kernels has a file that divides the work among threads, and
/// one under simd/ with its inner loops. docs/cpu-kernels.md gives an overview.
class CpuBackend : public Backend {
 public:
  explicit CpuBackend(const std::string& name);

  CachingAllocator& allocator() override { return allocator_; }
  void synchronize() override {}

  void copy(const Array& source, const Array& target) override;
  void fill(Scalar value, const Array& target) override;
  void map(AnyFormula formula, std::span<const Array* const> outputs, std::span<const Operand> inputs) override;
  void reduce(Reduction reduction, const Array& x, const Ints& axes, const Array& out) override;
  void matmul(const Array& a, const Array& b, const Array& out, const MatmulOptions& options) override;
  void gather(const Lookup& lookup, const Array& table, const Array& indices, const Array& entries) override;
  void scatter(const Lookup& lookup, const Array& table, const Array& indices, const Array& entries, bool add) override;
  void argsort(const Array& x, const Array& positions, bool descending) override;
  void random(const Draw& draw, const Array& out) override;

  Array convolution(const Window& window, const Array& x, const Array& w, const Array& b) override;
  Array convolution_input_grad(const Window& window, const Array& gy, const Array& w) override;
  Array convolution_weight_grad(const Window& window, const Array& x, const Array& gy) override;
  Pooled max_pooling(const Window& window, const Array& x) override;
  Array max_pooling_grad(const Window& window, const Array& gy, const Array& taps) override;
  ChannelSums moments(const Array& x, const Ints& axes) override;
  ChannelSums centered_sums(const Array& gy, const Array& x, const Array& mean, const Ints& axes) override;
  Array softmax(const Array& x, int axis, bool logarithm) override;
  Array cumsum(const Array& x, int axis) override;

 private:
  CachingAllocator allocator_;
};

/// Calls `body(double{})` for float64 and `body(float{})` for any other dtype, so that `body` can deduce the type.
template <class Body>
decltype(auto) with_real_type(Dtype dtype, Body&& body) {
  return dtype == Dtype::float64 ? body(double{}) : body(float{});
}

}  // namespace catena::cpu
