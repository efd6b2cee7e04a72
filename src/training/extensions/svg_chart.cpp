#include "training/extensions/svg_chart.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace catena::detail {
namespace {

constexpr double plot_left = 72;
constexpr double plot_right = 690;
constexpr double plot_top = 44;
constexpr double plot_bottom = 380;
constexpr std::size_t chart_width = 720;
constexpr std::size_t most_dotted_points = 50;

double height_of(const Chart& chart) { return plot_bottom + 58 + 20 * static_cast<double>(chart.curves.size()); }
// Okabe and Ito's palette, whose colours colour-blind readers can tell apart.
constexpr std::array colours{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"};

// Maps values to the pixel coordinates from `from` to `to`.
class Axis {
 public:
  Axis(double from, double to, bool is_logarithmic) : from_(from), to_(to), is_logarithmic_(is_logarithmic) {}

  bool can_show(double value) const { return std::abs(value) < 1e300 && (!is_logarithmic_ || value > 1e-300); }
  void include(double value) {
    low_ = std::min(low_, scaled(value));
    high_ = std::max(high_, scaled(value));
  }
  void add_margin() {
    if (low_ > high_) low_ = 0, high_ = 1;
    const double size = std::max(std::abs(low_), std::abs(high_));
    const double around_flat = size > 1e-290 ? size / 2 : 1;
    const double margin = high_ - low_ > 1e-9 * size + 1e-300 ? 0.04 * (high_ - low_) : around_flat;
    low_ -= margin;
    high_ += margin;
  }
  double pixel(double value) const { return std::lerp(from_, to_, (scaled(value) - low_) / (high_ - low_)); }

  // Returns about four to eight round numbers within the axis's range.
  std::vector<double> ticks() const {
    if (!is_logarithmic_) return even_steps(low_, high_, 0);
    if (high_ - low_ < 1) return even_steps(std::pow(10, low_), std::pow(10, high_), 0);
    std::vector<double> values;
    const bool is_short = high_ - low_ < 3;
    for (const double exponent : even_steps(is_short ? low_ - 1 : low_, high_, 1)) {
      for (const double factor : is_short ? std::vector{1.0, 2.0, 5.0} : std::vector{1.0}) {
        const double value = factor * std::pow(10, exponent);
        if (scaled(value) >= low_ && scaled(value) <= high_) values.push_back(value);
      }
    }
    return values;
  }

 private:
  static std::vector<double> even_steps(double low, double high, double least_step) {
    const double rough = (high - low) / 8;
    const double decade = std::pow(10, std::floor(std::log10(rough)));
    double step = 10 * decade;
    for (const double factor : {5, 2, 1}) step = factor * decade >= rough ? factor * decade : step;
    step = std::max(step, least_step);
    std::vector<double> values;
    for (auto i = std::llround(std::ceil(low / step)); static_cast<double>(i) * step <= high; ++i)
      values.push_back(static_cast<double>(i) * step);
    return values;
  }

  double scaled(double value) const { return is_logarithmic_ ? std::log10(value) : value; }

  double from_;
  double to_;
  bool is_logarithmic_;
  double low_ = std::numeric_limits<double>::infinity();
  double high_ = -low_;
};

class ChartWriter {
 public:
  explicit ChartWriter(const Chart& chart) : chart_(chart), y_(plot_bottom, plot_top, chart.log_scale) {
    for (const Chart::Curve& curve : chart.curves) {
      for (std::size_t i = 0; i < curve.points.size(); i += 2) {
        if (x_.can_show(curve.points[i])) x_.include(curve.points[i]);
        if (y_.can_show(curve.points[i + 1])) y_.include(curve.points[i + 1]);
      }
    }
    x_.add_margin();
    y_.add_margin();
  }

  std::string write() {
    svg_ = format(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{}' height='{}' font-family='sans-serif' font-size='13'>\n"
        "<rect width='100%' height='100%' fill='white'/>\n",
        chart_width, height_of(chart_));
    text((plot_left + plot_right) / 2, 26, "middle' font-size='16", chart_.title);
    text((plot_left + plot_right) / 2, plot_bottom + 40, "middle", chart_.x_label);
    for (const double tick : x_.ticks()) {
      svg_ += format("<path d='M{:.1f} {}V{}' stroke='#e4e4e4'/>\n", x_.pixel(tick), plot_top, plot_bottom);
      text(x_.pixel(tick), plot_bottom + 18, "middle", format("{:.10g}", tick));
    }
    for (const double tick : y_.ticks()) {
      svg_ += format("<path d='M{} {:.1f}H{}' stroke='#e4e4e4'/>\n", plot_left, y_.pixel(tick), plot_right);
      text(plot_left - 7, y_.pixel(tick) + 4, "end", format("{:.7g}", tick));
    }
    svg_ +=
        format("<path d='M{} {}V{}H{}' fill='none' stroke='#555'/>\n", plot_left, plot_top, plot_bottom, plot_right);
    for (std::size_t i = 0; i < chart_.curves.size(); ++i) curve(i);
    return svg_ + "</svg>\n";
  }

 private:
  void text(double x, double y, std::string_view anchor, std::string_view words) {
    svg_ += format("<text x='{:.1f}' y='{:.1f}' text-anchor='{}'>{}</text>\n", x, y, anchor, xml_text(words));
  }

  void curve(std::size_t index) {
    const std::span<const double> points = chart_.curves[index].points;
    const std::string colour = colours[index % colours.size()];
    const auto is_drawn = [&](std::size_t i) {
      return i < points.size() && x_.can_show(points[i]) && y_.can_show(points[i + 1]);
    };
    std::string line;
    std::size_t left_out = 0;
    for (std::size_t i = 0; i < points.size(); i += 2) {
      left_out += is_drawn(i) ? 0 : 1;
      if (!is_drawn(i)) continue;
      const double x = x_.pixel(points[i]);
      const double y = y_.pixel(points[i + 1]);
      const bool goes_on = i > 0 && is_drawn(i - 2);
      line += format("{}{:.1f} {:.1f}", goes_on ? 'L' : 'M', x, y);
      if (points.size() <= 2 * most_dotted_points || (!goes_on && !is_drawn(i + 2)))
        svg_ += format("<circle cx='{:.1f}' cy='{:.1f}' r='3' fill='{}'/>\n", x, y, colour);
    }
    const double legend_y = plot_bottom + 60 + 20 * static_cast<double>(index);
    svg_ += format(
        "<path d='{}M{} {}h26' fill='none' stroke='{}' stroke-width='2' stroke-linejoin='round' "
        "stroke-dasharray='{}'/>\n",
        line, plot_left, legend_y - 4, colour, index < colours.size() ? "none" : "6 4");
    std::string note = points.empty() ? "not reported" : format("{:.4g}", points.back());
    if (left_out > 0) note += format(", {} not drawn", left_out);
    text(plot_left + 34, legend_y, "start", format("{} ({})", chart_.curves[index].name, note));
  }

  const Chart& chart_;
  Axis x_{plot_left, plot_right, false};
  Axis y_;
  std::string svg_;
};

}  // namespace

std::string to_svg(const Chart& chart) { return ChartWriter(chart).write(); }

std::string side_by_side(const std::vector<Chart>& charts) {
  std::string svg = format("<svg xmlns='http://www.w3.org/2000/svg' width='{}' height='{}'>\n",
                           chart_width * charts.size(), height_of(charts.at(0)));
  for (std::size_t i = 0; i < charts.size(); ++i)
    svg += format("<g transform='translate({} 0)'>\n{}</g>\n", chart_width * i, to_svg(charts[i]));
  return svg + "</svg>\n";
}

}  // namespace catena::detail
