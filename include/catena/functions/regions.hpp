#pragma once

#include <catena/autograd/variable.hpp>

// Pooling of regions of interest (ROI), as object detectors use it. x is (batch, channels, height, width), and the
// result is (regions, channels, out_height, out_width). `rois` is (regions, 4) with the rows (top, left, bottom,
// right), and the integers `roi_indices` (regions) name the image of each. The coordinates are multiplied by
// `spatial_scale` to give pixels of x. They are read on the host, and get no gradient. `outsize` is a height and a
// width, or one number for both.
namespace catena::functions {

///@{
/// Rounds each region to whole pixels, cuts it into bins, and takes the maximum or the mean of each. A bin outside the
/// image gives minus infinity or 0.
Variable roi_max_pooling_2d(const Variable& x, const Variable& rois, const Variable& roi_indices, const Ints& outsize,
                            double spatial_scale);
Variable roi_average_pooling_2d(const Variable& x, const Variable& rois, const Variable& roi_indices,
                                const Ints& outsize, double spatial_scale);
///@}

///@{
/// ROI align: it interpolates a grid of points in each bin, without rounding, and takes their maximum or mean.
/// `sampling_ratio` is the points along each side of a bin. The default is one for each pixel.
Variable roi_max_align_2d(const Variable& x, const Variable& rois, const Variable& roi_indices, const Ints& outsize,
                          double spatial_scale, const Ints& sampling_ratio = {});
Variable roi_average_align_2d(const Variable& x, const Variable& rois, const Variable& roi_indices, const Ints& outsize,
                              double spatial_scale, const Ints& sampling_ratio = {});
///@}

/// Fast R-CNN's form of `roi_max_pooling_2d`. `rois` is (regions, 5) with the rows (image, left, top, right, bottom).
/// A region includes its last row and column, and a bin outside the image gives 0.
Variable roi_pooling_2d(const Variable& x, const Variable& rois, std::int64_t outh, std::int64_t outw,
                        double spatial_scale);

/// Max pooling into 1x1, 2x2, 4x4 and so on up to `pyramid_height` grids, so that images of any size give vectors of
/// one length. The result is (batch, channels * (1 + 4 + 16 + ...), 1, 1).
Variable spatial_pyramid_pooling_2d(const Variable& x, int pyramid_height);

/// Options for `non_maximum_suppression`.
struct SuppressionOptions {
  /// A box is dropped if its intersection over union with a better one that is kept is above this.
  double iou_threshold = 0.5;
  /// If it is given, only boxes with a higher score are kept.
  std::optional<double> score_threshold = {};
  /// The most boxes to keep.
  std::optional<std::int64_t> limit = {};
};

/// Greedy non-maximum suppression (NMS). `boxes` is (count, 4), with two opposite corners in each row, and `scores` is
/// (count). It returns the int64 indices of the boxes that are kept, the best first. It reads both on the host.
Variable non_maximum_suppression(const Variable& boxes, const Variable& scores, const SuppressionOptions& options = {});

}  // namespace catena::functions
