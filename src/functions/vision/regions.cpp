// Pooling of regions. Each bin is a list of pixels or of interpolated points, so all these are sparse operations on the
// matrix whose rows are the pixels.
#include <catena/functions/padding.hpp>
#include <catena/functions/pooling.hpp>
#include <catena/functions/regions.hpp>

#include "functions/nn/window_options.hpp"
#include "functions/numeric/segments.hpp"
#include "platform/free_memory.hpp"

namespace catena::functions {
namespace {

// A position along one axis: a pixel, or a point that lies `share` of the way to the next one.
struct Place {
  std::int64_t pixel;
  double share = 0;
};

// What one bin covers along one axis. Points outside the image are not listed, but count in `divisor`.
struct Extent {
  std::vector<Place> places;
  double divisor;
};

// How the bins are cut.
struct Binning {
  Extent whole_pixels(double start, double end, int axis, std::int64_t bin, std::int64_t size) const {
    const double first = std::nearbyint(start);
    const double stride =
        std::max(std::nearbyint(end) - first + (includes_end ? 1 : 0), 1.0) / static_cast<double>(outsize[axis]);
    const auto inside = [&](double offset) {
      return static_cast<std::int64_t>(std::clamp(first + offset, 0.0, static_cast<double>(size)));
    };
    Extent extent{};
    for (std::int64_t pixel = inside(std::floor(static_cast<double>(bin) * stride));
         pixel < inside(std::ceil(static_cast<double>(bin + 1) * stride)); ++pixel)
      extent.places.push_back({pixel});
    extent.divisor = static_cast<double>(extent.places.size());
    return extent;
  }

  Extent points(double start, double end, int axis, std::int64_t bin, std::int64_t size) const {
    constexpr double most_points = 1 << 16;
    const double stride = std::max(end - start, 1.0) / static_cast<double>(outsize[axis]);
    Extent extent{{}, sampling_ratio.empty() ? std::ceil(stride) : static_cast<double>(sampling_ratio[axis])};
    if (extent.divisor > most_points)
      fail<ValueError>("{}: a bin would have {} points along a side", name, extent.divisor);
    for (int i = 0; i < extent.divisor; ++i) {
      const double point = start + static_cast<double>(bin) * stride + (i + 0.5) * stride / extent.divisor;
      if (point < -1 || point > static_cast<double>(size) || size == 0) continue;
      const double inside = std::clamp(point, 0.0, static_cast<double>(size - 1));
      extent.places.push_back({static_cast<std::int64_t>(inside), inside - std::floor(inside)});
    }
    return extent;
  }

  const char* name;
  Ints outsize;
  double scale;
  bool interpolates = false;
  bool includes_end = false;
  Ints sampling_ratio = {};
};

// The samples of all bins. Each is a weighted sum of up to four pixels, which are its terms.
struct Samples {
  void add_bin(std::int64_t bin, const Extent& down, const Extent& across, std::int64_t corner, std::int64_t width,
               bool averages) {
    const double factor = averages ? 1 / (down.divisor * across.divisor) : 1;
    for (const Place& y : down.places) {
      for (const Place& x : across.places) {
        for (int term = 0; term < 4; ++term) {
          const double weight = (term / 2 == 0 ? 1 - y.share : y.share) * (term % 2 == 0 ? 1 - x.share : x.share);
          if (weight == 0) continue;
          targets.push_back(averages ? bin : std::ssize(bins));
          pixels.push_back(corner + (y.pixel + term / 2) * width + x.pixel + term % 2);
          weights.push_back(weight * factor);
        }
        bins.push_back(bin);
      }
    }
  }

  std::vector<std::int64_t> bins;  // of each sample
  // For each term: the sample that it adds to, or its bin if that is an average; its pixel; and its weight.
  std::vector<std::int64_t> targets;
  std::vector<std::int64_t> pixels;
  std::vector<double> weights;
};

// `regions` has a row (image, top, left, bottom, right) for each.
Samples samples_of(const Binning& binning, const Shape& shape, const std::vector<double>& regions, bool averages) {
  Samples samples;
  std::int64_t bin = 0;
  for (const double* region = regions.data(); region != regions.data() + regions.size(); region += 5) {
    const std::ptrdiff_t number = (region - regions.data()) / 5;
    if (!(region[0] >= 0 && region[0] < static_cast<double>(shape[0])))
      fail<IndexError>("{}: region {} names image {}, but the batch has {}", binning.name, number, region[0], shape[0]);
    if (!std::all_of(region + 1, region + 5, [&](double edge) { return std::abs(edge * binning.scale) < 0x1p53; }))
      fail<ValueError>("{}: region {} has a coordinate that is NaN or huge", binning.name, number);
    std::vector<Extent> extents[2];
    for (int axis = 0; axis < 2; ++axis) {
      const auto extent_of = binning.interpolates ? &Binning::points : &Binning::whole_pixels;
      for (std::int64_t i = 0; i < binning.outsize[axis]; ++i)
        extents[axis].push_back((binning.*extent_of)(region[1 + axis] * binning.scale, region[3 + axis] * binning.scale,
                                                     axis, i, shape[2 + axis]));
    }
    for (const Extent& down : extents[0]) {
      for (const Extent& across : extents[1])
        samples.add_bin(bin++, down, across, static_cast<std::int64_t>(region[0]) * shape[2] * shape[3], shape[3],
                        averages);
    }
  }
  return samples;
}

// Takes the maximum of each bin, with `empty` for one without samples, or else the mean.
Variable pool_regions(Binning binning, const Variable& x, const Variable& regions, std::optional<double> empty) {
  const char* const name = binning.name;
  check_floating(name, "x", x.array());
  check_ndim(name, "x", x.array(), 4);
  check_positive(name, "spatial_scale", binning.scale);
  binning.outsize = per_axis(name, "outsize", binning.outsize, 2, 1);
  if (!binning.sampling_ratio.empty())
    binning.sampling_ratio = per_axis(name, "sampling_ratio", binning.sampling_ratio, 2, 1);
  const Shape bins = join(regions.shape()[0], binning.outsize);
  check_room(name, bins.total_size(), 8 * index_list_bytes);

  const Samples samples = samples_of(binning, x.shape(), regions.array().to_vector<double>(), !empty);
  const auto listed = [&](const auto& list) {
    return Operation(name, {&regions}).constant(make_array(list).to(x.device()));
  };
  const Variable table =
      reshape(transpose(widened(x), {0, 2, 3, 1}), {x.shape()[0] * product(x.shape(), 2, 4), x.shape()[1]});
  const std::int64_t count = empty ? std::ssize(samples.bins) : bins.total_size();
  Variable y = table;
  Variable sources = listed(samples.pixels);
  if (!empty || binning.interpolates) {
    const Array weights = make_array(samples.weights).astype(table.dtype()).to(x.device());
    y = sparse_product(name, weights, listed(samples.targets), sources, table, count);
    if (empty) sources = arange(count, {}, x.device());
  }
  if (empty) y = segment_maxima(name, y, sources, listed(samples.bins), bins.total_size(), *empty);
  return as_dtype(transpose(reshape(y, join(bins, x.shape()[1])), {0, 3, 1, 2}), x.dtype());
}

Variable checked_rois(const char* name, const Variable& x, const Variable& rois, std::int64_t columns) {
  check_floating(name, "rois", rois.array());
  check_same_device(name, "x", x.array(), "rois", rois.array());
  check_ndim(name, "rois", rois.array(), 2);
  check_shape(name, "rois", rois.array(), {rois.shape()[0], columns});
  return Operation(name, {&rois}).constant(rois.array().to(Device()).astype(Dtype::float64));
}

Variable pool_listed(const Binning& binning, const Variable& x, const Variable& rois, const Variable& images,
                     std::optional<double> empty) {
  const Variable boxes = checked_rois(binning.name, x, rois, 4);
  check_integer(binning.name, "roi_indices", images.array());
  check_same_device(binning.name, "x", x.array(), "roi_indices", images.array());
  check_shape(binning.name, "roi_indices", images.array(), {rois.shape()[0]});
  return pool_regions(binning, x, concat({expand_dims(cast(copy(images, Device()), Dtype::float64), 1), boxes}, 1),
                      empty);
}

}  // namespace

Variable roi_max_pooling_2d(const Variable& x, const Variable& rois, const Variable& roi_indices, const Ints& outsize,
                            double spatial_scale) {
  return pool_listed({"roi_max_pooling_2d", outsize, spatial_scale}, x, rois, roi_indices, -HUGE_VAL);
}

Variable roi_average_pooling_2d(const Variable& x, const Variable& rois, const Variable& roi_indices,
                                const Ints& outsize, double spatial_scale) {
  return pool_listed({"roi_average_pooling_2d", outsize, spatial_scale}, x, rois, roi_indices, {});
}

Variable roi_max_align_2d(const Variable& x, const Variable& rois, const Variable& roi_indices, const Ints& outsize,
                          double spatial_scale, const Ints& sampling_ratio) {
  return pool_listed({"roi_max_align_2d", outsize, spatial_scale, true, false, sampling_ratio}, x, rois, roi_indices,
                     -HUGE_VAL);
}

Variable roi_average_align_2d(const Variable& x, const Variable& rois, const Variable& roi_indices, const Ints& outsize,
                              double spatial_scale, const Ints& sampling_ratio) {
  return pool_listed({"roi_average_align_2d", outsize, spatial_scale, true, false, sampling_ratio}, x, rois,
                     roi_indices, {});
}

Variable roi_pooling_2d(const Variable& x, const Variable& rois, std::int64_t outh, std::int64_t outw,
                        double spatial_scale) {
  constexpr const char* name = "roi_pooling_2d";
  const std::vector<Variable> columns = separate(checked_rois(name, x, rois, 5), 1);
  return pool_regions({name, {outh, outw}, spatial_scale, false, true}, x,
                      stack({columns[0], columns[2], columns[1], columns[4], columns[3]}, 1), 0);
}

Variable spatial_pyramid_pooling_2d(const Variable& x, int pyramid_height) {
  constexpr const char* name = "spatial_pyramid_pooling_2d";
  check_floating(name, "x", x.array());
  check_ndim(name, "x", x.array(), 4);
  if (pyramid_height < 1 || pyramid_height > 16)
    fail<ValueError>("{}: pyramid_height is {} but must be from 1 to 16", name, pyramid_height);
  if (product(x.shape(), 2, 4) == 0) fail<ShapeError>("{}: x has shape {}, with no pixel", name, x.shape());
  Variables levels;
  for (std::int64_t bins = 1; levels.size() < pyramid_height; bins *= 2) {
    const Ints ksize{divide_up(x.shape()[2], bins), divide_up(x.shape()[3], bins)};
    const auto border = [&](int axis) {
      const std::int64_t spare = ksize[axis] * bins - x.shape()[2 + axis];
      return std::pair(spare / 2, spare - spare / 2);
    };
    // Repeating the edge changes no maximum, and gives a value to a bin that lies outside the image.
    const Variable y = max_pooling_2d(pad(x, {{0, 0}, {0, 0}, border(0), border(1)}, {PadMode::edge}), {ksize});
    levels.push_back(reshape(y, {x.shape()[0], x.shape()[1] * bins * bins, 1, 1}));
  }
  return concat(levels, 1);
}

}  // namespace catena::functions
