// Finds the back end for a device's name, and opens it at its first use.
#include <algorithm>
#include <atomic>
#include <catena/core/warning.hpp>
#include <map>
#include <mutex>

#include "backends/cpu/cpu_backend.hpp"
#include "backends/families.hpp"
#include "backends/gpu/driver.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "platform/process.hpp"
#include "platform/processor.hpp"

namespace catena {

using namespace detail;

namespace {

// The back ends that have been opened, by name.
class OpenDevices {
 public:
  // The instance is never destroyed, because a user's static arrays may outlive every other static variable.
  static OpenDevices& instance() {
    static auto* const devices = new OpenDevices;
    return *devices;
  }

  template <class Open>
  Backend& get(const std::string& name, const Open& open) {
    const std::scoped_lock lock(mutex_);
    auto found = backends_.find(name);
    if (found == backends_.end()) found = backends_.emplace(name, open()).first;
    return *found->second;
  }

 private:
  // The child of a fork must not inherit a lock that another thread held.
  OpenDevices() { lock_around_forks(lock_all, unlock_all); }

  static void lock_all() {
    instance().mutex_.lock();
    for (const auto& [name, backend] : instance().backends_) backend->allocator().mutex().lock();
  }
  static void unlock_all() {
    for (const auto& [name, backend] : instance().backends_) backend->allocator().mutex().unlock();
    instance().mutex_.unlock();
  }

  std::mutex mutex_;
  std::map<std::string, std::unique_ptr<Backend>> backends_;
};

Backend& native_backend(std::size_t index) {
  const std::string name = index == 0 ? "cpu" : format("native:{}", index);
  return OpenDevices::instance().get(name, [&]() -> std::unique_ptr<Backend> {
#ifdef CATENA_WITH_ONEDNN
    if (processor_extensions().amx_bf16) return intel64::open(name, intel64::amx_routing());
#endif
    return std::make_unique<cpu::CpuBackend>(name);
  });
}

// One kind of optional device, such as CUDA. `headers` names what the build needs for it.
struct Family {
  std::string_view name;
  std::string_view headers;
  // Both are null if the build lacks the back end.
  std::vector<DeviceInfo> (*survey)() = nullptr;
  std::unique_ptr<Backend> (*open)(const std::string& name, std::size_t index) = nullptr;

  std::vector<DeviceInfo> devices() const {
    if (survey == nullptr) fail<DeviceError>("Catena was built without the headers of {}", headers);
    return survey();
  }

  std::vector<DeviceInfo> devices_or_none() const {
    try {
      return devices();
    } catch (const DeviceError&) {
      return {};
    }
  }

  Device device(std::size_t index) const {
    const std::vector<DeviceInfo> all = devices();
    if (index >= all.size()) fail<DeviceError>("{} has {} device{}", name, all.size(), all.size() == 1 ? "" : "s");
    return Device(OpenDevices::instance().get(all[index].name, [&] { return open(all[index].name, index); }));
  }
};

// Merely listing a GPU driver's devices starts its threads, so from then on the child of a fork cannot use the driver.
template <auto Survey>
std::vector<DeviceInfo> survey_gpus() {
  constexpr int never = -1;
  static constinit std::atomic<int> started_at_depth = never;
  const int earlier = started_at_depth;
  if (earlier != never && earlier != fork_depth()) throw DeviceError(gpu::inherited_driver_advice);
  started_at_depth = fork_depth();
  try {
    return Survey();
  } catch (const DeviceError&) {
    started_at_depth = earlier;  // the driver did not start, so a child may try again and get the same error
    throw;
  }
}

template <auto Open>
std::unique_ptr<Backend> open_gpu(const std::string& name, std::size_t index) {
  return gpu::make_backend(name, Open(index));
}

constexpr Family cuda_family{"cuda", "CUDA, NVRTC and cuBLAS",
#ifdef CATENA_WITH_CUDA
                             survey_gpus<cuda::survey>, open_gpu<cuda::open>
#endif
};
constexpr Family opencl_family{"opencl", "OpenCL and CLBlast",
#ifdef CATENA_WITH_OPENCL
                               survey_gpus<opencl::survey>, open_gpu<opencl::open>
#endif
};
constexpr Family intel64_family{
    "intel64", "oneDNN",
#ifdef CATENA_WITH_ONEDNN
    intel64::survey,
    [](const std::string& name, std::size_t /*index*/) { return intel64::open(name, intel64::all_routing()); }
#endif
};

// OpenCL lists its GPUs before its other devices.
std::size_t count_gpus(const Family& family) {
  return static_cast<std::size_t>(std::ranges::count_if(family.devices_or_none(), &DeviceInfo::is_gpu));
}

// Interprets Chainer's device numbers: a negative one is the CPU, and any other is a GPU, on CUDA if it has any.
Device numbered(std::int64_t number) {
  if (number < 0) return {};
  const auto index = static_cast<std::size_t>(number);
  return (count_gpus(cuda_family) == 0 && index < count_gpus(opencl_family) ? opencl_family : cuda_family)
      .device(index);
}

Device first_working_gpu() {
  for (const Family& family : {cuda_family, opencl_family}) {
    for (std::size_t index = 0, count = count_gpus(family); index < count; ++index) {
      try {
        return family.device(index);
      } catch (const DeviceError& error) {
        warn(format("get_device: 'auto' passes over {}:{}: {}", family.name, index, error.message()));
      }
    }
  }
  return {};
}

std::optional<std::size_t> number_after(std::string_view prefix, std::string_view text) {
  return text.starts_with(prefix) ? parse_number<std::size_t>(text.substr(prefix.size())) : std::nullopt;
}

Device named(std::string_view name) {
  const auto index_in = [&](std::string_view family) {
    return name == family ? 0 : number_after(std::string(family) + ':', name);
  };
  if (name == "cpu" || name == "@numpy") return {};
  if (name == "intel64" || name == "@intel64") return intel64_family.device(0);
  if (name == "auto") return first_working_gpu();
  if (const auto index = index_in("native")) return Device(native_backend(*index));
  if (const auto index = index_in("cuda")) return cuda_family.device(*index);
  if (const auto index = index_in("opencl")) return opencl_family.device(*index);
  if (const auto index = number_after("@cupy:", name)) return cuda_family.device(*index);
  if (const auto number = parse_number<std::int64_t>(name)) return numbered(*number);
  throw DeviceError("a name is cpu, native:N, cuda:N, opencl:N, intel64, auto or the number of a GPU");
}

}  // namespace

Backend& detail::cpu_backend() {
  static Backend& backend = native_backend(0);
  return backend;
}

Device get_device(std::string_view name) {
  try {
    return named(name);
  } catch (const DeviceError& error) {
    std::string present;
    for (const DeviceInfo& info : available_devices()) present += format("{} ({}), ", info.name, info.description);
    fail<DeviceError>("get_device: there is no device '{}': {}. This machine has {}and native:N", name, error.message(),
                      present);
  }
}

Device get_device(int number) { return get_device(std::to_string(number)); }

std::vector<DeviceInfo> available_devices() {
  std::vector<DeviceInfo> all{{.name = "cpu", .description = "Catena's own kernels"}};
  for (const Family& family : {cuda_family, opencl_family, intel64_family}) {
    for (DeviceInfo& info : family.devices_or_none()) all.push_back(std::move(info));
  }
  return all;
}

}  // namespace catena
