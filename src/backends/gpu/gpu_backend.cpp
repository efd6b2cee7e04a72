#include "backends/gpu/gpu_backend.hpp"

namespace catena::gpu {
namespace {

// A graph's kernels may find faults, which the host must then look for.
class CheckedGraph final : public KernelGraph {
 public:
  CheckedGraph(std::unique_ptr<KernelGraph> graph, Faults& faults, Counters& counters)
      : graph_(std::move(graph)), faults_(faults), counters_(counters) {}

  void launch() override {
    faults_.expect_report();
    ++counters_.graph_launches;
    graph_->launch();
  }

 private:
  std::unique_ptr<KernelGraph> graph_;
  Faults& faults_;
  Counters& counters_;
};

}  // namespace

GpuBackend::GpuBackend(const std::string& name, std::unique_ptr<Driver> driver)
    : Backend(name, false),
      driver_(std::move(driver)),
      allocator_(name, *driver_),
      kernels_(*driver_),
      staging_(*driver_, counters),
      faults_(*driver_, Device(*this)),
      trials_(*driver_, Device(*this)) {}

void GpuBackend::synchronize() {
  driver_->require_own_process();
  ++counters.waits;
  driver_->wait();
  faults_.raise(true);
}

std::unique_ptr<KernelGraph> GpuBackend::capture(const std::function<void()>& queue) {
  faults_.record();  // a new record is filled now, and not by each launch of the graph
  std::unique_ptr<KernelGraph> graph = driver_->capture(queue);
  return graph ? std::make_unique<CheckedGraph>(std::move(graph), faults_, counters) : nullptr;
}

void GpuBackend::require_finite(const Array& number, Raise raise, const std::string& message) {
  static constexpr char body[] = R"(
  if (THREAD == 0 && !isfinite(load_x(x))) report(fault, p.site, 0, 0, 0);
)";
  const Faults::Check check =
      faults_.begin_check(message, {raise, [message](const Faults::Report& /*report*/) { return message; }});
  kernels_.run(Call("require_finite", body, accumulator_dtype(number.dtype()))
                   .array(number)
                   .integers(check.record)
                   .word(check.site),
               1, [] { return KernelText{.arrays = "x fault", .fields = "i64 site;", .body = body}; });
}

}  // namespace catena::gpu
