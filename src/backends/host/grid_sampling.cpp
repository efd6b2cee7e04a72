#include "kernels/layers/grid_sampling.hpp"

#include <algorithm>
#include <catena/core/creation.hpp>
#include <cmath>

#include "array/storage.hpp"
#include "backends/cpu/cpu_backend.hpp"

namespace catena::cpu {
namespace {

// A pixel beside a point of the grid.
template <class T>
struct Corner {
  std::int64_t image;
  std::int64_t point;
  std::int64_t pixel;
  T weight;
  T slopes[2];  // of the weight, by the grid's two coordinates
};

// Visits the corners that lie in the image. A NaN gets pixel 0, so that its weight shows it.
template <class T>
void for_each_corner(const Shape& shape, const Array& grid, const auto& visit) {
  const std::int64_t points = grid.shape()[2] * grid.shape()[3];
  const std::int64_t sizes[] = {shape[3], shape[2]};
  const T scales[] = {static_cast<T>(sizes[0] - 1) / 2, static_cast<T>(sizes[1] - 1) / 2};
  const T* const units = host_pointer<const T>(grid);
  for (std::int64_t image = 0; image < shape[0]; ++image) {
    for (std::int64_t point = 0; point < points; ++point) {
      std::int64_t before[2];
      T weights[2][2];
      for (const int axis : {0, 1}) {
        const T at = std::clamp<T>((units[(2 * image + axis) * points + point] + 1) * scales[axis], -2,
                                   static_cast<T>(sizes[axis] + 1));
        before[axis] = std::isnan(at) ? 0
                                      : static_cast<std::int64_t>(at) -
                                            (static_cast<T>(static_cast<std::int64_t>(at)) > at ? 1 : 0);
        weights[axis][1] = at - static_cast<T>(before[axis]);
        weights[axis][0] = 1 - weights[axis][1];
      }
      for (const auto& [right, down] : {std::pair(0, 0), {1, 0}, {0, 1}, {1, 1}}) {
        const std::int64_t column = before[0] + right;
        const std::int64_t row = before[1] + down;
        if (column < 0 || column >= sizes[0] || row < 0 || row >= sizes[1]) continue;
        visit(Corner<T>{image,
                        point,
                        row * sizes[0] + column,
                        weights[0][right] * weights[1][down],
                        {static_cast<T>(2 * right - 1) * scales[0] * weights[1][down],
                         static_cast<T>(2 * down - 1) * scales[1] * weights[0][right]}});
      }
    }
  }
}

Array as_channels_last(const Array& x) { return x.transpose({0, 2, 3, 1}).contiguous(); }

Array writable_zeros(const Shape& shape, const Array& like) {
  Array zeros = detail::allocate(shape, like.dtype(), like.device());
  std::fill_n(detail::host_bytes(zeros), zeros.nbytes(), std::byte{0});
  return zeros;
}

Array sample_grid(const Array& x, const Array& grid) {
  const std::int64_t channels = x.shape()[1];
  const std::int64_t pixels = x.shape()[2] * x.shape()[3];
  const std::int64_t points = grid.shape()[2] * grid.shape()[3];
  const Array table = as_channels_last(x);
  const Array y = writable_zeros({x.shape()[0], grid.shape()[2], grid.shape()[3], channels}, x);
  with_real_type(x.dtype(), [&]<class T>(T /*type*/) {
    for_each_corner<T>(x.shape(), grid.contiguous(),
                       [=, all = host_pointer<const T>(table), sums = host_pointer<T>(y)](const Corner<T>& corner) {
                         const T* __restrict const from = all + (corner.image * pixels + corner.pixel) * channels;
                         T* __restrict const to = sums + (corner.image * points + corner.point) * channels;
                         for (std::int64_t c = 0; c < channels; ++c) to[c] += corner.weight * from[c];
                       });
  });
  return y.transpose({0, 3, 1, 2});
}

std::pair<Array, Array> sample_grid_grad(const Array& x, const Array& grid, const Array& gy) {
  const std::int64_t channels = x.shape()[1];
  const std::int64_t pixels = x.shape()[2] * x.shape()[3];
  const std::int64_t points = grid.shape()[2] * grid.shape()[3];
  const Array table = as_channels_last(x);
  const Array upstream = as_channels_last(gy);
  const Array gx = writable_zeros(table.shape(), x);
  const Array ggrid = writable_zeros(grid.shape(), x);
  with_real_type(x.dtype(), [&]<class T>(T /*type*/) {
    for_each_corner<T>(x.shape(), grid.contiguous(), [&](const Corner<T>& corner) {
      const std::int64_t place = (corner.image * pixels + corner.pixel) * channels;
      const T* const from = host_pointer<const T>(upstream) + (corner.image * points + corner.point) * channels;
      const T* const values = host_pointer<const T>(table) + place;
      T* const to = host_pointer<T>(gx) + place;
      T pull = 0;
      for (std::int64_t c = 0; c < channels; ++c) {
        to[c] += corner.weight * from[c];
        pull += values[c] * from[c];
      }
      for (const int axis : {0, 1})
        host_pointer<T>(ggrid)[(2 * corner.image + axis) * points + corner.point] += pull * corner.slopes[axis];
    });
  });
  return {gx.transpose({0, 3, 1, 2}), ggrid};
}

}  // namespace
}  // namespace catena::cpu

const catena::detail::GridKernels* catena::detail::GridKernels::of(const Device& device) {
  static constexpr GridKernels kernels{cpu::sample_grid, cpu::sample_grid_grad};
  return device.is_host() ? &kernels : nullptr;
}
