// The Driver for CUDA. It uses one stream in the GPU's primary context, which it shares with any CUDA runtime in the
// same program.
#include <array>
#include <catena/core/warning.hpp>
#include <thread>

#include "backends/cuda/compiler.hpp"
#include "backends/cuda/cublas.hpp"
#include "backends/cuda/cublas_lt.hpp"
#include "backends/cuda/cudnn.hpp"
#include "backends/cuda/nccl.hpp"
#include "backends/families.hpp"
#include "base/fail.hpp"
#include "base/first_warning.hpp"

namespace catena::cuda {

using namespace detail;

namespace {

CUdevice device_at(std::size_t index) {
  CUdevice device = 0;
  check(api().cuDeviceGet(&device, static_cast<int>(index)), "cuDeviceGet");
  return device;
}

int attribute(CUdevice device, CUdevice_attribute what) {
  int value = 0;
  check(api().cuDeviceGetAttribute(&value, what, device), "cuDeviceGetAttribute");
  return value;
}

int capability_of(CUdevice device) {
  return 10 * attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
         attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
}

CUcontext primary_context(CUdevice device) {
  CUcontext context = nullptr;
  check(api().cuDevicePrimaryCtxRetain(&context, device), "cuDevicePrimaryCtxRetain");
  return context;
}

CUstream new_stream(CUcontext context) {
  const ContextScope scope(context);
  CUstream stream = nullptr;
  check(api().cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING), "cuStreamCreate");
  return stream;
}

// By default a pool gives its unused memory back to the system at every wait. This one keeps it until it is trimmed. It
// is not the device's default pool, whose settings belong to the rest of the program.
CUmemoryPool new_pool(CUcontext context, CUdevice device) {
  if (attribute(device, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED) == 0) return nullptr;
  const ContextScope scope(context);
  CUmemPoolProps properties{};
  properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, device};
  CUmemoryPool pool = nullptr;
  check(api().cuMemPoolCreate(&pool, &properties), "cuMemPoolCreate");
  cuuint64_t kept = UINT64_MAX;
  check(api().cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &kept), "cuMemPoolSetAttribute");
  return pool;
}

CUdeviceptr device_pointer(void* block, std::int64_t offset = 0) {
  return reinterpret_cast<CUdeviceptr>(block) + static_cast<CUdeviceptr>(offset);
}

class Event final : public gpu::Fence {
 public:
  Event(CUcontext context, CUstream stream) : context_(context) {
    const ContextScope scope(context_);
    check(api().cuEventCreate(&event_, CU_EVENT_DISABLE_TIMING), "cuEventCreate");
    check(api().cuEventRecord(event_, stream), "cuEventRecord");
  }
  ~Event() override {
    const ContextScope scope(context_);
    api().cuEventDestroy(event_);
  }

  bool is_passed() override {
    const ContextScope scope(context_);
    const CUresult result = api().cuEventQuery(event_);
    if (result != CUDA_ERROR_NOT_READY) check(result, "cuEventQuery");
    return result == CUDA_SUCCESS;
  }
  void wait() override {
    const ContextScope scope(context_);
    check(api().cuEventSynchronize(event_), "cuEventSynchronize");
  }

 private:
  CUcontext context_;
  CUevent event_ = nullptr;
};

class CudaGraph final : public KernelGraph {
 public:
  CudaGraph(CUcontext context, CUstream stream, CUgraphExec graph)
      : context_(context), stream_(stream), graph_(graph) {}
  // The driver lets a launch that is under way finish.
  ~CudaGraph() override {
    if (origin_.is_inherited()) return;
    const ContextScope scope(context_);
    api().cuGraphExecDestroy(graph_);
  }

  void launch() override {
    const ContextScope scope(context_);
    check(api().cuGraphLaunch(graph_, stream_), "cuGraphLaunch");
  }

 private:
  CUcontext context_;
  CUstream stream_;
  CUgraphExec graph_;
  ProcessMark origin_;
};

class CudaDriver final : public gpu::Driver {
 public:
  explicit CudaDriver(CUdevice device)
      : capability_(capability_of(device)),

        compiler_(capability_),
        context_(primary_context(device)),
        stream_(new_stream(context_)),
        pool_(new_pool(context_, device)),
        cublas_(Cublas::load(capability_)),
        cublas_lt_(capability_) {
    traits = compiler_.traits();
#ifdef CATENA_WITH_NCCL
    nccl_ = make_nccl(context_, stream_);
#endif
  }

  // With the driver's stream-ordered pool, neither allocating nor freeing makes the host wait.
  void* allocate_block(std::int64_t bytes) override {
    const ContextScope scope(context_);
    const auto size = static_cast<std::size_t>(bytes);
    CUdeviceptr block = 0;
    const CUresult result =
        pool_ != nullptr ? cu_.cuMemAllocFromPoolAsync(&block, size, pool_, stream_) : cu_.cuMemAlloc(&block, size);
    if (result == CUDA_ERROR_OUT_OF_MEMORY) return nullptr;
    check(result, "cuMemAlloc");
    return reinterpret_cast<void*>(block);  // NOLINT(performance-no-int-to-ptr)
  }

  void free_block(void* block, std::int64_t /*bytes*/) noexcept override {
    const ContextScope scope(context_);
    if (pool_ != nullptr) {
      cu_.cuMemFreeAsync(device_pointer(block), stream_);
    } else {
      cu_.cuStreamSynchronize(stream_);
      cu_.cuMemFree(device_pointer(block));
    }
  }

  // Only blocks whose release the host has waited for can be trimmed.
  void settle_blocks() noexcept override {
    const ContextScope scope(context_);
    cu_.cuStreamSynchronize(stream_);
    if (pool_ != nullptr) cu_.cuMemPoolTrimTo(pool_, 0);
  }

  Compiled compile(const std::string& source) override {
    std::string binary = compiler_.compile(source);
    CUfunction kernel = nullptr;
    check(load_module(binary, kernel), "loading a kernel");
    return {kernel, std::move(binary)};
  }

  Kernel load(const std::string& binary) override {
    CUfunction kernel = nullptr;
    return load_module(binary, kernel) == CUDA_SUCCESS ? kernel : nullptr;
  }

  void launch(Kernel kernel, std::int64_t groups, std::span<void* const> blocks,
              std::span<const std::int64_t> words) override {
    // The driver copies each argument from its address, and writes to none.
    SmallVector<void*, max_operands + 2> arguments;
    for (void* const& block : blocks) arguments.push_back(static_cast<void*>(const_cast<void**>(&block)));
    arguments.push_back(const_cast<std::int64_t*>(words.data()));
    const ContextScope scope(context_);
    check(cu_.cuLaunchKernel(static_cast<CUfunction>(kernel), static_cast<unsigned>(groups), 1, 1,
                             static_cast<unsigned>(traits.group), 1, 1, 0, kernel_stream(), arguments.data(), nullptr),
          "cuLaunchKernel");
  }

  // The capture has a stream of its own, so that other threads can go on working. The relaxed mode lets them, and lets
  // this thread allocate.
  std::unique_ptr<KernelGraph> capture(const std::function<void()>& queue) override {
    const std::scoped_lock lock(capture_mutex_);
    const ContextScope scope(context_);
    if (capture_stream_ == nullptr) capture_stream_ = new_stream(context_);
    check(cu_.cuStreamBeginCapture(capture_stream_, CU_STREAM_CAPTURE_MODE_RELAXED), "cuStreamBeginCapture");
    capturing_thread_ = std::this_thread::get_id();
    bool is_whole = true;
    try {
      queue();
    } catch (const std::exception&) {
      is_whole = false;  // if the cause is not the capture, the plain launches throw it again
    }
    capturing_thread_ = std::thread::id();
    CUgraph graph = nullptr;
    CUgraphExec ready = nullptr;
    is_whole = cu_.cuStreamEndCapture(capture_stream_, &graph) == CUDA_SUCCESS && is_whole &&
               cu_.cuGraphInstantiateWithFlags(&ready, graph, 0) == CUDA_SUCCESS;
    if (graph != nullptr) cu_.cuGraphDestroy(graph);
    if (is_whole) return std::make_unique<CudaGraph>(context_, stream_, ready);
    if (is_first_warning("CUDA graph"))
      warn("static_graph: CUDA refused to make a graph, so the kernels are launched one by one");
    return nullptr;
  }

  std::byte* allocate_pinned(std::int64_t bytes) override {
    const ContextScope scope(context_);
    void* host = nullptr;
    const CUresult result = cu_.cuMemHostAlloc(&host, static_cast<std::size_t>(bytes), 0);
    if (result == CUDA_ERROR_OUT_OF_MEMORY) return nullptr;
    check(result, "cuMemHostAlloc");
    return static_cast<std::byte*>(host);
  }

  void write(void* block, std::int64_t offset, const std::byte* pinned, std::int64_t bytes) override {
    const ContextScope scope(context_);
    check(cu_.cuMemcpyHtoDAsync(device_pointer(block, offset), pinned, static_cast<std::size_t>(bytes), stream_),
          "cuMemcpyHtoDAsync");
  }

  void read(void* block, std::int64_t offset, std::byte* host, std::int64_t bytes) override {
    const ContextScope scope(context_);
    check(cu_.cuMemcpyDtoHAsync(host, device_pointer(block, offset), static_cast<std::size_t>(bytes), stream_),
          "cuMemcpyDtoHAsync");
    wait();
  }

  std::unique_ptr<gpu::Fence> make_fence() override { return std::make_unique<Event>(context_, stream_); }

  void wait() override {
    const ContextScope scope(context_);
    check(cu_.cuStreamSynchronize(stream_), "cuStreamSynchronize");
  }

  bool multiplies(Dtype dtype) const override { return dtype != Dtype::bfloat16 || capability_ >= 80; }

  bool multiply(const MatrixProduct& product) override {
    const ContextScope scope(context_);
    return cublas_.multiply(product, kernel_stream());
  }

  bool multiply_with_bias(const MatrixProduct& product, const Array& bias) override {
    const ContextScope scope(context_);
    return cublas_lt_.multiply(product, bias, kernel_stream());
  }

  bool convolves() override {
    std::call_once(cudnn_tried_, [this] {
      try {
        const ContextScope scope(context_);
        cudnn_ = open_cudnn();
      } catch (const DeviceError& error) {
        warn(format("convolutions on CUDA run as matrix products, which is slower: {}", error.message()));
      }
    });
    return cudnn_ != nullptr;
  }

  bool convolve(const gpu::Convolution& convolution) override {
    const ContextScope scope(context_);
    return multiplies(convolution.x.dtype()) && cudnn_->convolve(convolution, kernel_stream());
  }

  Collectives* collectives() override { return nccl_.get(); }

 private:
  CUstream kernel_stream() const { return capturing_thread_ == std::this_thread::get_id() ? capture_stream_ : stream_; }

  static std::unique_ptr<Cudnn> open_cudnn() {
#ifdef CATENA_WITH_CUDNN
    return Cudnn::open();
#else
    throw DeviceError("Catena was built without the headers of cuDNN");
#endif
  }

  CUresult load_module(const std::string& binary, CUfunction& kernel) const {
    const ContextScope scope(context_);
    CUmodule module = nullptr;
    const CUresult result = cu_.cuModuleLoadData(&module, binary.c_str());
    return result == CUDA_SUCCESS ? cu_.cuModuleGetFunction(&kernel, module, "run") : result;
  }

  const Api& cu_ = api();
  int capability_;

  Compiler compiler_;
  CUcontext context_;
  CUstream stream_;
  CUmemoryPool pool_;  // null if the device has no pools
  std::mutex capture_mutex_;
  CUstream capture_stream_ = nullptr;
  std::atomic<std::thread::id> capturing_thread_;
  Cublas cublas_;
  CublasLt cublas_lt_;
  std::once_flag cudnn_tried_;
  std::unique_ptr<Cudnn> cudnn_;
  std::unique_ptr<Collectives> nccl_;
};

// Throws unless at least one GPU has the cuBLAS and NVRTC that it needs. The others are still listed, so that the
// numbers match CUDA's.
void require_libraries_for_one_of(int count) {
  for (int index = count - 1; index >= 0; --index) {
    try {
      const int capability = capability_of(device_at(static_cast<std::size_t>(index)));
      Cublas::load(capability);
      const Compiler compiler(capability);
      return;
    } catch (const DeviceError&) {
      if (index == 0) throw;
    }
  }
}

std::vector<DeviceInfo> find_gpus() {
  const CUresult started = api().cuInit(0);
  int count = 0;
  if (started != CUDA_ERROR_NO_DEVICE) {
    check(started, "cuInit");
    check(api().cuDeviceGetCount(&count), "cuDeviceGetCount");
  }
  if (count == 0) throw DeviceError("NVIDIA's driver finds no GPU");
  require_libraries_for_one_of(count);

  std::vector<DeviceInfo> devices;
  for (std::size_t index = 0; std::cmp_less(index, count); ++index) {
    std::array<char, 256> name{};
    check(api().cuDeviceGetName(name.data(), name.size(), device_at(index)), "cuDeviceGetName");
    devices.push_back({format("cuda:{}", index), name.data(), true});
  }
  return devices;
}

}  // namespace

std::vector<DeviceInfo> survey() {
  static const auto* const found = new std::vector<DeviceInfo>(find_gpus());
  return *found;
}

std::unique_ptr<gpu::Driver> open(std::size_t index) { return std::make_unique<CudaDriver>(device_at(index)); }

}  // namespace catena::cuda
