// Times training steps as the programs in peers/ do, and prints one JSON line for each workload.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <catena/core/config.hpp>
#include <catena/core/random.hpp>
#include <chrono>
#include <iomanip>
#include <iostream>

#include "workloads.hpp"

namespace {

// The median over timed windows, each of which ends when the device has caught up. The first step, which compiles
// kernels, and the first window are dropped.
double median_step_ms(bench::Workload& workload, const catena::Device& device, double window_ms) {
  using Clock = std::chrono::steady_clock;
  constexpr int windows = 7;
  workload.optimizer.update(workload.loss);
  device.synchronize();
  std::vector<double> means;
  for (int window = 0; window <= windows; ++window) {
    const auto spent = [start = Clock::now()] {
      return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
    };
    int count = 0;
    for (; count == 0 || spent() < window_ms; ++count) workload.optimizer.update(workload.loss);
    device.synchronize();
    if (window > 0) means.push_back(spent() / count);
  }
  std::ranges::sort(means);
  return means[means.size() / 2];
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<bench::NamedWorkload> all = bench::workloads();
  std::vector<std::string> known(all.size());
  std::ranges::transform(all, known.begin(), &bench::NamedWorkload::name);

  std::vector<std::string> names = known;
  double window_ms = 300;
  std::string device_name = "cpu";
  bool tf32 = false;
  CLI::App app("Times one training step of each workload.");
  app.add_option("workload", names, "The workloads to run; all by default")->check(CLI::IsMember(known));
  app.add_option("--window-ms", window_ms, "The length of each timed window")
      ->check(CLI::PositiveNumber)
      ->capture_default_str();
  app.add_option("--device", device_name, "Where to run: cpu, cuda:N, opencl:N, intel64 or auto")
      ->capture_default_str();
  app.add_flag("--tf32", tf32, "Let CUDA multiply in TF32");
  CLI11_PARSE(app, argc, argv);

  const catena::Device device = catena::get_device(device_name);
  const catena::AllowTf32 precision(tf32);
  const catena::StrictDevices no_fallback;
  for (const std::string& name : names) {
    catena::random::seed(0);
    bench::Workload workload = std::ranges::find(all, name, &bench::NamedWorkload::name)->make(device);
    const double milliseconds = median_step_ms(workload, device, window_ms);
    std::cout << R"({"peer": "catena", "workload": ")" << name << R"(", "parameters": )"
              << workload.model->count_params() << R"(, "ms_per_step": )" << std::fixed << std::setprecision(4)
              << milliseconds << "}\n"
              << std::flush;
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << "catena-bench: " << error.what() << '\n';
  return 1;
}
