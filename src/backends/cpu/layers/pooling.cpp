// Max pooling and its gradient, in any number of dimensions. Usually the images are channels-last, and the channels
// fill the lanes. If there are too few, or if contiguous images have long rows, each channel counts as an image of its
// own.

#include "array/layout.hpp"
#include "array/storage.hpp"
#include "backends/cpu/cpu_backend.hpp"
#include "backends/cpu/runtime/slabs.hpp"
#include "backends/cpu/runtime/thread_pool.hpp"
#include "backends/cpu/simd/layers/pooling_kernels.hpp"
#include "kernels/elementwise.hpp"

namespace catena::cpu {
namespace {

// Cuts the output into runs of pixels whose windows have the same taps inside the image. It works in slices, which are
// the positions along the first axis that is longer than 1.
class WindowRuns {
 public:
  WindowRuns(const Window& window, const Array& data)
      : window_(window),
        has_channels_last_(wants_channels_last(window, data)),
        channels_(has_channels_last_ ? data.shape()[1] : 1),
        images_(data.shape()[0] * data.shape()[1] / channels_) {
    while (axis_ + 1 < window.ndim() && window.input[axis_] * window.output[axis_] * window.size[axis_] == 1) ++axis_;
  }

  /// The order in memory that all arrays must have.
  Ints order() const { return has_channels_last_ ? channels_last_order(window_.ndim() + 2) : iota(window_.ndim() + 2); }
  std::int64_t images() const { return images_; }
  std::int64_t slices() const { return window_.output[axis_]; }
  std::int64_t slice_cost() const { return output_step(axis_) * product(window_.size) * (channels_ == 1 ? 2 : 1); }
  bool slices_overlap() const { return window_.size[axis_] > window_.stride[axis_]; }

  /// The offset in the input at which the windows of a slice begin. Each image's first slice also has whatever comes
  /// before it, and the last one has whatever comes after it.
  std::int64_t input_start(std::int64_t image, std::int64_t slice) const {
    const std::int64_t position = std::max<std::int64_t>(slice * window_.stride[axis_] - window_.pad[axis_], 0);
    return (image * window_.input[axis_] + (slice < slices() ? position : window_.input[axis_])) * input_step(axis_);
  }

  /// Calls `body(run, output offset)` for each run in the slices [first, last), which are numbered through all images.
  /// Before it starts on an image, it calls `prepare(image, first slice, last slice)`.
  template <class Prepare, class Body>
  void for_each(std::int64_t first, std::int64_t last, const Prepare& prepare, const Body& body) const {
    // The taps that are inside the image so far, for each axis in turn.
    SmallVector<Taps, 4> taps;
    taps.resize(window_.ndim() + 1);
    Taps* const start = &taps[axis_];
    start->numbers = {0};
    for (std::int64_t image = first / slices(); image * slices() < last; ++image) {
      const std::int64_t begin = std::max<std::int64_t>(first - image * slices(), 0);
      const std::int64_t end = std::min(last - image * slices(), slices());
      prepare(image, begin, end);
      start->offsets = {image * window_.input[axis_] * input_step(axis_)};
      descend(axis_, begin, end, image * slices() * output_step(axis_), start, body);
    }
  }

 private:
  static bool wants_channels_last(const Window& window, const Array& data) {
    if (data.is_contiguous()) return data.shape()[1] >= 4 && (window.stride[-1] > 2 || window.output[-1] < 32);
    return data.shape()[1] >= 4 || is_laid_out_in(data, channels_last_order(data.ndim()));
  }

  struct Taps {
    SmallVector<std::int64_t, 32> offsets;
    SmallVector<std::int32_t, 32> numbers;
  };

  std::int64_t input_step(int axis) const { return channels_ * product(window_.input, axis + 1, window_.ndim()); }
  std::int64_t output_step(int axis) const { return channels_ * product(window_.output, axis + 1, window_.ndim()); }

  template <class Body>
  void descend(int axis, std::int64_t first, std::int64_t last, std::int64_t output, Taps* outer,
               const Body& body) const {
    const std::int64_t size = window_.size[axis];
    const std::int64_t stride = window_.stride[axis];
    const std::int64_t step = input_step(axis);
    const bool is_last = axis + 1 == window_.ndim();
    Taps& inner = outer[1];
    for (std::int64_t position = first, pixels = 1; position < last; position += pixels) {
      const std::int64_t origin = position * stride - window_.pad[axis];
      const std::int64_t room = window_.input[axis] - origin;
      pixels = is_last && origin >= 0 && room >= size ? std::min((room - size) / stride + 1, last - position) : 1;
      inner.offsets.clear();
      inner.numbers.clear();
      for (int i = 0; i < outer->offsets.size(); ++i) {
        for (std::int64_t tap = std::max<std::int64_t>(-origin, 0); tap < std::min(size, room); ++tap) {
          inner.offsets.push_back(outer->offsets[i] + (origin + tap) * step);
          inner.numbers.push_back(static_cast<std::int32_t>(outer->numbers[i] * size + tap));
        }
      }
      const std::int64_t at = output + position * output_step(axis);
      if (is_last) {
        body(WindowRun{pixels, channels_, stride * step, inner.offsets.size(), inner.offsets.begin(),
                       inner.numbers.begin()},
             at);
      } else {
        descend(axis + 1, 0, window_.output[axis + 1], at, &inner, body);
      }
    }
  }

  const Window& window_;
  bool has_channels_last_;
  std::int64_t channels_;
  std::int64_t images_;
  int axis_ = 0;
};

Array allocate_pooled(const WindowRuns& runs, const Array& like, const Ints& spatial) {
  return allocate_in_order(join(part(like.shape(), 0, 2), spatial), runs.order(), like.dtype(), like.device());
}

}  // namespace

Pooled CpuBackend::max_pooling(const Window& window, const Array& x) {
  if (is_narrow_float(x.dtype())) {
    Slabs slabs(x.shape()[0], x.size());
    Pooled whole;
    whole.values = slabs.map(x, [&](const Array& wide, const Slice& slab) {
      const Pooled part = CpuBackend::max_pooling(window, wide);
      slabs.store(part.taps, slab, Dtype::int32, whole.taps);
      return part.values;
    });
    return whole;
  }
  const WindowRuns runs(window, x);
  const Array source = in_order(x, runs.order());
  const Array y = allocate_pooled(runs, x, window.output);
  const Array taps = allocate_like(y, Dtype::int32);
  with_real_type(x.dtype(), [&]<class T>(T /*type*/) {
    const auto pool = pooling_kernels<T>().pool;
    parallel_for(runs.images() * runs.slices(), runs.slice_cost(), [&](std::int64_t first, std::int64_t last) {
      runs.for_each(
          first, last, [](auto... /*slices*/) {},
          [&](const WindowRun& run, std::int64_t at) {
            pool(run, host_pointer<T>(source), host_pointer<T>(y) + at, host_pointer<std::int32_t>(taps) + at);
          });
    });
  });
  return {y, taps};
}

Array CpuBackend::max_pooling_grad(const Window& window, const Array& gy, const Array& taps) {
  if (is_narrow_float(gy.dtype())) {
    return Slabs(gy.shape()[0], gy.shape()[0] * gy.shape()[1] * product(window.input))
        .map(gy, [&](const Array& wide, const Slice& slab) {
          return CpuBackend::max_pooling_grad(window, wide, taps.slice(0, slab));
        });
  }
  const WindowRuns runs(window, taps);
  const Array gradient = in_order(gy, runs.order());
  const Array chosen = in_order(taps, runs.order());
  Array gx = allocate_pooled(runs, gy, window.input);
  // If windows overlap, a task takes whole images, so that no two threads add to the same pixel.
  const std::int64_t unit = runs.slices_overlap() ? runs.slices() : 1;
  with_real_type(gy.dtype(), [&]<class T>(T /*type*/) {
    const auto unpool = pooling_kernels<T>().unpool;
    T* const sums = host_pointer<T>(gx);
    const auto clear = [&](std::int64_t image, std::int64_t first, std::int64_t last) {
      std::fill(sums + runs.input_start(image, first), sums + runs.input_start(image, last), T{0});
    };
    parallel_for(runs.images() * runs.slices() / unit, unit * runs.slice_cost(),
                 [&](std::int64_t first, std::int64_t last) {
                   runs.for_each(first * unit, last * unit, clear, [&](const WindowRun& run, std::int64_t at) {
                     unpool(run, host_pointer<T>(gradient) + at, host_pointer<std::int32_t>(chosen) + at, sums);
                   });
                 });
  });
  return gx;
}

}  // namespace catena::cpu
