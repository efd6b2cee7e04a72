// Runs an operation on the CPU for arrays on a device that does not support it.
#include <algorithm>
#include <catena/core/fallback.hpp>
#include <catena/core/warning.hpp>

#include "array/checks.hpp"
#include "array/layout.hpp"
#include "array/storage.hpp"
#include "base/first_warning.hpp"
#include "base/registry_lock.hpp"
#include "base/thread_context.hpp"
#include "kernels/backend.hpp"

namespace catena {

using namespace detail;

namespace {

// Counts a fallback, and warns the first time for each operation and device. Under StrictDevices it throws instead.
void announce(std::string_view operation, const Device& device) {
  if (thread_context.modes.strict_devices) {
    fail<DeviceError>("{}: it cannot run on {}, and StrictDevices forbids copying its arrays to {}", operation, device,
                      device.fallback_device());
  }
  ++backend_of(device).counters.fallbacks;
  if (!is_first_warning(format("fallback {} {}", device, operation))) return;
  warn(format("{} cannot run on {}, so its arrays are copied to {} and back, which is slow", operation, device,
              device.fallback_device()));
}

// The same memory as an array of another host device, without a copy.
Array seen_from(const Device& device, const Array& array) {
  const ArrayBody& body = body_of(array);
  return make_view(body.storage, body.dtype, device, body.shape, body.strides, body.offset);
}

// Brings an array to the fallback device. The copy is cached in the storage, so unchanged weights are downloaded once.
Array fetch(const Array& array) {
  const Device host = array.device().fallback_device();
  if (array.device().is_host()) return seen_from(host, array);

  Storage& storage = storage_of(array);
  if (storage.is_exposed() || thread_context.recording != nullptr) return array.to(host);
  const Ints view = join(join(body_of(array).offset, array.shape()), array.strides());
  const std::uint64_t version = storage.version();
  auto lock = lock_registries();
  if (const HostCopy* kept = storage.host_copy.get(); kept != nullptr && kept->view == view &&
                                                      kept->source_version == version &&
                                                      kept->own_version == storage_of(kept->array).version()) {
    return kept->array;
  }
  lock.unlock();
  Array copy = array.to(host);
  auto fresh = std::make_unique<HostCopy>(HostCopy{copy, view, version, storage_of(copy).version()});
  lock.lock();
  storage.host_copy.swap(fresh);
  lock.unlock();
  return copy;
}

Array send(const Array& array, const Device& device) {
  return device.is_host() && array.device().is_host() ? seen_from(device, array) : array.to(device);
}

}  // namespace

Arrays run_on_fallback(std::string_view operation, const Arrays& inputs,
                       const std::function<Arrays(const Arrays&)>& compute) {
  const Array* first = std::ranges::find_if(inputs, &Array::defined);
  for (const Array* other = first; other != inputs.end(); ++other) {
    if (other->defined()) check_same_device(operation, "one input", *first, "another", *other);
  }
  const Device device = first != inputs.end() ? first->device() : Device();
  if (device == device.fallback_device()) return compute(inputs);
  if (!device.is_host()) announce(operation, device);

  Arrays fetched;
  SmallVector<std::uint64_t, 4> versions;
  for (const Array& input : inputs) {
    fetched.push_back(input.defined() ? fetch(input) : input);
    versions.push_back(input.defined() ? storage_of(fetched.back()).version() : 0);
  }
  Arrays results = compute(fetched);
  // An input that `compute` wrote in place is copied back to the device.
  for (int i = 0; !device.is_host() && i < inputs.size(); ++i) {
    if (inputs[i].defined() && storage_of(fetched[i]).version() != versions[i]) inputs[i].copy_from(fetched[i]);
  }
  for (Array& result : results) {
    if (result.defined()) result = send(result, device);
  }
  return results;
}

}  // namespace catena
