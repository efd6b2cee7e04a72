// Times steps as the programs in peers/ do, and prints one JSON line for each workload.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <catena/capture/static_graph.hpp>
#include <catena/core/autocast.hpp>
#include <catena/core/random.hpp>
#include <iomanip>
#include <iostream>

#include "launches.hpp"
#include "resident_memory.hpp"
#include "timing.hpp"
#include "workloads.hpp"

namespace {

// The median over timed windows, each of which ends when the device has caught up. The first step, which compiles
// kernels, and the first window are dropped.
double median_step_ms(const bench::Workload& workload, const catena::Device& device, double window_ms) {
  const auto window = [&] { return bench::mean_ms(workload.step, window_ms, [&] { device.synchronize(); }); };
  workload.step();
  device.synchronize();
  window();
  std::vector<double> means(7);
  std::ranges::generate(means, window);
  return bench::median(means);
}

// The memory that the graph of a training step holds between its forward and its backward pass. The rounded weights of
// an Autocast are there already when it starts to count.
double activations_mb(const bench::Workload& workload, const catena::Device& device) {
  workload.loss();
  const std::int64_t before = device.memory_stats().live_bytes;
  const catena::Variable loss = workload.loss();
  return static_cast<double>(device.memory_stats().live_bytes - before) / (1 << 20);
}

// Times the workload with and without the Autocast that is on, in alternating windows, and prints a row of a table.
void compare_with_float32(const std::string& name, const bench::Workload& workload, const catena::Device& device,
                          double window_ms) {
  const catena::Dtype narrow = catena::autocast_dtype();
  const auto window = [&](catena::Dtype dtype) {
    const catena::Autocast scope(dtype);
    workload.step();
    return bench::mean_ms(workload.step, window_ms, [&] { device.synchronize(); });
  };
  std::vector<double> ratios(15);
  std::ranges::generate(ratios, [&] { return window(catena::Dtype::float32) / window(narrow); });
  const double narrow_mb = activations_mb(workload, device);
  const catena::Autocast off(catena::Dtype::float32);
  std::cout << "| `" << name << "` | " << std::fixed << std::setprecision(2) << bench::median(ratios) << "x | "
            << std::setprecision(0) << 100 * narrow_mb / activations_mb(workload, device) << "% |\n"
            << std::flush;
}

// Times the step with and without a static graph, in alternating windows, and prints a row of a table.
void compare_with_eager(const std::string& name, const bench::Workload& workload, const catena::Device& device,
                        double window_ms) {
  const auto peak_bytes = [&](const std::function<void()>& step) {
    device.reset_peak_memory();
    step();
    return static_cast<double>(device.memory_stats().peak_bytes);
  };
  workload.step();
  const double eager_bytes = peak_bytes(workload.step);
  auto replayed = catena::static_graph(workload.repeatable);
  // A short run is mostly recordings, and here they are over but for one in each doubling.
  while (replayed.stats().replays < 12 && replayed.stats().eager_calls == 0) replayed();
  replayed();
  const double replayed_bytes = peak_bytes(std::ref(replayed));
  const auto window = [&](const std::function<void()>& step) {
    return bench::mean_ms(step, window_ms, [&] { device.synchronize(); });
  };
  std::vector<double> times(15);
  std::vector<double> ratios;
  for (double& time : times) {
    time = window(std::ref(replayed));
    ratios.push_back(window(workload.step) / time);
  }
  std::cout << "| `" << name << "` | " << std::defaultfloat << std::setprecision(3) << bench::median(times) << " | "
            << std::fixed << std::setprecision(2) << bench::median(ratios) << "x | " << std::setprecision(1)
            << 100 * replayed_bytes / eager_bytes << "% |\n"
            << std::flush;
}

std::vector<std::string> usual_names(const std::vector<bench::NamedWorkload>& all) {
  std::vector<std::string> names;
  for (const bench::NamedWorkload& workload : all) {
    if (!workload.is_for_a_gpu) names.push_back(workload.name);
  }
  return names;
}

catena::Dtype precision_of(const bench::NamedWorkload& workload, const std::string& chosen) {
  if (!chosen.empty()) return catena::get_dtype(chosen);
  return workload.is_for_a_gpu ? catena::Dtype::bfloat16 : catena::Dtype::float32;
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<bench::NamedWorkload> all = bench::workloads();
  std::vector<std::string> known(all.size());
  std::ranges::transform(all, known.begin(), &bench::NamedWorkload::name);

  std::vector<std::string> names = usual_names(all);
  double window_ms = 300;
  std::string device_name = "cpu";
  bool tf32 = false;
  bool beside_float32 = false;
  bool is_static = false;
  bool beside_eager = false;
  bool prints_plan = false;
  bool counts = false;
  bool by_kernel = false;
  bool costliest = false;
  std::string sources_folder;
  std::string precision_name;
  std::string onnx_path;
  CLI::App app("Times one step of each workload.");
  app.add_option("workload", names, "The workloads to run; by default all but those for a GPU")
      ->check(CLI::IsMember(known));
  app.add_option("--window-ms", window_ms, "The length of each timed window")
      ->check(CLI::PositiveNumber)
      ->capture_default_str();
  app.add_option("--device", device_name, "Where to run: cpu, cuda:N, opencl:N, intel64 or auto")
      ->capture_default_str();
  app.add_flag("--tf32", tf32, "Let CUDA multiply in TF32");
  app.add_option("--precision", precision_name,
                 "The dtype of an Autocast around each step; by default bfloat16 for gpt2, gpt2_decoding and resnet50, "
                 "and else float32")
      ->check(CLI::IsMember({"float32", "bfloat16", "float16"}));
  app.add_flag("--beside-float32", beside_float32,
               "Print the speed and the activations' memory of training workloads, as shares of those in float32");
  CLI::Option* const static_flag =
      app.add_flag("--static", is_static, "Replay each step as a static graph, unless it differs from call to call");
  app.add_flag("--plan", prints_plan, "Print the plan to standard error")->needs(static_flag);
  app.add_flag("--beside-eager", beside_eager,
               "Print the time of a replay, its speed and its peak of array memory beside the eager step's");
  CLI::Option* const count_flag =
      app.add_flag("--count", counts, "Print the launches, bytes and waits of an eager step on CUDA; it needs no GPU")
          ->excludes("--device")
          ->excludes(static_flag);
  app.add_flag("--by-kernel", by_kernel, "Also print them for each kernel")->needs(count_flag);
  app.add_option("--sources", sources_folder, "Also write the kernels' source to this folder")->needs(count_flag);
  app.add_flag("--costliest", costliest, "Print the ten kernels that take longest on the GPU")->excludes(count_flag);
  app.add_option("--onnx", onnx_path, "Also write the model of a single inference workload to this file");
  CLI11_PARSE(app, argc, argv);
  if (!onnx_path.empty() && (names.size() != 1 || !names[0].ends_with("_inference")))
    throw std::invalid_argument("--onnx needs a single inference workload");

  const catena::Device device = counts ? bench::dry_device() : catena::get_device(device_name);
  const catena::AllowTf32 precision(tf32);
  const catena::StrictDevices no_fallback;
  for (const std::string& name : names) {
    catena::random::seed(0);
    const bench::NamedWorkload& chosen = *std::ranges::find(all, name, &bench::NamedWorkload::name);
    bench::Workload workload = chosen.make(device);
    const catena::Autocast mixed(precision_of(chosen, precision_name));
    if (counts || costliest) {
      counts ? bench::print_counts(name, workload, device, by_kernel) : bench::print_costliest(name, workload, device);
      continue;
    }
    if (beside_float32) {
      if (workload.loss) compare_with_float32(name, workload, device, window_ms);
      continue;
    }
    if (beside_eager) {
      if (workload.repeatable) compare_with_eager(name, workload, device, window_ms);
      continue;
    }
    const auto replayed = catena::static_graph(workload.repeatable);
    if (is_static && workload.repeatable) workload.step = replayed;
    const double milliseconds = median_step_ms(workload, device, window_ms);
    if (prints_plan) std::cerr << replayed;
    std::cout << R"({"peer": "catena", "workload": ")" << name << R"(", "parameters": )"
              << workload.model->count_params() << R"(, "ms_per_step": )" << std::fixed << std::setprecision(6)
              << milliseconds << R"(, "peak_mb": )" << std::setprecision(1) << bench::resident_mb("VmHWM:") << "}\n"
              << std::flush;
    if (!onnx_path.empty()) workload.export_onnx(onnx_path);
  }
  if (!sources_folder.empty()) bench::write_kernel_sources(sources_folder);
  return 0;
} catch (const std::exception& error) {
  std::cerr << "catena-bench: " << error.what() << '\n';
  return 1;
}
