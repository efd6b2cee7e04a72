// Operators that read images at computed points, and those of object detectors.
#include <catena/functions/regions.hpp>
#include <cmath>

#include "functions/vision/grid_sample.hpp"
#include "kernels/indexing.hpp"
#include "onnx/import/operators/windows.hpp"

namespace catena::detail::importer {
namespace {

Kernel grid_sample(A a) {
  // The modes lost their prefix in opset 20.
  const int mode = a.choice("mode", {"linear", "nearest", "cubic", "bilinear", "nearest", "bicubic"}) % 3;
  const int padding = a.choice("padding_mode", {"zeros", "border", "reflection"});
  return [options = F::GridSampleOptions{static_cast<F::GridMode>(mode), static_cast<F::GridPadding>(padding),
                                         a.flag("align_corners")}](C c) {
    const Variable x = as_real(c[0]);
    return from_real(F::grid_sample(x, F::as_dtype(c[1], x.dtype()), options), c[0].dtype());
  };
}

Kernel affine_grid(A a) {
  return [aligns = a.flag("align_corners")](C c) {
    const Shape size = c.integers(1);
    if (size.ndim() < 3) fail<ShapeError>("the size {} has no spatial axis", size);
    const Shape space = part(size, 2, size.ndim());
    const int axes = space.ndim();
    check_shape("the operator", "theta", c[0].array(), {size[0], axes, axes + 1});
    const Variable theta = F::widened(c[0]);
    const Array points = ones(join(axes + 1, space), theta.dtype(), c.device());
    for (int axis = 0; axis < axes; ++axis) {
      const auto count = static_cast<double>(space[axis]);
      const Array steps = arange(space[axis], theta.dtype(), c.device());
      const Array line = aligns ? steps * (2 / std::max(count - 1, 1.0)) - 1 : (steps * 2 + 1) / count - 1;
      points[axes - 1 - axis] = along(line, axis, axes).array();
    }
    const Variable grid = F::exact_matmul(points.reshape({axes + 1, space.total_size()}), theta, {true, true});
    return F::as_dtype(F::reshape(grid, join(join(size[0], space), axes)), c[0].dtype());
  };
}

// Each group of channels with offsets of its own is sampled as a further example.
Kernel deformable_convolution(A a) {
  return [window = WindowAttributes(a), groups = a.count("group", 1), offset_groups = a.count("offset_group", 1)](C c) {
    const Geometry g = window.slid_over(spatial_sizes(c[0]), spatial_sizes(c[1]));
    const int axes = g.input.size();
    const auto [batch, channels, outputs] = std::array{c[0].shape()[0], c[0].shape()[1], c[1].shape()[0]};
    const auto [taps, places] = std::pair(product(g.kernel), Shape(g.output).total_size());
    check_shape("the operator", "offset", c[2].array(),
                join({batch, Shape{offset_groups, taps, axes}.total_size()}, g.output));
    const Shape sets{batch * offset_groups, 1, taps * places};
    const Variable offsets = F::reshape(F::widened(c[2]), {sets[0], taps, axes, places});
    Variables pixels;
    for (int axis = 0; axis < axes; ++axis) {
      const Variable plain = along(arange(g.kernel[axis]) * g.dilations[axis], axis, 2 * axes) +
                             along(arange(g.output[axis]) * g.strides[axis] - g.before[axis], axes + axis, 2 * axes);
      const Array all = plain.array().broadcast_to(join(g.kernel, g.output)).reshape({taps, places});
      pixels.push_back(
          F::reshape(offsets[{Slice{}, Slice{}, axis}] + all.astype(offsets.dtype()).to(c.device()), sets));
    }
    Variable patches =
        F::sampled_at(F::reshape(F::widened(c[0]), join({sets[0], channels / offset_groups}, g.input)), pixels, {});
    if (c.has(4)) patches *= F::reshape(F::widened(c[4]), sets);
    const std::int64_t depth = c[1].shape()[1] * taps;
    const Variable products = F::matmul(F::reshape(F::widened(c[1]), {groups, outputs / groups, depth}),
                                        F::reshape(patches, {batch, groups, depth, places}));
    const Variable y = F::reshape(products, join({batch, outputs}, g.output));
    return F::as_dtype(c.has(3) ? F::bias(y, F::widened(c[3])) : y, c[0].dtype());
  };
}

// The mean of a grid of bilinear samples factors by axis. Samples more than a pixel outside count as zero.
AxisWeights bins_along(std::int64_t size, double start, double length, std::int64_t bins, std::int64_t given_samples) {
  const double step = length / static_cast<double>(bins);
  const double samples = given_samples > 0 ? static_cast<double>(given_samples) : std::ceil(step);
  if (!(samples * static_cast<double>(bins) < 0x1p24) || !std::isfinite(start + length))
    fail<ValueError>("a region is too large, or not finite");
  AxisWeights weights{size};
  for (std::int64_t bin = 0; bin < bins; ++bin) {
    std::map<std::int64_t, double> terms;
    for (int sample = 0; sample < samples; ++sample) {
      const double exact = start + step * (static_cast<double>(bin) + (sample + 0.5) / samples);
      if (exact < -1 || exact > static_cast<double>(size)) continue;
      const double x = std::clamp(exact, 0.0, static_cast<double>(size - 1));
      terms[static_cast<std::int64_t>(x)] += 1 - (x - std::floor(x));
      terms[static_cast<std::int64_t>(std::ceil(x))] += x - std::floor(x);
    }
    for (const auto& [source, weight] : terms) weights.add_term(source, weight / samples);
    weights.end_output();
  }
  return weights;
}

Kernel roi_align(A a) {
  a.choice("mode", {"avg"});
  const bool is_shifted =
      a.opset() >= 16 && a.choice("coordinate_transformation_mode", {"half_pixel", "output_half_pixel"}) == 0;
  return [is_shifted, bins = Ints{a.count("output_height", 1), a.count("output_width", 1)},
          samples = a.integer("sampling_ratio", 0), scale = a.real("spatial_scale", 1)](C c) {
    check_ndim("the operator", "X", c[0].array(), 4);
    check_shape("the operator", "rois", c[1].array(), {c[2].size(), 4});
    if (F::sizes_from(c[0], 2).contains(0)) fail<ShapeError>("X has shape {}, with no pixel", c[0].shape());
    check_in_range("the operator", "a batch index", c[2].array().to(Device()), c[0].shape()[0]);
    const std::vector<double> corners = c.reals(1);
    const Variable x = F::widened(c[0]);
    std::vector<Variable> regions{F::zeros_as(x, join({0, x.shape()[1]}, bins))};
    for (const double* box = corners.data(); const std::int64_t image : c.integers(2)) {
      Variable y = F::narrow(x, 0, image, 1);
      for (const int axis : {0, 1}) {
        const double length = (box[3 - axis] - box[1 - axis]) * scale;
        y = weighted_along(y, 2 + axis,
                           bins_along(x.shape()[2 + axis], box[1 - axis] * scale - (is_shifted ? 0.5 : 0),
                                      is_shifted ? length : std::max(length, 1.0), bins[axis], samples));
      }
      regions.push_back(y);
      box += 4;
    }
    return F::as_dtype(F::concat(regions, 0), c[0].dtype());
  };
}

Kernel max_roi_pool(A a) {
  const Ints bins = a.sizes("pooled_shape", 1);
  if (bins.size() != 2) a.refuse("no pooled_shape of two sizes");
  return [bins, scale = a.real("spatial_scale", 1)](C c) {
    return F::roi_pooling_2d(c[0], c[1], bins[0], bins[1], scale);
  };
}

// Returns a row (example, class, box) for each box that is kept.
Kernel suppression(A a) {
  return [has_centers = a.flag("center_point_box")](C c) {
    check_ndim("the operator", "scores", c[1].array(), 3);
    const Shape& shape = c[1].shape();
    check_shape("the operator", "boxes", c[0].array(), {shape[0], shape[2], 4});
    Variable boxes = c[0].array().to(Device());
    const Array scores = c[1].array().to(Device());
    if (has_centers) {
      const std::vector<Variable> halves = F::split_axis(boxes, 2, 2);
      boxes = F::concat({halves[0] - halves[1] / 2, halves[0] + halves[1] / 2}, 2);
    }
    const F::SuppressionOptions options{c.has(3) ? c.scalar(3).to_double() : 0,
                                        c.has(4) ? std::optional(c.scalar(4).to_double()) : std::nullopt,
                                        c.has(2) ? c.integer(2) : 0};
    std::vector<std::int64_t> rows;
    for (std::int64_t i = 0; scores.size() > 0 && i < shape[0] * shape[1]; ++i) {
      const Variable kept =
          F::non_maximum_suppression(boxes[i / shape[1]], scores[{i / shape[1], i % shape[1]}], options);
      for (const std::int64_t box : kept.array().to_vector<std::int64_t>())
        rows.insert(rows.end(), {i / shape[1], i % shape[1], box});
    }
    return Operation("non_maximum_suppression", {&c[0], &c[1]})
        .constant(make_array(rows, {rows.size() / 3, 3}, c.device()));
  };
}

constexpr Operator vision_table[] = {
    {"GridSample", "xx", grid_sample},
    {"AffineGrid", "xs", affine_grid},
    {"DeformConv", "xxx?xx", deformable_convolution},
    {"RoiAlign", "xss", roi_align},
    {"MaxRoiPool", "xf", max_roi_pool},
    {"NonMaxSuppression", "xx?sss", suppression},
};

}  // namespace

Operators vision_operators() { return vision_table; }

}  // namespace catena::detail::importer
