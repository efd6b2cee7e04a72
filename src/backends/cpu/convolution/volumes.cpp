// Convolutions with three or more spatial axes. The taps along the first of them, the depth, become further input
// channels: each output slice is then a convolution, with one axis less, of the input slices that its window covers. So
// every two-dimensional strategy serves volumes too, Winograd's included. The slices are stacked a slab at a time.
#include <vector>

#include "backends/cpu/convolution/strategies.hpp"
#include "kernels/elementwise.hpp"

namespace catena::cpu {
namespace {

// Some output slices: whole volumes, or a range of one volume's slices.
struct Slab {
  Slice volumes;
  std::int64_t first;
  std::int64_t last;
};

class StackedSlices {
 public:
  // `x` is the input or its gradient.
  StackedSlices(const Window& window, const Array& x) : window_(window), x_(x) {
    const auto rest = [&](const Ints& values) { return part(values, 1, window.ndim()); };
    flat = {rest(window.size),  rest(window.stride), rest(window.pad), rest(window.dilation),
            rest(window.input), rest(window.output), window.groups};
  }

  std::vector<Slab> slabs() const {
    constexpr std::int64_t max_elements = 1 << 20;  // 4 MB of float32, which the last cache level can hold
    const std::int64_t batch = x_.shape()[0];
    const std::int64_t depth = window_.output[0];
    const std::int64_t slices = divide_up(max_elements, x_.shape()[1] * window_.size[0] * product(flat.input));
    const std::int64_t volumes = even_block(batch, std::max<std::int64_t>(slices / depth, 1));
    const std::int64_t thickness = even_block(depth, slices);
    std::vector<Slab> all;
    for (std::int64_t volume = 0; volume < batch; volume += volumes) {
      for (std::int64_t first = 0; first < depth; first += thickness)
        all.push_back({{volume, volume + volumes}, first, std::min(first + thickness, depth)});
    }
    return all;
  }

  /// The slab's part of the channels-last y or gy, as a batch of slices. It is a view.
  Array slices_of(const Array& y, const Slab& slab) const {
    return depth_first(y.slice(0, slab.volumes).slice(2, {slab.first, slab.last}))
        .reshape(join({-1, y.shape()[1]}, flat.output));
  }

  /// An uninitialized, channels-last batch with the stacked input slices for each of the slab's output slices.
  Array allocate_stack(const Slab& slab) const {
    const Shape shape{x_.slice(0, slab.volumes).shape()[0] * (slab.last - slab.first), x_.shape()[1] * window_.size[0]};
    return allocate_in_order(join(shape, flat.input), channels_last_order(flat.ndim() + 2), x_.dtype(), x_.device());
  }

  Array stack(const Slab& slab) const {
    Array stacked = allocate_stack(slab);
    for_each_tap(stacked, slab, [](const Array& of_tap, const Slice& inside, const Array& slices) {
      of_tap.slice(1, {0, inside.start}).fill(0);
      of_tap.slice(1, {inside.stop}).fill(0);
      of_tap.slice(1, inside).copy_from(slices);
    });
    return stacked;
  }

  /// The adjoint of `stack`, which adds to x.
  void add_back(const Array& stacked, const Slab& slab) const {
    for_each_tap(stacked, slab, [](const Array& of_tap, const Slice& inside, const Array& slices) {
      map_unchecked(Formula::add, {&slices}, {slices, of_tap.slice(1, inside)});
    });
  }

  /// Turns weights (outputs, inputs, depth, ...) into (outputs, depth * inputs, ...).
  Array flat_weights(const Array& w) const { return depth_first(w).reshape(join({w.shape()[0], -1}, flat.size)); }

  /// Exchanges axes 1 and 2.
  static Array depth_first(const Array& array) {
    Ints axes = iota(array.ndim());
    std::swap(axes[1], axes[2]);
    return array.transpose(axes);
  }

  Window flat;

 private:
  // Calls `body(of_tap, inside, slices)` for each tap along the depth. `of_tap` is its channels of the stack, as
  // (volumes, slices, groups, inputs, ...). The slices `inside` do not fall on padding, and belong to `slices` of x.
  template <class Body>
  void for_each_tap(const Array& stacked, const Slab& slab, const Body& body) const {
    const std::int64_t groups = window_.groups;
    const std::int64_t inputs = x_.shape()[1] / groups;
    const std::int64_t stride = window_.stride[0];
    const Array by_tap =
        stacked.reshape(join({-1, slab.last - slab.first, groups, window_.size[0], inputs}, flat.input));
    const Array source =
        depth_first(x_.slice(0, slab.volumes)).reshape(join({-1, window_.input[0], groups, inputs}, flat.input));
    for (std::int64_t tap = 0; tap < window_.size[0]; ++tap) {
      const std::int64_t shift = slab.first * stride + tap * window_.dilation[0] - window_.pad[0];
      const auto first_reaching = [&](std::int64_t position) {
        return std::clamp<std::int64_t>(divide_up(position - shift, stride), 0, slab.last - slab.first);
      };
      const std::int64_t first = first_reaching(0);
      const std::int64_t last = first_reaching(window_.input[0]);
      const Slice read =
          first < last ? Slice{first * stride + shift, (last - 1) * stride + shift + 1, stride} : Slice{0, 0};
      body(by_tap[{Slice{}, Slice{}, Slice{}, tap}], Slice{first, last}, source.slice(1, read));
    }
  }

  const Window& window_;
  Array x_;
};

Array channels_innermost(const Array& volumes) { return in_order(volumes, channels_last_order(volumes.ndim())); }

}  // namespace

void convolve_volumes(const Window& window, const Array& x, const Array& w, const Array& bias, const Array& y) {
  const StackedSlices slices(window, channels_innermost(x));
  const Array weights = slices.flat_weights(w);
  for (const Slab& slab : slices.slabs())
    convolve_into(slices.flat, slices.stack(slab), weights, bias, slices.slices_of(y, slab));
}

bool volumes_input_grad(const Window& window, const Array& gy, const Array& w, const Array& gx) {
  const StackedSlices slices(window, gx);
  const Array weights = slices.flat_weights(w);
  const Array gradient = channels_innermost(gy);
  gx.fill(0);
  for (const Slab& slab : slices.slabs()) {  // NOLINT(readability-use-anyofallof): the loop is here for its writes
    const Array stacked = slices.allocate_stack(slab);
    if (!input_grad_into(slices.flat, slices.slices_of(gradient, slab), weights, stacked)) return false;
    slices.add_back(stacked, slab);
  }
  return true;
}

Array volumes_weight_grad(const Window& window, const Array& x, const Array& gy) {
  const StackedSlices slices(window, channels_innermost(x));
  const Array gradient = channels_innermost(gy);
  Array total;
  for (const Slab& slab : slices.slabs()) {
    const Array term = weight_grad_of(slices.flat, slices.stack(slab), slices.slices_of(gradient, slab));
    total = total.defined() ? map(Formula::add, {total, term}) : term;
  }
  return StackedSlices::depth_first(total.reshape(join({gy.shape()[1], window.size[0], -1}, slices.flat.size))).copy();
}

}  // namespace catena::cpu
