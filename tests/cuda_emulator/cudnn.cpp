// Convolutions on channels-last images and volumes. The heuristics put algorithms first that Catena must not take, and
// have none for dilated ones. An algorithm runs only with a math type that it was ranked with, and float32 is rounded
// to TF32 unless that type is FMA.
#include <cudnn.h>

#include <array>
#include <bit>
#include <map>
#include <utility>
#include <vector>

#include "cuda_emulator/machine.hpp"

namespace cuda_emulator {
namespace {

constexpr int sound_algorithm = 1;
constexpr std::size_t workspace_bytes = 1000;

// An image is a volume with a depth of 1.
using Extents = std::array<std::int64_t, 3>;

Extents extents_of(const int* list, int count, std::int64_t padding) {
  return {count == 3 ? list[0] : padding, list[count - 2], list[count - 1]};
}

struct Tensor {
  std::int64_t pixels() const { return extents[0] * extents[1] * extents[2]; }
  std::int64_t size() const { return count * channels * pixels(); }
  Extents place_of(std::int64_t pixel) const {
    return {pixel / extents[2] / extents[1], pixel / extents[2] % extents[1], pixel % extents[2]};
  }

  Reals::Type type;
  std::int64_t count;
  std::int64_t channels;
  Extents extents;
};

struct Slide {
  Extents pad;
  Extents stride;
  Extents dilation;
  cudnnDataType_t compute;
  int groups = 1;
  cudnnMathType_t math = CUDNN_DEFAULT_MATH;
};

template <class T, class Handle>
T& as(Handle handle) {
  return *reinterpret_cast<T*>(handle);
}

template <class T, class Handle>
cudnnStatus_t create(Handle* handle) {
  *handle = reinterpret_cast<Handle>(new T{});
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t describe(Tensor& tensor, bool is_channels_last, cudnnDataType_t type, int rank, const int* sizes) {
  if (rank != 4 && rank != 5) return CUDNN_STATUS_NOT_SUPPORTED;
  const std::map<cudnnDataType_t, Reals::Type> types{{CUDNN_DATA_HALF, Reals::Type::half},
                                                     {CUDNN_DATA_BFLOAT16, Reals::Type::bfloat},
                                                     {CUDNN_DATA_FLOAT, Reals::Type::single},
                                                     {CUDNN_DATA_DOUBLE, Reals::Type::twice}};
  tensor = {types.at(type), sizes[0], sizes[1], extents_of(sizes + 2, rank - 2, 1)};
  return is_channels_last && tensor.size() > 0 ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_BAD_PARAM;
}

template <class Candidate>
cudnnStatus_t rank(cudnnTensorDescriptor_t x, cudnnConvolutionDescriptor_t slide, int room, int* count,
                   Candidate* ranked, int transform) {
  require(room >= 5, "there is no room for the algorithms");
  if (as<Slide>(slide).dilation[1] > 1) return CUDNN_STATUS_NOT_SUPPORTED;
  const bool is_single = as<Tensor>(x).type == Reals::Type::single;
  const std::pair<int, cudnnMathType_t> all[] = {{transform, CUDNN_DEFAULT_MATH},
                                                 {0, CUDNN_DEFAULT_MATH},
                                                 {sound_algorithm, CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION},
                                                 {sound_algorithm, CUDNN_TENSOR_OP_MATH},
                                                 {sound_algorithm, CUDNN_DEFAULT_MATH}};
  for (*count = 0; const auto& [algorithm, math] : all) {
    if (!is_single && math != CUDNN_DEFAULT_MATH) continue;
    Candidate& candidate = ranked[(*count)++] = {};
    candidate.algo = static_cast<decltype(candidate.algo)>(algorithm);
    candidate.mathType = math;
    candidate.determinism = algorithm == 0 ? CUDNN_NON_DETERMINISTIC : CUDNN_DETERMINISTIC;
  }
  return CUDNN_STATUS_SUCCESS;
}

// Arrays 0, 1 and 2 are x, w and y. Each product of two of them goes to the third.
struct Pass {
  void check() const {
    const auto& [x, w, y] = shapes;
    bool fits = y.count == x.count && y.channels == w.count && x.channels == w.channels * slide.groups;
    for (std::size_t i = 0; i < 3; ++i)
      fits = fits &&
             y.extents[i] ==
                 1 + (x.extents[i] + 2 * slide.pad[i] - (w.extents[i] - 1) * slide.dilation[i] - 1) / slide.stride[i];
    require(fits, "the shapes of a convolution do not fit");
    require(slide.compute == (x.type == Reals::Type::twice ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT),
            "the compute type is wrong");
  }

  // With the default math type, real cuDNN would take TF32 too, but Catena has to prefer the type that ranks higher.
  void check_math() const {
    check();
    const bool fits = shapes[0].type == Reals::Type::single
                          ? slide.math == CUDNN_TENSOR_OP_MATH || slide.math == CUDNN_FMA_MATH
                          : slide.math == CUDNN_DEFAULT_MATH;
    require(fits, "the math type is not the algorithm's");
  }

  double rounded(double x) const {
    if (slide.math != CUDNN_TENSOR_OP_MATH) return x;
    return std::bit_cast<float>(std::bit_cast<std::uint32_t>(static_cast<float>(x)) & 0xffffe000U);
  }

  // The pixel of x that a tap reads for a pixel of y, and whether it lies inside the image.
  std::pair<std::int64_t, bool> source_of(std::int64_t pixel, std::int64_t tap) const {
    const auto& [x, w, y] = shapes;
    bool is_inside = true;
    std::int64_t source = pixel / y.pixels();
    for (std::size_t i = 0; i < 3; ++i) {
      const std::int64_t place =
          y.place_of(pixel % y.pixels())[i] * slide.stride[i] - slide.pad[i] + w.place_of(tap)[i] * slide.dilation[i];
      is_inside = is_inside && place >= 0 && place < x.extents[i];
      source = source * x.extents[i] + place;
    }
    return {source, is_inside};
  }

  void run(const std::array<Reals, 3>& data) const {
    const auto& [x, w, y] = shapes;
    std::vector<double> sums(static_cast<std::size_t>(shapes[result].size()));
    for (std::int64_t out = 0; out < y.size(); ++out) {
      const std::int64_t filter = out % y.channels;
      const std::int64_t pixel = out / y.channels;
      for (std::int64_t tap = 0; tap < w.pixels(); ++tap) {
        const auto [source, is_inside] = source_of(pixel, tap);
        const std::int64_t pixel_at = source * x.channels + filter / (w.count / slide.groups) * w.channels;
        for (std::int64_t channel = 0; channel < w.channels && (is_inside || result != 0); ++channel) {
          const std::array at{pixel_at + channel, (filter * w.pixels() + tap) * w.channels + channel, out};
          double product = is_inside ? 1 : 0;
          for (std::size_t i = is_inside ? 0 : 1; i < 3; ++i) product *= i == result ? 1 : rounded(data[i].get(at[i]));
          sums[static_cast<std::size_t>(at[result])] += product;
        }
      }
    }
    for (std::int64_t i = 0; const double sum : sums) data[result].set(i++, sum);
  }

  cudnnStatus_t send(cudnnHandle_t handle, std::array<const void*, 3> addresses, int algorithm, const void* workspace,
                     std::size_t bytes, const void* alpha, const void* beta) const {
    check_math();
    require(algorithm == sound_algorithm && bytes >= workspace_bytes, "the algorithm or its workspace is wrong");
    resolve(workspace, bytes);
    const auto reals = [&](std::size_t i) { return Reals(addresses[i], shapes[i].size(), shapes[i].type); };
    const std::array data{reals(0), reals(1), reals(2)};
    require(data[0].factor(alpha) == 1 && data[0].factor(beta) == 0, "only alpha 1 and beta 0 are emulated");
    enqueue(as<CUstream>(handle), [pass = *this, data] { pass.run(data); });
    return CUDNN_STATUS_SUCCESS;
  }

  std::size_t result;
  std::array<Tensor, 3> shapes;
  Slide slide;
};

using TensorHandle = cudnnTensorDescriptor_t;
using FilterHandle = cudnnFilterDescriptor_t;
using SlideHandle = cudnnConvolutionDescriptor_t;

Pass pass_for(std::size_t result, TensorHandle x, FilterHandle w, TensorHandle y, SlideHandle slide) {
  return {result, {as<Tensor>(x), as<Tensor>(w), as<Tensor>(y)}, as<Slide>(slide)};
}

}  // namespace

extern "C" {

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) { return require_context(), create<CUstream>(handle); }
cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
  return as<CUstream>(handle) = stream, CUDNN_STATUS_SUCCESS;
}
const char* cudnnGetErrorString(cudnnStatus_t /*status*/) { return "AN_EMULATED_ERROR"; }
cudnnStatus_t cudnnCreateTensorDescriptor(TensorHandle* tensor) { return create<Tensor>(tensor); }
cudnnStatus_t cudnnCreateFilterDescriptor(FilterHandle* filter) { return create<Tensor>(filter); }
cudnnStatus_t cudnnCreateConvolutionDescriptor(SlideHandle* slide) { return create<Slide>(slide); }

cudnnStatus_t cudnnSetTensorNdDescriptor(TensorHandle tensor, cudnnDataType_t type, int rank, const int sizes[],
                                         const int strides[]) {
  bool is_channels_last = strides[1] == 1;
  for (int stride = sizes[1], axis = rank - 1; axis >= 1; stride *= sizes[axis--])
    is_channels_last = is_channels_last && strides[axis > 1 ? axis : 0] == stride;
  return describe(as<Tensor>(tensor), is_channels_last, type, rank, sizes);
}

cudnnStatus_t cudnnSetFilterNdDescriptor(FilterHandle filter, cudnnDataType_t type, cudnnTensorFormat_t format,
                                         int rank, const int sizes[]) {
  return describe(as<Tensor>(filter), format == CUDNN_TENSOR_NHWC, type, rank, sizes);
}

cudnnStatus_t cudnnSetConvolutionNdDescriptor(SlideHandle slide, int rank, const int pad[], const int stride[],
                                              const int dilation[], cudnnConvolutionMode_t mode,
                                              cudnnDataType_t compute) {
  as<Slide>(slide) = {extents_of(pad, rank, 0), extents_of(stride, rank, 1), extents_of(dilation, rank, 1), compute};
  return mode == CUDNN_CROSS_CORRELATION ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_BAD_PARAM;
}

cudnnStatus_t cudnnSetConvolutionGroupCount(SlideHandle slide, int groups) {
  return as<Slide>(slide).groups = groups, CUDNN_STATUS_SUCCESS;
}
cudnnStatus_t cudnnSetConvolutionMathType(SlideHandle slide, cudnnMathType_t math) {
  return as<Slide>(slide).math = math, CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnGetConvolutionForwardAlgorithm_v7(cudnnHandle_t /*handle*/, TensorHandle x, FilterHandle w,
                                                     SlideHandle slide, TensorHandle y, int room, int* count,
                                                     cudnnConvolutionFwdAlgoPerf_t* ranked) {
  return pass_for(2, x, w, y, slide).check(), rank(x, slide, room, count, ranked, CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD);
}

cudnnStatus_t cudnnGetConvolutionBackwardDataAlgorithm_v7(cudnnHandle_t /*handle*/, FilterHandle w, TensorHandle y,
                                                          SlideHandle slide, TensorHandle x, int room, int* count,
                                                          cudnnConvolutionBwdDataAlgoPerf_t* ranked) {
  return pass_for(0, x, w, y, slide).check(), rank(x, slide, room, count, ranked, CUDNN_CONVOLUTION_BWD_DATA_ALGO_FFT);
}

cudnnStatus_t cudnnGetConvolutionBackwardFilterAlgorithm_v7(cudnnHandle_t /*handle*/, TensorHandle x, TensorHandle y,
                                                            SlideHandle slide, FilterHandle w, int room, int* count,
                                                            cudnnConvolutionBwdFilterAlgoPerf_t* ranked) {
  return pass_for(1, x, w, y, slide).check(),
         rank(x, slide, room, count, ranked, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_FFT);
}

cudnnStatus_t cudnnGetConvolutionForwardWorkspaceSize(cudnnHandle_t /*handle*/, TensorHandle x, FilterHandle w,
                                                      SlideHandle slide, TensorHandle y,
                                                      cudnnConvolutionFwdAlgo_t /*algorithm*/, std::size_t* bytes) {
  return pass_for(2, x, w, y, slide).check_math(), *bytes = workspace_bytes, CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnGetConvolutionBackwardDataWorkspaceSize(cudnnHandle_t /*handle*/, FilterHandle w, TensorHandle y,
                                                           SlideHandle slide, TensorHandle x,
                                                           cudnnConvolutionBwdDataAlgo_t /*algorithm*/,
                                                           std::size_t* bytes) {
  return pass_for(0, x, w, y, slide).check_math(), *bytes = workspace_bytes, CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnGetConvolutionBackwardFilterWorkspaceSize(cudnnHandle_t /*handle*/, TensorHandle x, TensorHandle y,
                                                             SlideHandle slide, FilterHandle w,
                                                             cudnnConvolutionBwdFilterAlgo_t /*algorithm*/,
                                                             std::size_t* bytes) {
  return pass_for(1, x, w, y, slide).check_math(), *bytes = workspace_bytes, CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnConvolutionForward(cudnnHandle_t handle, const void* alpha, TensorHandle x, const void* x_data,
                                      FilterHandle w, const void* w_data, SlideHandle slide,
                                      cudnnConvolutionFwdAlgo_t algorithm, void* workspace, std::size_t bytes,
                                      const void* beta, TensorHandle y, void* y_data) {
  return pass_for(2, x, w, y, slide).send(handle, {x_data, w_data, y_data}, algorithm, workspace, bytes, alpha, beta);
}

cudnnStatus_t cudnnConvolutionBackwardData(cudnnHandle_t handle, const void* alpha, FilterHandle w, const void* w_data,
                                           TensorHandle y, const void* y_data, SlideHandle slide,
                                           cudnnConvolutionBwdDataAlgo_t algorithm, void* workspace, std::size_t bytes,
                                           const void* beta, TensorHandle x, void* x_data) {
  return pass_for(0, x, w, y, slide).send(handle, {x_data, w_data, y_data}, algorithm, workspace, bytes, alpha, beta);
}

cudnnStatus_t cudnnConvolutionBackwardFilter(cudnnHandle_t handle, const void* alpha, TensorHandle x,
                                             const void* x_data, TensorHandle y, const void* y_data, SlideHandle slide,
                                             cudnnConvolutionBwdFilterAlgo_t algorithm, void* workspace,
                                             std::size_t bytes, const void* beta, FilterHandle w, void* w_data) {
  return pass_for(1, x, w, y, slide).send(handle, {x_data, w_data, y_data}, algorithm, workspace, bytes, alpha, beta);
}

}  // extern "C"
}  // namespace cuda_emulator
