#pragma once

#include <memory>
#include <vector>

#include "kernels/backend.hpp"

// The optional back ends. Each `survey` loads its libraries and lists its devices, or throws a DeviceError that says
// what is missing. Each `open` takes an index into that list.
namespace catena {

namespace gpu {
class Driver;
std::unique_ptr<detail::Backend> make_backend(const std::string& name, std::unique_ptr<Driver> driver);
}  // namespace gpu

namespace cuda {
std::vector<DeviceInfo> survey();
std::unique_ptr<gpu::Driver> open(std::size_t index);
}  // namespace cuda

namespace opencl {
std::vector<DeviceInfo> survey();
std::unique_ptr<gpu::Driver> open(std::size_t index);
}  // namespace opencl

namespace intel64 {
std::vector<DeviceInfo> survey();
/// Says which products and convolutions a CPU device gives to oneDNN. `takes` is asked last, and may load the library.
struct Routing {
  bool (*takes)(Dtype dtype);
  std::int64_t least_side = 0;  // of M, N and K
  double least_multiplications = 0;
};
/// The routing of `intel64`, and that of `cpu` on a processor with AMX.
Routing all_routing();
Routing amx_routing();
std::unique_ptr<detail::Backend> open(const std::string& name, const Routing& routing);
}  // namespace intel64

}  // namespace catena
