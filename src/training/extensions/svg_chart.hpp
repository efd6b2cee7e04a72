#pragma once

#include <span>
#include <string>
#include <vector>

namespace catena::detail {

struct Chart {
  struct Curve {
    std::string name;
    std::span<const double> points;  // x, y, x, y...
  };

  std::string title;
  std::string x_label;
  bool log_scale;
  std::vector<Curve> curves = {};
};

/// Draws a line chart. A value that cannot be drawn, such as NaN, leaves a gap in its line, and the legend counts such
/// values.
std::string to_svg(const Chart& chart);

/// Draws charts with equal numbers of curves in one row.
std::string side_by_side(const std::vector<Chart>& charts);

}  // namespace catena::detail
