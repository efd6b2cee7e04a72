// The transforms that change the values of pixels.
#include <algorithm>
#include <array>
#include <catena/core/arithmetic.hpp>
#include <numbers>

#include "data/images/sampling.hpp"

namespace catena::transforms {

using namespace detail;
using namespace detail::images;

namespace {

using Colour = std::array<float, 3>;

Array per_channel(const std::vector<double>& numbers, const Array& image) {
  if (numbers.size() != 1 && (image.ndim() < 3 || std::ssize(numbers) != image.shape()[image.ndim() - 3]))
    fail<ShapeError>("normalize: there are {} numbers for an image of shape {}", numbers.size(), image.shape());
  return make_array(numbers, numbers.size() == 1 ? Shape() : Shape{numbers.size(), 1, 1})
      .astype(image.dtype())
      .to(image.device());
}

void check_amounts(std::string_view operation, double brightness, double contrast, double saturation) {
  for (const auto& [name, amount] :
       {std::pair("brightness", brightness), {"contrast", contrast}, {"saturation", saturation}}) {
    if (!(amount >= 0) || std::isinf(amount))
      fail<ValueError>("{}: {} is {} but must be finite and not negative", operation, name, amount);
  }
}

float grey_of(const Colour& colour) { return 0.299F * colour[0] + 0.587F * colour[1] + 0.114F * colour[2]; }

void stretch(Colour& colour, float origin, double factor) {
  for (float& value : colour) value = std::clamp(origin + static_cast<float>(factor) * (value - origin), 0.0F, 1.0F);
}

// In HSV, the hue moves along a hexagon while the largest and the smallest channel keep their values.
void shift_hue(Colour& colour, double turns) {
  const auto [least, most] = std::ranges::minmax(colour);
  const float chroma = most - least;
  if (!(chroma > 0)) return;
  const auto top = static_cast<std::size_t>(std::ranges::max_element(colour) - colour.begin());
  const float sixths = 2 * static_cast<float>(top) + (colour[(top + 1) % 3] - colour[(top + 2) % 3]) / chroma +
                       6 * static_cast<float>(turns - std::floor(turns));
  for (std::size_t channel = 0; channel < 3; ++channel) {
    const float distance = std::abs(std::remainder(sixths - 2 * static_cast<float>(channel), 6.0F));
    colour[channel] = most - chroma * std::clamp(distance - 1, 0.0F, 1.0F);
  }
}

// Bailey's polar method gives Student's t with 2 alpha degrees of freedom, and (1 + t / sqrt(2 alpha + t^2)) / 2 has
// the distribution Beta(alpha, alpha).
double symmetric_beta(double alpha) {
  const std::vector<double> uniform = draws(2);
  const double cosine = std::cos(2 * std::numbers::pi * uniform[1]);
  const double ratio = std::expm1(-std::log1p(-uniform[0]) / alpha) * cosine * cosine;
  return (1 + std::copysign(1 / std::sqrt(1 + 1 / ratio), cosine)) / 2;
}

}  // namespace

Array normalize(const Array& image, const std::vector<double>& mean, const std::vector<double>& stddev) {
  check_floating("normalize", "the image", image);
  if (!std::ranges::all_of(stddev, [](double value) { return value > 0; }))
    fail<ValueError>("normalize: each stddev must be positive");
  Array centered = image - per_channel(mean, image);
  centered /= per_channel(stddev, image);
  return centered;
}

Array adjust_color(const Array& image, const AdjustColorOptions& options) {
  check_floating("adjust_color", "the image", image);
  if (image.ndim() != 3 || (image.shape()[0] != 1 && image.shape()[0] != 3))
    fail<ShapeError>("adjust_color: the shape is {} but must be (channels, height, width), with 1 or 3 channels",
                     image.shape());
  check_amounts("adjust_color", options.brightness, options.contrast, options.saturation);
  if (!std::isfinite(options.hue)) fail<ValueError>("adjust_color: hue is {} but must be finite", options.hue);

  const Shape rgb{3, image.shape()[1], image.shape()[2]};
  Array pixels = empty({rgb[1], rgb[2], 3});
  pixels.copy_from(image.to(Device()).broadcast_to(rgb).transpose({1, 2, 0}));
  const std::span colours(reinterpret_cast<Colour*>(host_bytes(pixels)), static_cast<std::size_t>(rgb[1] * rgb[2]));
  double total_grey = 0;
  for (Colour& colour : colours) {
    stretch(colour, 0, options.brightness);
    total_grey += static_cast<double>(grey_of(colour));
  }
  const auto mean_grey = static_cast<float>(total_grey / static_cast<double>(colours.size()));
  for (Colour& colour : colours) {
    if (options.contrast != 1) stretch(colour, mean_grey, options.contrast);
    if (options.saturation != 1) stretch(colour, grey_of(colour), options.saturation);
    if (options.hue != 0) shift_hue(colour, options.hue);
  }
  return pixels.transpose({2, 0, 1})
      .slice(0, {0, image.shape()[0]})
      .contiguous()
      .astype(image.dtype())
      .to(image.device());
}

Array color_jitter(const Array& image, const ColorJitterOptions& options) {
  check_amounts("color_jitter", options.brightness, options.contrast, options.saturation);
  if (!(options.hue >= 0 && options.hue <= 0.5))
    fail<ValueError>("color_jitter: hue is {} but must be from 0 to 0.5", options.hue);
  const std::vector<double> drawn = draws(4);
  const auto factor = [](double amount, double place) {
    return std::lerp(std::max(1 - amount, 0.0), 1 + amount, place);
  };
  return adjust_color(image, {factor(options.brightness, drawn[0]), factor(options.contrast, drawn[1]),
                              factor(options.saturation, drawn[2]), (2 * drawn[3] - 1) * options.hue});
}

std::pair<Array, Array> mixup(const Array& x, const Array& targets, double alpha) {
  check_floating("mixup", "x", x);
  check_floating("mixup", "targets", targets);
  if (x.ndim() == 0 || targets.ndim() == 0 || x.shape()[0] != targets.shape()[0])
    fail<ShapeError>("mixup: x has shape {} and targets {}, but their first axes must agree", x.shape(),
                     targets.shape());
  if (!(alpha > 0) || std::isinf(alpha)) fail<ValueError>("mixup: alpha is {} but must be finite and positive", alpha);
  const double weight = symmetric_beta(alpha);
  const Array partners = random::permutation(x.shape()[0]);
  const auto blended = [&](const Array& own) -> Array {
    return own * weight + Array(own[partners.to(own.device())]) * (1 - weight);
  };
  return {blended(x), blended(targets)};
}

}  // namespace catena::transforms
