#include <catena/functions/regions.hpp>
#include <cmath>

#include "functions/common.hpp"
#include "kernels/reduction.hpp"

namespace catena::functions {
namespace {

struct Box {
  explicit Box(const double* corners) {
    for (int axis = 0; axis < 2; ++axis)
      std::tie(low[axis], high[axis]) = std::minmax(corners[axis], corners[axis + 2]);
  }

  double area() const { return (high[0] - low[0]) * (high[1] - low[1]); }

  bool overlaps(const Box& other, double threshold) const {
    double shared = 1;
    for (int axis = 0; axis < 2; ++axis)
      shared *= std::max(std::min(high[axis], other.high[axis]) - std::max(low[axis], other.low[axis]), 0.0);
    // A threshold from a model is a float32, and an overlap that equals it is not above it.
    return shared > 0 && static_cast<float>(shared / (area() + other.area() - shared)) > static_cast<float>(threshold);
  }

  double low[2];
  double high[2];
};

}  // namespace

Variable non_maximum_suppression(const Variable& boxes, const Variable& scores, const SuppressionOptions& options) {
  constexpr const char* name = "non_maximum_suppression";
  check_floats(name, {{"boxes", boxes}, {"scores", scores}});
  check_ndim(name, "scores", scores.array(), 1);
  check_shape(name, "boxes", boxes.array(), {scores.size(), 4});
  check_fraction(name, "iou_threshold", options.iou_threshold);
  Operation operation(name, {&boxes, &scores});
  const Array on_host = scores.array().to(Device());
  const std::vector<double> corners = boxes.array().to_vector<double>();
  const std::vector<double> values = on_host.to_vector<double>();
  std::vector<std::int64_t> chosen;
  std::vector<Box> kept;
  for (const std::int64_t index : detail::argsort(on_host, 0, true).to_vector<std::int64_t>()) {
    const double score = values[static_cast<std::size_t>(index)];
    if (std::isnan(score)) fail<ValueError>("{}: score {} is NaN", name, index);
    if (std::ssize(chosen) >= options.limit.value_or(INT64_MAX) || score <= options.score_threshold) break;
    const Box box(corners.data() + 4 * index);
    if (std::ranges::any_of(kept, [&](const Box& better) { return better.overlaps(box, options.iou_threshold); }))
      continue;
    kept.push_back(box);
    chosen.push_back(index);
  }
  return operation.constant(indices_on(scores.device(), chosen));
}

}  // namespace catena::functions
