// The driver's devices, contexts, streams and memory.
#include "cuda_emulator/machine.hpp"

#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

namespace cuda_emulator {
namespace {

constexpr std::size_t capacity = std::size_t{1} << 30;

using Graph = std::vector<std::function<void()>>;

struct Machine {
  std::recursive_mutex mutex;
  std::deque<std::function<void()>> pending;
  std::deque<std::function<bool()>> beside;  // of the second stream
  std::map<CUstream, Graph> captures;
  std::uint64_t done = 0;
  int streams = 0;
  std::map<const std::byte*, std::size_t> blocks;
  std::map<const std::byte*, std::size_t> pinned;
  std::size_t used = 0;
  std::size_t kept = 0;  // what the pool has freed, but not given back to the system
  bool pool_keeps = false;
  bool is_started = false;
  pid_t process = getpid();
};

Machine& machine() {
  static auto* const only = new Machine;
  return *only;
}

thread_local int pushed_contexts = 0;
char context_token;
char stream_tokens[3];  // for kernels, and then for transfers and captures in the order of their creation
constexpr std::uint64_t on_second_stream = UINT64_MAX;

bool is_second(CUstream stream) { return stream != reinterpret_cast<CUstream>(stream_tokens); }

// An event, a wait, an upload from memory that will change, or an allocation would break a graph.
void require_no_capture(CUstream stream) {
  const std::scoped_lock lock(machine().mutex);
  require(!machine().captures.contains(stream), "a stream that is being captured got something else than a kernel");
}

bool holds(const std::map<const std::byte*, std::size_t>& regions, const std::byte* first, std::size_t bytes) {
  const auto after = regions.upper_bound(first);
  return after != regions.begin() && first + bytes <= std::prev(after)->first + std::prev(after)->second;
}

CUresult run_until(std::uint64_t count) {
  const std::scoped_lock lock(machine().mutex);
  for (; machine().done < count && !machine().pending.empty(); ++machine().done) {
    machine().pending.front()();
    machine().pending.pop_front();
  }
  return CUDA_SUCCESS;
}

void* as_pointer(CUdeviceptr address) { return std::bit_cast<void*>(address); }
std::uint64_t& position_of(CUevent event) { return *reinterpret_cast<std::uint64_t*>(event); }

std::size_t bytes_of(Reals::Type type) {
  if (type == Reals::Type::twice) return 8;
  return type == Reals::Type::single ? 4 : 2;
}

}  // namespace

void require(bool holds, const std::string& rule) {
  if (holds) return;
  std::fprintf(stderr, "CUDA emulator: %s\n", rule.c_str());
  std::abort();
}

void require_context() {
  require(pushed_contexts > 0, "no context is current");
  require(machine().process == getpid(), "the child of a fork has called the driver");
}

int capability() {
  const char* given = std::getenv("CUDA_EMULATOR_CAPABILITY");
  return given != nullptr ? std::stoi(given) : 90;
}

void enqueue(CUstream stream, std::function<void()> work) {
  require_context();
  const std::scoped_lock lock(machine().mutex);
  if (const auto capture = machine().captures.find(stream); capture != machine().captures.end()) {
    capture->second.push_back(std::move(work));
    return;
  }
  require(!is_second(stream), "work went to another stream");
  machine().pending.push_back(std::move(work));
}

void enqueue_beside(CUstream stream, std::function<bool()> work) {
  require_context();
  require(is_second(stream), "a transfer went to the stream of the kernels");
  const std::scoped_lock lock(machine().mutex);
  machine().beside.push_back(std::move(work));
}

std::byte* resolve(const void* address, std::size_t bytes) {
  auto* const host = std::bit_cast<std::byte*>(std::bit_cast<std::uint64_t>(address) ^ device_bit);
  const std::scoped_lock lock(machine().mutex);
  require(holds(machine().blocks, host, bytes), "an access is not within one block of device memory");
  return host;
}

Reals::Reals(const void* address, std::int64_t count, Type type)
    : data_(resolve(address, static_cast<std::size_t>(count) * bytes_of(type))), type_(type) {}

double Reals::get(std::int64_t index) const {
  if (type_ == Type::twice) return reinterpret_cast<const double*>(data_)[index];
  if (type_ == Type::single) return reinterpret_cast<const float*>(data_)[index];
  if (type_ == Type::half) return static_cast<double>(reinterpret_cast<const _Float16*>(data_)[index]);
  return std::bit_cast<float>(std::uint32_t{reinterpret_cast<const std::uint16_t*>(data_)[index]} << 16U);
}

void Reals::set(std::int64_t index, double value) const {
  const auto bits = std::bit_cast<std::uint32_t>(static_cast<float>(value));
  if (type_ == Type::twice) reinterpret_cast<double*>(data_)[index] = value;
  if (type_ == Type::single) reinterpret_cast<std::uint32_t*>(data_)[index] = bits;
  if (type_ == Type::half) reinterpret_cast<_Float16*>(data_)[index] = static_cast<_Float16>(value);
  if (type_ == Type::bfloat) {
    reinterpret_cast<std::uint16_t*>(data_)[index] =
        static_cast<std::uint16_t>((bits + 0x7fff + (bits >> 16U & 1U)) >> 16U);
  }
}

double Reals::factor(const void* host) const {
  return type_ == Type::twice ? *static_cast<const double*>(host) : *static_cast<const float*>(host);
}

// Inside a namespace these still define the functions of the header.
extern "C" {

CUresult cuInit(unsigned flags) {
  require(flags == 0, "cuInit takes no flags");
  machine().is_started = true;
  return std::getenv("CUDA_EMULATOR_NO_GPU") != nullptr ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int* version) { return *version = CUDA_VERSION, CUDA_SUCCESS; }
CUresult cuGetErrorName(CUresult /*error*/, const char** name) { return *name = "AN_EMULATED_ERROR", CUDA_SUCCESS; }
CUresult cuDeviceGetCount(int* count) {
  return *count = 1, machine().is_started ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
}
CUresult cuDeviceGet(CUdevice* device, int index) {
  return *device = 7, index == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetName(char* name, int room, CUdevice /*device*/) {
  std::snprintf(name, static_cast<std::size_t>(room), "an emulator, not a GPU");
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  const std::map<CUdevice_attribute, int> known{
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, capability() / 10},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, capability() % 10},
      {CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, std::getenv("CUDA_EMULATOR_NO_POOLS") != nullptr ? 0 : 1}};
  *value = known.at(attribute);
  return device == 7 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice /*device*/) {
  if (std::getenv("CUDA_EMULATOR_BUSY_GPU") != nullptr) return CUDA_ERROR_DEVICE_UNAVAILABLE;
  return *context = reinterpret_cast<CUcontext>(&context_token), CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context) {
  require(context == reinterpret_cast<CUcontext>(&context_token), "that is no context");
  require(++pushed_contexts < 8, "contexts are pushed and not popped");
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext* /*context*/) { return require_context(), --pushed_contexts, CUDA_SUCCESS; }

CUresult cuStreamCreate(CUstream* stream, unsigned /*flags*/) {
  require_context();
  require(machine().streams < std::ssize(stream_tokens), "there is a fourth stream");
  return *stream = reinterpret_cast<CUstream>(&stream_tokens[machine().streams++]), CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode /*mode*/) {
  require_context();
  const std::scoped_lock lock(machine().mutex);
  return machine().captures.try_emplace(stream).second ? CUDA_SUCCESS : CUDA_ERROR_ILLEGAL_STATE;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  const std::scoped_lock lock(machine().mutex);
  auto capture = machine().captures.extract(stream);
  require(!capture.empty(), "the stream is not being captured");
  if (std::getenv("CUDA_EMULATOR_NO_GRAPHS") != nullptr) return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
  return *graph = reinterpret_cast<CUgraph>(new Graph(std::move(capture.mapped()))), CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* ready, CUgraph graph, unsigned long long /*flags*/) {
  return require_context(), *ready = reinterpret_cast<CUgraphExec>(new Graph(*reinterpret_cast<Graph*>(graph))),
                            CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec graph, CUstream stream) {
  for (const std::function<void()>& work : *reinterpret_cast<Graph*>(graph)) enqueue(stream, work);
  return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph graph) { return delete reinterpret_cast<Graph*>(graph), CUDA_SUCCESS; }
CUresult cuGraphExecDestroy(CUgraphExec graph) { return delete reinterpret_cast<Graph*>(graph), CUDA_SUCCESS; }

// The second stream's work runs only when the host asks whether it is done.
CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned /*flags*/) {
  const std::scoped_lock lock(machine().mutex);
  require(is_second(stream) && position_of(event) != on_second_stream,
          "only the second stream may wait, for the first");
  return run_until(position_of(event));
}

CUresult cuStreamSynchronize(CUstream stream) {
  require_no_capture(stream);
  return enqueue(stream, [] {}), run_until(UINT64_MAX);
}

CUresult cuEventCreate(CUevent* event, unsigned /*flags*/) {
  return require_context(), *event = reinterpret_cast<CUevent>(new std::uint64_t(0)), CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  require_no_capture(stream);
  const std::scoped_lock lock(machine().mutex);
  if (is_second(stream)) return position_of(event) = on_second_stream, CUDA_SUCCESS;
  enqueue(stream, [] {});
  position_of(event) = machine().done + machine().pending.size();
  return CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent event) {
  const std::scoped_lock lock(machine().mutex);
  if (position_of(event) == on_second_stream) {
    while (!machine().beside.empty() && machine().beside.front()()) machine().beside.pop_front();
    return machine().beside.empty() ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
  }
  return machine().done >= position_of(event) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult cuEventSynchronize(CUevent event) { return run_until(position_of(event)); }
CUresult cuEventDestroy(CUevent event) { return delete &position_of(event), CUDA_SUCCESS; }

CUresult cuMemAlloc(CUdeviceptr* address, std::size_t bytes) {
  require_context();
  require(bytes > 0, "a block cannot be empty");
  const std::scoped_lock lock(machine().mutex);
  if (bytes > capacity - machine().used - machine().kept) return CUDA_ERROR_OUT_OF_MEMORY;
  auto* const host = new std::byte[bytes];
  std::fill_n(host, bytes, std::byte{0xff});
  machine().used += machine().blocks[host] = bytes;
  *address = std::bit_cast<std::uint64_t>(host) | device_bit;
  return CUDA_SUCCESS;
}

// It does not wait, which the real one need not either.
CUresult cuMemFree(CUdeviceptr address) {
  const std::scoped_lock lock(machine().mutex);
  const std::byte* host = resolve(as_pointer(address), 1);
  machine().used -= machine().blocks.extract(host).mapped();
  delete[] host;
  return CUDA_SUCCESS;
}

CUresult cuMemPoolCreate(CUmemoryPool* pool, const CUmemPoolProps* properties) {
  require_context();
  const bool is_valid = properties->allocType == CU_MEM_ALLOCATION_TYPE_PINNED &&
                        properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE && properties->location.id == 7;
  return *pool = reinterpret_cast<CUmemoryPool>(&machine()), is_valid ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemPoolSetAttribute(CUmemoryPool /*pool*/, CUmemPool_attribute attribute, void* value) {
  return machine().pool_keeps =
             attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD && *static_cast<cuuint64_t*>(value) > capacity,
         CUDA_SUCCESS;
}

CUresult cuMemPoolTrimTo(CUmemoryPool /*pool*/, std::size_t bytes) {
  const std::scoped_lock lock(machine().mutex);
  return machine().kept = std::min(machine().kept, bytes), CUDA_SUCCESS;
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr* address, std::size_t bytes, CUmemoryPool /*pool*/, CUstream stream) {
  require_no_capture(stream);
  require(machine().pool_keeps, "the pool would give its memory back at every wait");
  const std::scoped_lock lock(machine().mutex);
  machine().kept -= std::min(machine().kept, bytes);
  return enqueue(stream, [] {}), cuMemAlloc(address, bytes);
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  enqueue(stream, [address] {
    machine().kept += machine().blocks.at(resolve(as_pointer(address), 1));
    cuMemFree(address);
  });
  return CUDA_SUCCESS;
}

CUresult cuMemHostAlloc(void** host, std::size_t bytes, unsigned /*flags*/) {
  require_context();
  const std::scoped_lock lock(machine().mutex);
  *host = const_cast<std::byte*>(machine().pinned.emplace(new std::byte[bytes], bytes).first->first);
  return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr target, const void* source, std::size_t bytes, CUstream stream) {
  require_no_capture(stream);
  const std::scoped_lock lock(machine().mutex);
  require(holds(machine().pinned, static_cast<const std::byte*>(source), bytes), "an upload is not from pinned memory");
  return enqueue(stream, [=] { std::memcpy(resolve(as_pointer(target), bytes), source, bytes); }), CUDA_SUCCESS;
}

CUresult cuMemcpyDtoHAsync(void* target, CUdeviceptr source, std::size_t bytes, CUstream stream) {
  return enqueue(stream, [=] { std::memcpy(target, resolve(as_pointer(source), bytes), bytes); }), CUDA_SUCCESS;
}

}  // extern "C"
}  // namespace cuda_emulator
