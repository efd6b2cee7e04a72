#include "backends/cuda/cudnn.hpp"

#include <cudnn.h>

#include <algorithm>
#include <array>
#include <climits>
#include <map>
#include <mutex>

#include "array/layout.hpp"
#include "backends/cuda/arguments.hpp"
#include "base/fail.hpp"
#include "base/foreign_dtypes.hpp"
#include "base/thread_context.hpp"

namespace catena::cuda {

using namespace detail;

namespace {

using Result = gpu::Convolution::Result;

struct CudnnApi {
  SharedLibrary library{"cuDNN", toolkit_places(format("libcudnn.so.{}", CUDNN_MAJOR))};
  CATENA_IMPORT(cudnnCreate);
  CATENA_IMPORT(cudnnSetStream);
  CATENA_IMPORT(cudnnGetErrorString);
  CATENA_IMPORT(cudnnCreateTensorDescriptor);
  CATENA_IMPORT(cudnnSetTensorNdDescriptor);
  CATENA_IMPORT(cudnnCreateFilterDescriptor);
  CATENA_IMPORT(cudnnSetFilterNdDescriptor);
  CATENA_IMPORT(cudnnCreateConvolutionDescriptor);
  CATENA_IMPORT(cudnnSetConvolutionNdDescriptor);
  CATENA_IMPORT(cudnnSetConvolutionGroupCount);
  CATENA_IMPORT(cudnnSetConvolutionMathType);
  CATENA_IMPORT(cudnnGetConvolutionForwardAlgorithm_v7);
  CATENA_IMPORT(cudnnGetConvolutionBackwardDataAlgorithm_v7);
  CATENA_IMPORT(cudnnGetConvolutionBackwardFilterAlgorithm_v7);
  CATENA_IMPORT(cudnnGetConvolutionForwardWorkspaceSize);
  CATENA_IMPORT(cudnnGetConvolutionBackwardDataWorkspaceSize);
  CATENA_IMPORT(cudnnGetConvolutionBackwardFilterWorkspaceSize);
  CATENA_IMPORT(cudnnConvolutionForward);
  CATENA_IMPORT(cudnnConvolutionBackwardData);
  CATENA_IMPORT(cudnnConvolutionBackwardFilter);
};

cudnnDataType_t data_type(Dtype dtype) {
  return code_in<cudnnDataType_t>("cuDNN",
                                  {{Dtype::float16, CUDNN_DATA_HALF},
                                   {Dtype::bfloat16, CUDNN_DATA_BFLOAT16},
                                   {Dtype::float32, CUDNN_DATA_FLOAT},
                                   {Dtype::float64, CUDNN_DATA_DOUBLE}},
                                  dtype);
}

// Returns the math type for which cuDNN's heuristics rank the algorithms. The default type would allow TF32.
cudnnMathType_t math_type(Dtype dtype) {
  if (dtype != accumulator_dtype(dtype)) return CUDNN_TENSOR_OP_MATH;
  return dtype == Dtype::float32 && !thread_context.modes.allow_tf32 ? CUDNN_FMA_MATH : CUDNN_DEFAULT_MATH;
}

// Returns the math type to run an algorithm with, or nothing if it would lose precision. cuDNN ranks each algorithm
// together with a math type, and may run it slowly or not at all with another. For float32, ALLOW_CONVERSION would
// round to float16, and TENSOR_OP_MATH and DEFAULT_MATH to TF32.
std::optional<cudnnMathType_t> permitted_math(cudnnMathType_t ranked, Dtype dtype) {
  if (dtype != Dtype::float32) return ranked;
  if (ranked == CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION) return std::nullopt;
  if (thread_context.modes.allow_tf32) return ranked;
  return ranked == CUDNN_TENSOR_OP_MATH ? std::nullopt : std::optional(CUDNN_FMA_MATH);
}

// Only direct and GEMM algorithms are used. Winograd and FFT lose digits, and spread a NaN to outputs that do not
// depend on it.
bool is_direct(cudnnConvolutionFwdAlgo_t algorithm) { return algorithm <= CUDNN_CONVOLUTION_FWD_ALGO_DIRECT; }
bool is_direct(cudnnConvolutionBwdDataAlgo_t algorithm) { return algorithm <= CUDNN_CONVOLUTION_BWD_DATA_ALGO_1; }
bool is_direct(cudnnConvolutionBwdFilterAlgo_t algorithm) { return algorithm <= CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1; }

// Returns the key under which a plan is cached. It includes the arrays' sizes, so that the caller can check that every
// number fits an int.
std::vector<std::int64_t> signature_of(const gpu::Convolution& c) {
  std::vector<std::int64_t> numbers{c.x.size(), c.w.size(), c.y.size(), c.window.groups};
  for (const Ints* list : std::initializer_list<const Ints*>{&c.x.shape(), &c.w.shape(), &c.window.stride,
                                                             &c.window.pad, &c.window.dilation}) {
    for (const std::int64_t number : *list) numbers.push_back(number);
  }
  numbers.push_back(static_cast<std::int64_t>(c.result));
  numbers.push_back(static_cast<std::int64_t>(c.x.dtype()));
  numbers.push_back(math_type(c.x.dtype()));
  return numbers;
}

// All calls share one set of descriptors, under a lock. The descriptors and the handle last as long as the process.
class LoadedCudnn final : public Cudnn {
 public:
  LoadedCudnn() {
    check(dnn_.cudnnCreate(&handle_), "cudnnCreate");

    check(dnn_.cudnnCreateTensorDescriptor(&x_), "cudnnCreateTensorDescriptor");
    check(dnn_.cudnnCreateTensorDescriptor(&y_), "cudnnCreateTensorDescriptor");
    check(dnn_.cudnnCreateFilterDescriptor(&w_), "cudnnCreateFilterDescriptor");
    check(dnn_.cudnnCreateConvolutionDescriptor(&window_), "cudnnCreateConvolutionDescriptor");
  }

  bool convolve(const gpu::Convolution& convolution, CUstream stream) override {
    const std::vector<std::int64_t> signature = signature_of(convolution);
    if (std::ranges::max(signature) > INT_MAX) return false;
    const std::scoped_lock lock(mutex_);
    if (stream != stream_) check(dnn_.cudnnSetStream(handle_, stream), "cudnnSetStream");
    stream_ = stream;
    if (plans_.size() >= most_plans) plans_.clear();
    const auto known = plans_.find(signature);
    if ((known != plans_.end() && !known->second) || !describe(convolution)) return false;
    std::optional<Plan>& plan = known != plans_.end() ? known->second : plans_[signature] = choose(convolution);
    if (plan && !run(convolution, *plan)) plan.reset();
    return plan.has_value();
  }

 private:
  static constexpr std::size_t most_plans = 4096;
  static constexpr std::size_t most_workspace = std::size_t{1} << 30;

  struct Plan {
    int algorithm;
    cudnnMathType_t math;
    std::size_t workspace;
  };

  // Returns true if cuDNN merely does not support the case. cuDNN 9 has a range of 1000 statuses for each kind of
  // failure.
  static bool is_refusal(cudnnStatus_t status) {
    const int kind = CUDNN_MAJOR >= 9 ? status / 1000 * 1000 : status;
    return kind == CUDNN_STATUS_NOT_SUPPORTED || status == CUDNN_STATUS_ARCH_MISMATCH;
  }

  void check(cudnnStatus_t status, std::string_view call) const {
    if (status != CUDNN_STATUS_SUCCESS)
      fail<DeviceError>("cuDNN: {} failed with {}", call, dnn_.cudnnGetErrorString(status));
  }

  bool accepts(cudnnStatus_t status, std::string_view call) const {
    if (!is_refusal(status)) check(status, call);
    return status == CUDNN_STATUS_SUCCESS;
  }

  // Sizes are given in the order (batch, channels, spatial...) whatever the layout.
  bool describe(const gpu::Convolution& c) {
    using Numbers = std::vector<int>;
    const auto numbers = [](const Ints& list) { return Numbers(list.begin(), list.end()); };
    const Dtype dtype = c.x.dtype();
    const int rank = c.x.ndim();
    const auto set = [&](cudnnTensorDescriptor_t descriptor, const Shape& shape) {
      Ints strides = shape;
      for (std::int64_t stride = 1, i = rank; i-- > 0; stride *= shape[channels_last_order(rank)[i]])
        strides[channels_last_order(rank)[i]] = stride;
      return accepts(dnn_.cudnnSetTensorNdDescriptor(descriptor, data_type(dtype), rank, numbers(shape).data(),
                                                     numbers(strides).data()),
                     "cudnnSetTensorNdDescriptor");
    };
    const Window& window = c.window;
    return set(x_, c.x.shape()) && set(y_, c.y.shape()) &&
           accepts(dnn_.cudnnSetFilterNdDescriptor(w_, data_type(dtype), CUDNN_TENSOR_NHWC, rank,
                                                   numbers(c.w.shape()).data()),
                   "cudnnSetFilterNdDescriptor") &&
           accepts(dnn_.cudnnSetConvolutionNdDescriptor(window_, window.ndim(), numbers(window.pad).data(),
                                                        numbers(window.stride).data(), numbers(window.dilation).data(),
                                                        CUDNN_CROSS_CORRELATION, data_type(accumulator_dtype(dtype))),
                   "cudnnSetConvolutionNdDescriptor") &&
           accepts(dnn_.cudnnSetConvolutionGroupCount(window_, static_cast<int>(window.groups)),
                   "cudnnSetConvolutionGroupCount") &&
           set_math(math_type(dtype));
  }

  bool set_math(cudnnMathType_t math) {
    return accepts(dnn_.cudnnSetConvolutionMathType(window_, math), "cudnnSetConvolutionMathType");
  }

  // Returns the best-ranked algorithm that is acceptable. It asks cuDNN's heuristics and times nothing, so that every
  // run picks the same one.
  template <class Candidate, class List, class Measure, class First, class Second, class Third>
  std::optional<Plan> first_fit(Dtype dtype, List list, Measure measure, First first, Second second, Third third) {
    constexpr int room = 16;
    std::array<Candidate, room> ranked{};
    int count = 0;
    if (list(handle_, first, second, window_, third, room, &count, ranked.data()) != CUDNN_STATUS_SUCCESS)
      return std::nullopt;
    for (const Candidate& candidate : std::span(ranked).first(static_cast<std::size_t>(count))) {
      const std::optional<cudnnMathType_t> math = permitted_math(candidate.mathType, dtype);
      std::size_t workspace = 0;
      if (candidate.status == CUDNN_STATUS_SUCCESS && candidate.determinism == CUDNN_DETERMINISTIC &&
          is_direct(candidate.algo) && math && set_math(*math) &&
          measure(handle_, first, second, window_, third, candidate.algo, &workspace) == CUDNN_STATUS_SUCCESS &&
          workspace <= most_workspace) {
        return Plan{candidate.algo, *math, workspace};
      }
    }
    return std::nullopt;
  }

  std::optional<Plan> choose(const gpu::Convolution& c) {
    if (c.result == Result::y) {
      return first_fit<cudnnConvolutionFwdAlgoPerf_t>(c.x.dtype(), dnn_.cudnnGetConvolutionForwardAlgorithm_v7,
                                                      dnn_.cudnnGetConvolutionForwardWorkspaceSize, x_, w_, y_);
    }
    if (c.result == Result::x) {
      return first_fit<cudnnConvolutionBwdDataAlgoPerf_t>(c.x.dtype(), dnn_.cudnnGetConvolutionBackwardDataAlgorithm_v7,
                                                          dnn_.cudnnGetConvolutionBackwardDataWorkspaceSize, w_, y_,
                                                          x_);
    }
    return first_fit<cudnnConvolutionBwdFilterAlgoPerf_t>(
        c.x.dtype(), dnn_.cudnnGetConvolutionBackwardFilterAlgorithm_v7,
        dnn_.cudnnGetConvolutionBackwardFilterWorkspaceSize, x_, y_, w_);
  }

  bool run(const gpu::Convolution& c, const Plan& plan) {
    if (!set_math(plan.math)) return false;
    const Array workspace = allocate({plan.workspace}, Dtype::uint8, c.x.device());
    const void* const one = factor(c.x.dtype(), true);
    const void* const zero = factor(c.x.dtype(), false);
    if (c.result == Result::y) {
      return accepts(dnn_.cudnnConvolutionForward(handle_, one, x_, address(c.x), w_, address(c.w), window_,
                                                  static_cast<cudnnConvolutionFwdAlgo_t>(plan.algorithm),
                                                  address(workspace), plan.workspace, zero, y_, address(c.y)),
                     "cudnnConvolutionForward");
    }
    if (c.result == Result::x) {
      return accepts(dnn_.cudnnConvolutionBackwardData(handle_, one, w_, address(c.w), y_, address(c.y), window_,
                                                       static_cast<cudnnConvolutionBwdDataAlgo_t>(plan.algorithm),
                                                       address(workspace), plan.workspace, zero, x_, address(c.x)),
                     "cudnnConvolutionBackwardData");
    }
    return accepts(dnn_.cudnnConvolutionBackwardFilter(handle_, one, x_, address(c.x), y_, address(c.y), window_,
                                                       static_cast<cudnnConvolutionBwdFilterAlgo_t>(plan.algorithm),
                                                       address(workspace), plan.workspace, zero, w_, address(c.w)),
                   "cudnnConvolutionBackwardFilter");
  }

  const CudnnApi dnn_;
  std::mutex mutex_;
  cudnnHandle_t handle_ = nullptr;
  CUstream stream_ = nullptr;  // that of the handle
  cudnnTensorDescriptor_t x_ = nullptr;
  cudnnTensorDescriptor_t y_ = nullptr;
  cudnnFilterDescriptor_t w_ = nullptr;
  cudnnConvolutionDescriptor_t window_ = nullptr;
  std::map<std::vector<std::int64_t>, std::optional<Plan>> plans_;  // none where cuDNN declined
};

}  // namespace

std::unique_ptr<Cudnn> Cudnn::open() { return std::make_unique<LoadedCudnn>(); }

}  // namespace catena::cuda
