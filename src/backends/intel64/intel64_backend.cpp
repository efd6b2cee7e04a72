// A CPU device that sends matrix products and convolutions to oneDNN. Everything else runs on Catena's own CPU kernels,
// on the same memory. It serves `intel64`, and also `cpu` on a processor with AMX.
#include "backends/cpu/cpu_backend.hpp"
#include "backends/families.hpp"
#include "backends/intel64/onednn.hpp"
#include "kernels/elementwise.hpp"
#include "kernels/reduction.hpp"
#include "platform/process.hpp"

namespace catena::intel64 {
namespace {

using Pass = Primitive::Pass;

// oneDNN infers the layout from the strides, so even an axis of size 1 needs the stride that it would have in a dense
// array.
Array with_exact_strides(const Array& x, const Ints& order) {
  const Array dense = in_order(x, order);
  Ints strides = order;
  std::int64_t stride = 1;
  for (int i = order.size() - 1; i >= 0; stride *= x.shape()[order[i--]]) strides[order[i]] = stride;
  return restride(dense, x.shape(), strides);
}

Array channels_last(const Array& x) { return with_exact_strides(x, channels_last_order(x.ndim())); }

// Returns the matrices with shape (batch, rows, columns). A batch that repeats one matrix gets size 1.
Array stack_of(const Matrices& x, std::int64_t batch, std::int64_t rows, std::int64_t columns) {
  const Array view =
      restride(x.array, {x.batch_step == 0 ? 1 : batch, rows, columns}, {x.batch_step, x.row_step(), x.column_step()});
  return with_exact_strides(view, x.transposed ? Ints{0, 2, 1} : Ints{0, 1, 2});
}

// Returns the weights with the leading axis for groups that oneDNN expects of a grouped convolution.
Array by_group(const Window& window, const Array& w) {
  const Shape grouped = join({window.groups, w.shape()[0] / window.groups}, part(w.shape(), 1, w.ndim()));
  const Array reshaped = window.groups == 1 ? w : w.reshape(grouped);
  return with_exact_strides(reshaped, iota(reshaped.ndim()));
}

class Intel64Backend final : public cpu::CpuBackend {
 public:
  Intel64Backend(const std::string& name, const Routing& routing) : CpuBackend(name), routing_(routing) {}

  void matmul(const Array& a, const Array& b, const Array& out, const MatmulOptions& options) override {
    const std::int64_t depth = a.shape()[options.transpose_a ? -2 : -1];
    const std::int64_t side = std::min({out.shape()[-2], out.shape()[-1], depth});
    if (!is_for_onednn(out, side, static_cast<double>(out.size()) * static_cast<double>(depth)) ||
        !multiply({a, b, out, options}, options.bias))
      CpuBackend::matmul(a, b, out, options);
  }

  // oneDNN skips the padding, which differs from multiplying its zeros only if a weight is not finite.
  Array convolution(const Window& window, const Array& x, const Array& w, const Array& b) override {
    if (takes(window, x, x.shape()[1], w.shape()[0]) && has_finite_sum(w)) {
      Array y = allocate_channels_last(x, w.shape()[0], window.output);
      if (convolve(Pass::forward, window, x, w, b.defined() ? with_exact_strides(b, 0) : b, y)) return y;
    }
    return CpuBackend::convolution(window, x, w, b);
  }

  Array convolution_input_grad(const Window& window, const Array& gy, const Array& w) override {
    if (takes(window, gy, w.shape()[1] * window.groups, w.shape()[0]) && has_finite_sum(w)) {
      Array gx = allocate_channels_last(gy, w.shape()[1] * window.groups, window.input);
      if (convolve(Pass::input_grad, window, gx, w, {}, gy)) return gx;
    }
    return CpuBackend::convolution_input_grad(window, gy, w);
  }

  Array convolution_weight_grad(const Window& window, const Array& x, const Array& gy) override {
    if (takes(window, x, x.shape()[1], gy.shape()[1])) {
      Array gw = allocate(join({gy.shape()[1], x.shape()[1] / window.groups}, window.size), x.dtype(), x.device());
      if (convolve(Pass::weight_grad, window, x, gw, {}, gy)) return gw;
    }
    return CpuBackend::convolution_weight_grad(window, x, gy);
  }

 private:
  // In the child of a fork, oneDNN would wait for ever for the parent's OpenMP threads.
  bool is_for_onednn(const Array& x, std::int64_t side, double multiplications) const {
    return !origin_.is_inherited() && side >= routing_.least_side &&
           multiplications >= routing_.least_multiplications && routing_.takes(x.dtype());
  }

  bool takes(const Window& window, const Array& data, std::int64_t inputs, std::int64_t outputs) const {
    const std::int64_t pixels = data.shape()[0] * product(window.output);
    const std::int64_t depth = inputs / window.groups * product(window.size);
    return window.ndim() <= 3 && is_for_onednn(data, std::min({pixels, depth, outputs / window.groups}),
                                               static_cast<double>(pixels * outputs) * static_cast<double>(depth));
  }

  bool multiply(const MatrixProduct& product, const Array* bias) {
    const auto& [left, right, target, rows, columns, depth, batch, accumulate] = product;
    const bool repeats_both = batch > 1 && left.batch_step == 0 && right.batch_step == 0;
    // Below this size, setting up a oneDNN primitive costs more than it saves. The size is an estimate.
    if (product.is_small(std::int64_t{1} << 19) || repeats_both) return false;
    const Array a = stack_of(left, batch, rows, depth);
    const Array b = stack_of(right, batch, depth, columns);
    const Array out = with_exact_strides(target.reshape({batch, rows, columns}), iota(3));
    const Array shift = bias != nullptr ? with_exact_strides(bias->reshape({1, 1, columns}), iota(3)) : Array();
    const std::optional<Layout> shift_layout = shift.defined() ? std::optional(Layout(shift)) : std::nullopt;
    const auto primitive =
        Primitive::matmul(Layout(a), Layout(b), shift_layout ? &*shift_layout : nullptr, Layout(out), accumulate);
    if (!primitive) return false;
    primitive->run({{DNNL_ARG_SRC, a}, {DNNL_ARG_WEIGHTS, b}, {DNNL_ARG_BIAS, shift}}, {DNNL_ARG_DST, out});
    ++counters.library_calls;
    return true;
  }

  // Returns false if oneDNN has no fast code for the case. The array to compute must already have the layout that is
  // chosen here, or the result would go to a copy.
  bool convolve(Pass pass, const Window& window, const Array& input, const Array& weights, const Array& b,
                const Array& output) {
    const Array x = channels_last(input);
    const Array w = by_group(window, weights);
    const Array y = channels_last(output);
    const std::optional<Layout> bias = b.defined() ? std::optional(Layout(b)) : std::nullopt;
    const auto primitive = Primitive::convolution(pass, window, Layout(x), Layout(w.shape(), w.dtype()),
                                                  bias ? &*bias : nullptr, Layout(y));
    if (!primitive) return false;
    if (pass == Pass::forward) {
      primitive->run({{DNNL_ARG_SRC, x}, {DNNL_ARG_WEIGHTS, w}, {DNNL_ARG_BIAS, b}}, {DNNL_ARG_DST, y});
    } else if (pass == Pass::input_grad) {
      primitive->run({{DNNL_ARG_DIFF_DST, y}, {DNNL_ARG_WEIGHTS, w}}, {DNNL_ARG_DIFF_SRC, x});
    } else {
      primitive->run({{DNNL_ARG_SRC, x}, {DNNL_ARG_DIFF_DST, y}}, {DNNL_ARG_DIFF_WEIGHTS, w});
    }
    ++counters.library_calls;
    return true;
  }

  Routing routing_;
  ProcessMark origin_;
};

bool has_native_instructions(Dtype dtype) {
  return dtype == Dtype::float32 || (dtype == Dtype::bfloat16 && has_bfloat16_instructions());
}

}  // namespace

std::vector<DeviceInfo> survey() { return {{.name = "intel64", .description = "oneDNN " + onednn_version()}}; }

std::unique_ptr<Backend> open(const std::string& name, const Routing& routing) {
  return std::make_unique<Intel64Backend>(name, routing);
}

Routing all_routing() { return {has_native_instructions}; }

// A tile of AMX has 16 rows. The number of multiplications is an estimate of where it repays oneDNN's setup.
Routing amx_routing() {
  return {[](Dtype dtype) { return dtype == Dtype::bfloat16 && can_use_amx(); }, 16, 0x1p22};
}

}  // namespace catena::intel64
