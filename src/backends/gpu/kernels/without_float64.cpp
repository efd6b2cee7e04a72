// OpenCL leaves float64 optional, and many integrated GPUs lack it. Such a device still stores and moves float64
// arrays, and computes with them on its fallback device.
#include <catena/core/fallback.hpp>

#include "array/storage.hpp"
#include "backends/families.hpp"
#include "backends/gpu/gpu_backend.hpp"
#include "base/fail.hpp"

namespace catena::gpu {
namespace {

bool is_float64(const Array& x) { return x.dtype() == Dtype::float64; }

// The first `targets` arrays are written.
template <class Run>
void on_cpu(std::string_view operation, const Arrays& arrays, int targets, const Run& run) {
  run_on_fallback(format("{} in float64", operation), arrays, [&](const Arrays& host) {
    for (int i = 0; i < targets; ++i) storage_of(host[i]).raise_version();
    run(cpu_backend(), host);
    return Arrays();
  });
}

class BackendWithoutFloat64 final : public GpuBackend {
 public:
  using GpuBackend::GpuBackend;

  void copy(const Array& source, const Array& target) override {
    if (source.device() == target.device() && is_float64(source) != is_float64(target)) {
      on_cpu("astype", {target, source}, 1, [](Backend& cpu, const Arrays& x) { cpu.copy(x[1], x[0]); });
    } else {
      GpuBackend::copy(source, target);
    }
  }

  void map(AnyFormula formula, std::span<const Array* const> outputs, std::span<const Operand> inputs) override {
    if (compute_dtype(formula, outputs, inputs) != Dtype::float64) {
      GpuBackend::map(formula, outputs, inputs);
      return;
    }
    Arrays arrays;
    for (const Array* output : outputs) arrays.push_back(*output);
    for (const Operand& input : inputs) arrays.push_back(input.array != nullptr ? *input.array : Array());
    on_cpu(formula.name(), arrays, static_cast<int>(outputs.size()), [&](Backend& cpu, const Arrays& x) {
      std::vector<const Array*> targets;
      std::vector<Operand> operands(inputs.begin(), inputs.end());
      const Array* next = x.begin();
      while (targets.size() < outputs.size()) targets.push_back(next++);
      for (Operand& operand : operands) {
        if (next->defined()) operand.array = next;
        ++next;
      }
      cpu.map(formula, targets, operands);
    });
  }

  void reduce(Reduction reduction, const Array& x, const Ints& axes, const Array& out) override {
    if (is_float64(x) || is_float64(out)) {
      on_cpu("a reduction", {out, x}, 1,
             [&](Backend& cpu, const Arrays& y) { cpu.reduce(reduction, y[1], axes, y[0]); });
    } else {
      GpuBackend::reduce(reduction, x, axes, out);
    }
  }

  void matmul(const Array& a, const Array& b, const Array& out, const MatmulOptions& options) override {
    if (!is_float64(out)) {
      GpuBackend::matmul(a, b, out, options);
      return;
    }
    on_cpu("matmul", {out, a, b, options.bias != nullptr ? *options.bias : Array()}, 1,
           [&](Backend& cpu, const Arrays& x) {
             MatmulOptions on_host = options;
             if (options.bias != nullptr) on_host.bias = &x[3];
             cpu.matmul(x[1], x[2], x[0], on_host);
           });
  }

  void scatter(const Lookup& lookup, const Array& table, const Array& indices, const Array& entries,
               bool add) override {
    if (add && is_float64(table)) {
      on_cpu("scatter_add", {table, indices, entries}, 1,
             [&](Backend& cpu, const Arrays& x) { cpu.scatter(lookup, x[0], x[1], x[2], true); });
    } else {
      GpuBackend::scatter(lookup, table, indices, entries, add);
    }
  }

  void argsort(const Array& x, const Array& positions, bool descending) override {
    if (is_float64(x)) {
      on_cpu("argsort", {positions, x}, 1, [&](Backend& cpu, const Arrays& y) { cpu.argsort(y[1], y[0], descending); });
    } else {
      GpuBackend::argsort(x, positions, descending);
    }
  }

  void random(const Draw& draw, const Array& out) override {
    if (is_float64(out)) {
      on_cpu("a random draw", {out}, 1, [&](Backend& cpu, const Arrays& x) { cpu.random(draw, x[0]); });
    } else {
      GpuBackend::random(draw, out);
    }
  }

  void require_finite(const Array& number, Raise raise, const std::string& message) override {
    if (is_float64(number)) {
      cpu_backend().require_finite(number, raise, message);
    } else {
      GpuBackend::require_finite(number, raise, message);
    }
  }

  Pooled max_pooling(const Window& window, const Array& x) override {
    return is_float64(x) ? Pooled() : GpuBackend::max_pooling(window, x);
  }
  Array max_pooling_grad(const Window& window, const Array& gy, const Array& taps) override {
    return is_float64(gy) ? Array() : GpuBackend::max_pooling_grad(window, gy, taps);
  }
};

}  // namespace

std::unique_ptr<Backend> make_backend(const std::string& name, std::unique_ptr<Driver> driver) {
  if (driver->traits.has_float64) return std::make_unique<GpuBackend>(name, std::move(driver));
  return std::make_unique<BackendWithoutFloat64>(name, std::move(driver));
}

}  // namespace catena::gpu
