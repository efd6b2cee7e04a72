// Resize and its forerunner Upsample. Each axis is resampled by a sparse matrix of its own.
#include <cmath>

#include "functions/nn/resampled.hpp"
#include "onnx/import/operators/common.hpp"

namespace catena::detail::importer {
namespace {

struct ResizedAxis {
  int axis;
  std::int64_t input;
  std::int64_t output = 0;
  double scale = 1;
  // The region of interest, as shares of the input.
  double start = 0;
  double end = 1;
};

class ResizeOperator {
 public:
  explicit ResizeOperator(A a)
      : is_old_(a.opset() < 11),
        mode_(static_cast<Mode>(a.choice("mode", {"nearest", "linear", "cubic"}))),
        mapping_(is_old_ ? Mapping::asymmetric
                         : static_cast<Mapping>(
                               a.choice("coordinate_transformation_mode",
                                        {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                                         "asymmetric", "tf_crop_and_resize", "tf_half_pixel_for_nn"}))),
        rounding_(static_cast<Rounding>(
            a.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}))),
        policy_(static_cast<Policy>(a.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"}))),
        antialiases_(a.flag("antialias")),
        excludes_outside_(a.flag("exclude_outside")),
        cubic_(a.real("cubic_coeff_a", -0.75)),
        outside_value_(a.real("extrapolation_value", 0)),
        axes_(a.integers("axes")),
        listed_scales_(a.reals("scales")) {}

  Variable operator()(C c) const {
    const std::vector<ResizedAxis> axes = changed_axes(c);
    Variable y = mode_ == Mode::nearest ? c[0] : as_real(c[0]);
    const auto is_spatial = [](const ResizedAxis& axis) { return axis.axis >= 2; };
    if (y.ndim() == 4 && F::can_resample(y) && std::ranges::all_of(axes, is_spatial)) {
      const auto both = std::make_shared<Resampling>();
      for (const int axis : {2, 3}) {
        const auto found = std::ranges::find(axes, axis, &ResizedAxis::axis);
        both->axes.push_back(found != axes.end() ? weights_for(*found) : unchanged(y.shape()[axis]));
      }
      y = F::resampled("resize", F::widened(y), both);
    } else {
      for (const ResizedAxis& axis : axes) {
        const AxisWeights weights = weights_for(axis);
        y = mode_ == Mode::nearest
                ? F::take(y, F::indices_on(y.device(), {weights.sources.begin(), weights.sources.end()}), axis.axis)
                : weighted_along(y, axis.axis, weights);
      }
    }
    if (mapping_ == Mapping::crop) {
      for (const ResizedAxis& axis : axes)
        y = F::where(along(outside_along(axis).to(y.device()), axis.axis, y.ndim()), outside_value_, y);
    }
    const Dtype dtype = c[0].dtype();
    if (is_floating(dtype) || y.dtype() == dtype) return F::as_dtype(y, dtype);
    return from_real(
        F::clip(F::round(y), extreme_value(dtype, false).to_double(), extreme_value(dtype, true).to_double()), dtype);
  }

 private:
  // The values are in the order of the choices.
  enum class Mode : std::uint8_t { nearest, linear, cubic };
  enum class Mapping : std::uint8_t {
    half_pixel,
    symmetric,
    pytorch,
    corners,
    asymmetric,
    crop,
    half_pixel_for_nearest
  };
  enum class Rounding : std::uint8_t { half_down, half_up, down, up };
  enum class Policy : std::uint8_t { stretch, not_larger, not_smaller };

  static AxisWeights unchanged(std::int64_t size) {
    AxisWeights weights{size};
    for (std::int64_t i = 0; i < size; ++i) {
      weights.add_term(i, 1);
      weights.end_output();
    }
    return weights;
  }

  std::vector<double> scales_of(C c) const {
    if (!is_old_) return c.reals(2);
    return c.has(1) ? c.reals(1) : listed_scales_;
  }

  // The axes with their scales and regions, but not yet their output sizes.
  std::vector<ResizedAxis> requested_axes(C c) const {
    const std::vector<double> scales = scales_of(c);
    const std::vector<double> region = mapping_ == Mapping::crop ? c.reals(1) : std::vector<double>();
    const Ints sizes = c.integers(3);
    std::vector<ResizedAxis> axes;
    for (const std::int64_t axis : axes_in(c[0], axes_)) axes.push_back({static_cast<int>(axis), c[0].shape()[axis]});
    check_count("scales or sizes", std::ssize(scales) + sizes.size(), std::ssize(axes));
    if (!scales.empty() && !sizes.empty()) fail<ValueError>("it has both scales and sizes");
    if (!region.empty()) check_count("roi", std::ssize(region), 2 * std::ssize(axes));
    for (std::size_t i = 0; i < axes.size(); ++i) {
      const auto whole = static_cast<double>(axes[i].input);
      const double by_size = whole > 0 && scales.empty() ? static_cast<double>(sizes[static_cast<int>(i)]) / whole : 1;
      axes[i].scale = scales.empty() ? by_size : scales[i];
      if (!region.empty()) std::tie(axes[i].start, axes[i].end) = std::pair(region[i], region[axes.size() + i]);
    }
    return axes;
  }

  std::vector<ResizedAxis> changed_axes(C c) const {
    std::vector<ResizedAxis> axes = requested_axes(c);
    const Ints sizes = c.integers(3);
    const bool keeps_ratio = policy_ != Policy::stretch && !sizes.empty();
    const auto [least, most] =
        keeps_ratio ? std::ranges::minmax(axes, {}, &ResizedAxis::scale) : std::ranges::minmax_result<ResizedAxis>();
    for (int i = 0; ResizedAxis & axis : axes) {
      if (keeps_ratio) axis.scale = (policy_ == Policy::not_larger ? least : most).scale;
      const double size = static_cast<double>(axis.input) * axis.scale;
      if (!(axis.scale > 0 && size < 0x1p24))
        fail<ValueError>("it cannot scale a size of {} by {}", axis.input, axis.scale);
      // Runtimes multiply in float32, in which a scale such as 0.7 still gives a whole size.
      axis.output = sizes.empty() ? static_cast<std::int64_t>(static_cast<float>(size)) : sizes[i];
      if (keeps_ratio) axis.output = std::llround(size);
      ++i;
    }
    std::erase_if(axes, [&](const ResizedAxis& axis) {
      return axis.input == 0 ||
             (axis.scale == 1 && axis.start == 0 && axis.end == 1 && mapping_ != Mapping::half_pixel_for_nearest);
    });
    return axes;
  }

  // The position in the input that an output stands for.
  double source_of(const ResizedAxis& axis, std::int64_t index) const {
    const auto x = static_cast<double>(index);
    const auto last = static_cast<double>(axis.input - 1);
    const auto gaps = static_cast<double>(axis.output - 1);
    const double centered = (x + 0.5) / axis.scale - 0.5;
    switch (mapping_) {
      case Mapping::symmetric:
        return centered + (last + 1 - (gaps + 1) / axis.scale) / 2;
      case Mapping::pytorch:
        return gaps > 0 ? centered : 0;
      case Mapping::corners:
        return gaps > 0 ? x * last / gaps : 0;
      case Mapping::asymmetric:
        return x / axis.scale;
      case Mapping::crop:
        return last * axis.start + (axis.end - axis.start) * (gaps > 0 ? x * last / gaps : last / 2);
      case Mapping::half_pixel_for_nearest:
        return centered + 0.5;
      default:
        return centered;
    }
  }

  Array outside_along(const ResizedAxis& axis) const {
    std::vector<bool> flags;
    flags.reserve(static_cast<std::size_t>(axis.output));
    for (std::int64_t i = 0; i < axis.output; ++i)
      flags.push_back(!(source_of(axis, i) >= 0 && source_of(axis, i) <= static_cast<double>(axis.input - 1)));
    return make_array(flags);
  }

  double nearest_to(double x, double scale) const {
    if (is_old_) return scale < 1 ? std::ceil(x) : std::floor(x);
    if (rounding_ == Rounding::half_down) return std::ceil(x - 0.5);
    if (rounding_ == Rounding::half_up) return std::floor(x + 0.5);
    return rounding_ == Rounding::down ? std::floor(x) : std::ceil(x);
  }

  // A triangle, or Keys' cubic kernel.
  double filter(double d) const {
    if (mode_ == Mode::linear) return std::max(1 - d, 0.0);
    if (d <= 1) return ((cubic_ + 2) * d - (cubic_ + 3)) * d * d + 1;
    return d < 2 ? cubic_ * (d - 1) * (d - 2) * (d - 2) : 0;
  }

  AxisWeights weights_for(const ResizedAxis& axis) const {
    AxisWeights weights{axis.input};
    const double narrowing = antialiases_ ? std::min(axis.scale, 1.0) : 1;
    const auto last = static_cast<double>(axis.input - 1);
    for (std::int64_t i = 0; i < axis.output; ++i) {
      const double exact = source_of(axis, i);
      const double x = std::isnan(exact) ? 0 : std::clamp(exact, -1.0, last + 1);
      std::map<std::int64_t, double> terms;
      double total = 0;
      const double reach = mode_ == Mode::nearest ? -1 : (mode_ == Mode::linear ? 1 : 2) / narrowing;
      for (auto tap = static_cast<std::int64_t>(std::ceil(x - reach)); static_cast<double>(tap) <= x + reach; ++tap) {
        const double weight = filter(std::abs(static_cast<double>(tap) - x) * narrowing);
        if (weight == 0 || (excludes_outside_ && (tap < 0 || tap >= axis.input))) continue;
        terms[std::clamp<std::int64_t>(tap, 0, axis.input - 1)] += weight;
        total += weight;
      }
      if (terms.empty())
        weights.add_term(static_cast<std::int64_t>(std::clamp(nearest_to(x, axis.scale), 0.0, last)), 1.0);
      for (const auto& [source, weight] : terms) weights.add_term(source, weight / total);
      weights.end_output();
    }
    return weights;
  }

  bool is_old_;
  Mode mode_;
  Mapping mapping_;
  Rounding rounding_;
  Policy policy_;
  bool antialiases_;
  bool excludes_outside_;
  double cubic_;
  double outside_value_;
  Ints axes_;
  std::vector<double> listed_scales_;
};

Kernel resize(A a) { return ResizeOperator(a); }

constexpr Operator resize_table[] = {{"Resize", "x?sss", resize}, {"Upsample", "x?s", resize}};

}  // namespace

Operators resize_operators() { return resize_table; }

}  // namespace catena::detail::importer
