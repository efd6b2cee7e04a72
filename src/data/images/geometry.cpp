// The transforms that move pixels. Each is written for an image with annotations, and a bare image is one without any.
#include <algorithm>
#include <array>
#include <functional>

#include "data/images/sampling.hpp"

namespace catena::transforms {

using namespace detail;
using namespace detail::images;

namespace {

// Checks that the annotations fit the image, and returns its size.
ImageSize checked_size(std::string_view operation, const Annotated& given) {
  const ImageSize size = size_of(operation, given.image);
  if (given.mask.defined() && (given.mask.ndim() < 2 || given.mask.shape() != with_size(given.mask.shape(), size))) {
    fail<ShapeError>("{}: the mask has shape {} but the image {}; their last two axes must agree", operation,
                     given.mask.shape(), given.image.shape());
  }
  if (given.boxes.defined()) {
    check_floating(operation, "boxes", given.boxes);
    check_ndim(operation, "boxes", given.boxes, 2);
    check_shape(operation, "boxes", given.boxes, {given.boxes.shape()[0], 4});
  }
  return size;
}

Array moved_boxes(const Array& boxes, const ImageSize& size, const std::function<Point(const Point&)>& move) {
  std::vector<double> sides = boxes.to_vector<double>();
  for (std::size_t first = 0; first < sides.size(); first += 4) {
    double* const box = &sides[first];
    if (!(box[0] <= box[2] && box[1] <= box[3]))
      fail<ValueError>("box {} is ({}, {}, {}, {}), which is no top, left, bottom and right", first / 4, box[0], box[1],
                       box[2], box[3]);
    const bool is_empty = box[0] == box[2] || box[1] == box[3];
    const std::array corners{move({box[0], box[1]}), move({box[0], box[3]}), move({box[2], box[1]}),
                             move({box[2], box[3]})};
    const auto [top, bottom] = std::ranges::minmax(corners, {}, &Point::y);
    const auto [left, right] = std::ranges::minmax(corners, {}, &Point::x);
    box[0] = std::clamp(top.y, 0.0, static_cast<double>(size.height));
    box[1] = std::clamp(left.x, 0.0, static_cast<double>(size.width));
    box[2] = is_empty ? box[0] : std::clamp(bottom.y, 0.0, static_cast<double>(size.height));
    box[3] = is_empty ? box[1] : std::clamp(right.x, 0.0, static_cast<double>(size.width));
  }
  return make_array(sides, boxes.shape()).astype(boxes.dtype()).to(boxes.device());
}

// `change` makes the new image or mask, and `move` says where a point of the old image lies in the new one.
Annotated transformed(const Annotated& given, const std::function<Array(const Array&, bool is_mask)>& change,
                      const std::function<Point(const Point&)>& move) {
  const Array image = change(given.image, false);
  return {image, given.mask.defined() ? change(given.mask, true) : Array(),
          given.boxes.defined() ? moved_boxes(given.boxes, size_of("transform", image), move) : Array(),
          given.mask_fill};
}

Array window(const Array& image, std::int64_t top, std::int64_t left, const ImageSize& size) {
  return image[{Ellipsis{}, Slice{top, top + size.height}, Slice{left, left + size.width}}];
}

Annotated cropped(const Annotated& given, std::int64_t top, std::int64_t left, const ImageSize& size) {
  return transformed(
      given, [&](const Array& x, bool) { return window(x, top, left, size); },
      [&](const Point& p) { return Point{p.y - static_cast<double>(top), p.x - static_cast<double>(left)}; });
}

// Returns how much higher and wider the image is than the crop, and throws if it is smaller.
ImageSize room_for(std::string_view operation, const Annotated& given, const ImageSize& crop) {
  const ImageSize size = checked_size(operation, given);
  if (size.height < crop.height || size.width < crop.width) {
    fail<ShapeError>("{}: the image of shape {} is smaller than ({}, {}); scale it first", operation,
                     given.image.shape(), crop.height, crop.width);
  }
  return {size.height - crop.height, size.width - crop.width};
}

Annotated randomly_cropped(std::string_view operation, const Annotated& given, const ImageSize& crop) {
  const ImageSize room = room_for(operation, given, crop);
  const std::vector<double> place = draws(2);
  return cropped(given, static_cast<std::int64_t>(place[0] * static_cast<double>(room.height + 1)),
                 static_cast<std::int64_t>(place[1] * static_cast<double>(room.width + 1)), crop);
}

Annotated with_border(const Annotated& given, std::int64_t pad, Scalar fill) {
  const ImageSize own = checked_size("random_crop", given);
  const auto change = [&](const Array& x, bool is_mask) {
    Array padded = full(with_size(x.shape(), {own.height + 2 * pad, own.width + 2 * pad}),
                        is_mask ? given.mask_fill : fill, x.dtype(), x.device());
    window(padded, pad, pad, own).copy_from(x);
    return padded;
  };
  return transformed(given, change,
                     [shift = static_cast<double>(pad)](const Point& p) { return Point{p.y + shift, p.x + shift}; });
}

Array mirrored(const Array& image, const FlipOptions& options) {
  return image[{Ellipsis{}, Slice{.step = options.vertical ? -1 : 1}, Slice{.step = options.horizontal ? -1 : 1}}];
}

FlipOptions drawn_flips(const FlipOptions& options) {
  const std::vector<double> coins = draws(2);
  return {options.horizontal && coins[0] < 0.5, options.vertical && coins[1] < 0.5};
}

}  // namespace

Annotated Annotated::center_crop(const Ints& size) const {
  const ImageSize crop = wanted_size("center_crop", size);
  const ImageSize room = room_for("center_crop", *this, crop);
  return cropped(*this, room.height / 2, room.width / 2, crop);
}

Annotated Annotated::random_crop(const Ints& size, const RandomCropOptions& options) const {
  if (options.pad < 0 || options.pad > INT32_MAX)
    fail<ValueError>("random_crop: pad is {}, which is negative or too large", options.pad);
  return randomly_cropped("random_crop", options.pad > 0 ? with_border(*this, options.pad, options.fill) : *this,
                          wanted_size("random_crop", size));
}

Annotated Annotated::flip(const FlipOptions& options) const {
  const ImageSize own = checked_size("flip", *this);
  return transformed(
      *this, [&](const Array& x, bool) { return mirrored(x, options); },
      [&](const Point& p) {
        return Point{options.vertical ? static_cast<double>(own.height) - p.y : p.y,
                     options.horizontal ? static_cast<double>(own.width) - p.x : p.x};
      });
}

Annotated Annotated::random_flip(const FlipOptions& options) const { return flip(drawn_flips(options)); }

Annotated Annotated::resize(const Ints& size, Interpolation interpolation) const {
  const ImageSize own = checked_size("resize", *this);
  const ImageSize wanted = wanted_size("resize", size);
  const auto change = [&](const Array& x, bool is_mask) {
    return transforms::resize(x, size, is_mask ? Interpolation::nearest : interpolation);
  };
  return transformed(*this, change, [&](const Point& p) {
    return Point{p.y * static_cast<double>(wanted.height) / static_cast<double>(own.height),
                 p.x * static_cast<double>(wanted.width) / static_cast<double>(own.width)};
  });
}

Annotated Annotated::scale(std::int64_t side, Interpolation interpolation) const {
  const ImageSize own = checked_size("scale", *this);
  const double factor =
      static_cast<double>(wanted_size("scale", side).height) / static_cast<double>(std::min(own.height, own.width));
  return resize(
      {std::lround(factor * static_cast<double>(own.height)), std::lround(factor * static_cast<double>(own.width))},
      interpolation);
}

Annotated Annotated::random_resized_crop(const Ints& size, const RandomResizedCropOptions& options) const {
  check_fraction("random_resized_crop", "min_area", options.min_area);
  if (!(options.max_aspect >= 1) || std::isinf(options.max_aspect))
    fail<ValueError>("random_resized_crop: max_aspect is {} but must be finite and at least 1", options.max_aspect);
  const ImageSize own = checked_size("random_resized_crop", *this);
  const std::vector<double> drawn = draws(2);
  const double aspect = std::pow(options.max_aspect, 2 * drawn[0] - 1);
  const double area = static_cast<double>(own.height * own.width) * std::lerp(options.min_area, 1.0, drawn[1]);
  // A crop that would not fit shrinks, and keeps its aspect ratio.
  const double height =
      std::min({std::sqrt(area / aspect), static_cast<double>(own.height), static_cast<double>(own.width) / aspect});
  const ImageSize crop{std::clamp<std::int64_t>(std::lround(height), 1, own.height),
                       std::clamp<std::int64_t>(std::lround(height * aspect), 1, own.width)};
  return randomly_cropped("random_resized_crop", *this, crop).resize(size, options.interpolation);
}

Annotated Annotated::rotate(double degrees, const RotateOptions& options) const {
  const auto change = [&](const Array& x, bool is_mask) {
    return transforms::rotate(x, degrees, is_mask ? RotateOptions{Interpolation::nearest, mask_fill} : options);
  };
  return transformed(*this, change, Turn(checked_size("rotate", *this), degrees));
}

Annotated Annotated::random_rotation(double max_degrees, const RotateOptions& options) const {
  if (!(max_degrees >= 0) || std::isinf(max_degrees))
    fail<ValueError>("random_rotation: max_degrees is {} but must be finite and not negative", max_degrees);
  return rotate((2 * draws(1)[0] - 1) * max_degrees, options);
}

Array center_crop(const Array& image, const Ints& size) { return Annotated{image}.center_crop(size).image; }

Array random_crop(const Array& image, const Ints& size, const RandomCropOptions& options) {
  return Annotated{image}.random_crop(size, options).image;
}

Array flip(const Array& image, const FlipOptions& options) {
  check_min_ndim("flip", "the image", image, 2);
  return mirrored(image, options);
}

Array random_flip(const Array& image, const FlipOptions& options) { return flip(image, drawn_flips(options)); }

Array scale(const Array& image, std::int64_t side, Interpolation interpolation) {
  return Annotated{image}.scale(side, interpolation).image;
}

Array random_resized_crop(const Array& image, const Ints& size, const RandomResizedCropOptions& options) {
  return Annotated{image}.random_resized_crop(size, options).image;
}

Array random_rotation(const Array& image, double max_degrees, const RotateOptions& options) {
  return Annotated{image}.random_rotation(max_degrees, options).image;
}

}  // namespace catena::transforms
