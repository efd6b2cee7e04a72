// Padding with copied borders, and its gradient, in one pass over the padded array.
#include "kernels/layers/padding.hpp"

#include <cstring>

#include "array/storage.hpp"
#include "backends/cpu/cpu_backend.hpp"
#include "backends/cpu/runtime/thread_pool.hpp"
#include "kernels/elementwise.hpp"

namespace catena::cpu {
namespace {

// Takes the axes in their order in memory. The innermost one that has a border makes a row, whose pixels are the
// elements of the axes inside it.
class PaddedRows {
 public:
  PaddedRows(const CopiedBorders& borders, const Ints& order) {
    for (const std::int64_t axis : order) axes_.push_back(&borders.axes[static_cast<std::size_t>(axis)]);
    for (; axes_.size() > 1 && axes_.back()->padded_size() == axes_.back()->size; axes_.pop_back())
      pixel_ *= axes_.back()->size;
    across_ = axes_.back();
    axes_.pop_back();
    for (bool is_plain = true; const CopiedBorders::Axis* axis : axes_) {
      is_plain = is_plain && axis->padded_size() == axis->size;
      (is_plain ? planes : plane_rows) *= axis->padded_size();
    }
  }

  std::int64_t row_size() const { return across_->padded_size() * pixel_; }

  // Calls `move(padded offset, input offset, length)` for the interior and for each border pixel of some rows.
  template <class Move>
  void for_each(std::int64_t first, std::int64_t last, const Move move) const {
    const std::int64_t pixel = pixel_;
    const std::int64_t interior = across_->size * pixel;
    const std::span<const std::int64_t> before(across_->before.begin(), across_->before.end());
    const std::span<const std::int64_t> after(across_->after.begin(), across_->after.end());
    const CopiedBorders::Axis single{.size = 1};
    const CopiedBorders::Axis& down = axes_.empty() ? single : *axes_.back();
    const std::int64_t height = down.padded_size();
    for (std::int64_t row = first, at = first * row_size(); row < last;) {
      const std::int64_t top = source_image(row / height) * down.size;
      for (std::int64_t line = row % height; line < height && row < last; ++line, ++row) {
        const std::int64_t source = (top + down.source(line)) * interior;
        const auto move_border = [&](std::span<const std::int64_t> columns) {
          for (const std::int64_t column : columns) {
            pixel == 1 ? move(at, source + column, std::integral_constant<std::int64_t, 1>())
                       : move(at, source + column * pixel, pixel);
            at += pixel;
          }
        };
        move_border(before);
        move(std::exchange(at, at + interior), source, interior);
        move_border(after);
      }
    }
  }

  // The outer axes without a border divide both arrays into planes, which share no element.
  std::int64_t planes = 1;
  std::int64_t plane_rows = 1;

 private:
  // An image is the rows along the last of `axes_`. Returns the number of the input's image that this one copies.
  std::int64_t source_image(std::int64_t image) const {
    std::int64_t source = 0;
    for (std::int64_t axis = axes_.size() - 2, step = 1; axis >= 0; step *= axes_[axis--]->size) {
      source += axes_[axis]->source(image % axes_[axis]->padded_size()) * step;
      image /= axes_[axis]->padded_size();
    }
    return source;
  }

  SmallVector<const CopiedBorders::Axis*, 8> axes_;  // those outside a row
  const CopiedBorders::Axis* across_;
  std::int64_t pixel_ = 1;
};

Array pad_by_rows(const CopiedBorders& borders, const Array& given) {
  if (given.dtype() != accumulator_dtype(given.dtype()) || !is_floating(given.dtype())) return {};
  const Ints order = memory_order(given);
  const Array x = in_order(given, order);
  Shape shape;
  for (const CopiedBorders::Axis& axis : borders.axes) shape.push_back(axis.padded_size());
  Array y = allocate_in_order(shape, order, x.dtype(), x.device());
  const PaddedRows rows(borders, order);
  with_real_type(x.dtype(), [&]<class T>(T /*type*/) {
    parallel_for(rows.planes * rows.plane_rows, rows.row_size() + 32, [&](std::int64_t first, std::int64_t last) {
      rows.for_each(first, last,
                    [from = host_pointer<const T>(x), to = host_pointer<T>(y)](std::int64_t at, std::int64_t source,
                                                                               auto length) {
                      std::memcpy(to + at, from + source, static_cast<std::size_t>(length) * sizeof(T));
                    });
    });
  });
  return y;
}

Array fold_borders(const CopiedBorders& borders, const Array& given) {
  if (given.dtype() != accumulator_dtype(given.dtype())) return {};
  const Ints order = memory_order(given);
  const Array gy = in_order(given, order);
  Shape shape;
  for (const CopiedBorders::Axis& axis : borders.axes) shape.push_back(axis.size);
  Array gx = allocate_in_order(shape, order, gy.dtype(), gy.device());
  const PaddedRows rows(borders, order);
  const std::int64_t plane = gx.size() / rows.planes;
  with_real_type(gy.dtype(), [&]<class T>(T /*type*/) {
    T* const sums = host_pointer<T>(gx);
    parallel_for(rows.planes, rows.plane_rows * (2 * rows.row_size() + 32), [&](std::int64_t first, std::int64_t last) {
      std::fill(sums + first * plane, sums + last * plane, T{0});
      rows.for_each(first * rows.plane_rows, last * rows.plane_rows,
                    [sums, terms = host_pointer<const T>(gy)](std::int64_t at, std::int64_t source, auto length) {
                      for (std::int64_t i = 0; i < length; ++i) sums[source + i] += terms[at + i];
                    });
    });
  });
  return gx;
}

}  // namespace
}  // namespace catena::cpu

const catena::detail::PaddingKernels* catena::detail::PaddingKernels::of(const Device& device) {
  static constexpr PaddingKernels kernels{cpu::pad_by_rows, cpu::fold_borders};
  return device.is_host() ? &kernels : nullptr;
}
