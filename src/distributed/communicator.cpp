#include <algorithm>
#include <catena/core/creation.hpp>
#include <catena/distributed/communicator.hpp>

#include "base/fail.hpp"
#include "distributed/state.hpp"

namespace catena::distributed {

using namespace detail;

Communicator::Communicator() : job_(&Job::world()) {}

Communicator Communicator::split(int color, int key) const { return Communicator(job_->split(color, key)); }

int Communicator::rank() const noexcept { return job_->rank(); }
int Communicator::size() const noexcept { return job_->size(); }
int Communicator::local_rank() const noexcept { return job_->seat().local_rank; }
int Communicator::local_size() const noexcept { return job_->seat().local_size; }

Device Communicator::local_device() const {
  std::vector<DeviceInfo> gpus = available_devices();
  std::erase_if(gpus, [](const DeviceInfo& info) { return !info.is_gpu; });
  if (gpus.empty()) return {};
  // CUDA's GPUs come first, and OpenCL may list the same ones again. So only those of the first back end count.
  const auto count =
      std::ranges::count_if(gpus, [&](const DeviceInfo& info) { return info.name[0] == gpus[0].name[0]; });
  return get_device(static_cast<int>(local_rank() % count));
}

void Communicator::barrier() const { job_->meet("a barrier").cards(); }

Array Communicator::broadcast(const Array& x, int root) const {
  job_->check_rank("broadcast: the root", root);
  Job& job = *job_;
  const std::optional<Parcel> sent =
      gather_parcels(job, format("broadcast from rank {}", root), x)[static_cast<std::size_t>(root)];
  if (!sent) fail<ValueError>("broadcast: the array is undefined on rank {}, which sends it", root);
  Array result = rank() == root ? x.copy() : empty(sent->shape, sent->dtype, x.defined() ? x.device() : Device());
  job.broadcast(result, root);
  return result;
}

void Communicator::share(const std::function<void(Serializer&)>& serialize, int root) const {
  job_->check_rank("broadcast: the root", root);
  copy_state(*job_, serialize, root);
}

Array Communicator::allreduce(const Array& x, ReduceOp op) const {
  if (op == ReduceOp::sum && x.dtype() == Dtype::bool_)
    fail<DtypeError>("allreduce: bools have no sum; cast them first");
  if (op == ReduceOp::sum) return job_->allreduce(x, Combine::sum);
  return job_->allreduce(x, op == ReduceOp::maximum ? Combine::max : Combine::min);
}

std::vector<Array> Communicator::allgather(const Array& x) const {
  std::vector<Array> arrays = gather_arrays(*job_, "allgather", x);
  if (const auto lacking = std::ranges::find_if_not(arrays, &Array::defined); lacking != arrays.end())
    fail<ValueError>("allgather: the array is undefined on rank {}", lacking - arrays.begin());
  return arrays;
}

void Communicator::set_example_count(std::int64_t count) const {
  if (count < 0) fail<ValueError>("set_example_count: the count is {} but must not be negative", count);
  job_->example_count = static_cast<double>(count);
}

// NOLINTBEGIN(readability-convert-member-functions-to-static): all groups share the wire
void Communicator::set_timeout(double seconds) const {
  if (!(seconds > 0)) fail<ValueError>("set_timeout: the time is {} but must be positive", seconds);
  wire().timeout_seconds = seconds;
}

Traffic Communicator::traffic() const noexcept { return wire().traffic; }

// NOLINTEND(readability-convert-member-functions-to-static)

}  // namespace catena::distributed
