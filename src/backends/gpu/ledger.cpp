#include "backends/gpu/ledger.hpp"

#include <chrono>

#include "backends/gpu/gpu_backend.hpp"
#include "base/fail.hpp"

namespace catena::gpu {
namespace {

Driver& driver_of(const Device& device) {
  if (device.is_host()) fail<DeviceError>("only the launches of a GPU can be listed, and {} is none", device);
  return gpu_of(device).driver();
}

}  // namespace

Ledger::Ledger(const Device& device, bool is_timing)
    : driver_(driver_of(device)),
      counters_(backend_of(device).counters),
      earlier_waits_(counters_.waits),
      is_timing_(is_timing) {
  driver_.ledger = this;
}

Ledger::~Ledger() { driver_.ledger = nullptr; }

void Ledger::add(std::string_view name, std::int64_t bytes, const std::function<void()>& launch) {
  if (is_timing_) driver_.wait();
  const auto start = std::chrono::steady_clock::now();
  launch();
  Entry& entry = entries_[std::string(name)];
  ++entry.launches;
  entry.bytes += bytes;
  if (!is_timing_) return;
  driver_.wait();
  entry.seconds += std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

Ledger::Entry Ledger::total() const {
  Entry sum;
  for (const auto& [name, entry] : entries_)
    sum = {sum.launches + entry.launches, sum.bytes + entry.bytes, sum.seconds + entry.seconds};
  return sum;
}

std::int64_t footprint(const Array& x) {
  const ArrayBody& body = body_of(x);
  std::int64_t count = body.dense ? body.size : 1;
  for (int axis = 0; !body.dense && axis < body.shape.size(); ++axis)
    count *= body.strides[axis] != 0 ? body.shape[axis] : 1;
  return count * itemsize(body.dtype);
}

}  // namespace catena::gpu
