#pragma once

#include <catena/training/detail/periodic_means.hpp>
#include <catena/training/extension.hpp>
#include <string>
#include <vector>

namespace catena::extensions {

/// For PlotReport.
struct PlotReportOptions {
  /// In the trainer's folder.
  std::string filename = "plot.svg";
  /// When a point is added. The extension itself has to run in every iteration.
  Trigger trigger = epochs(1);
  /// "epoch", "iteration", "elapsed_time" or a reported key.
  std::string x_key = "epoch";
  /// Above the plot.
  std::string title = {};
  /// Of the vertical axis.
  bool log_scale = false;
};

/// Draws the means of reported values as curves in an SVG file, which it rewrites at most once a second and at the end.
class PlotReport : public Extension {
 public:
  explicit PlotReport(std::vector<std::string> keys, PlotReportOptions options = {});
  // Without this, two string literals in braces would be taken for a pair of iterators.
  explicit PlotReport(std::initializer_list<std::string> keys, PlotReportOptions options = {})
      : PlotReport(std::vector<std::string>(keys), std::move(options)) {}

  void initialize(Trainer& trainer) override;
  void operator()(Trainer& trainer) override;
  bool is_output() const override { return true; }
  void finalize(Trainer& trainer) override;
  void serialize(Serializer& serializer) override;

 private:
  void draw(const Trainer& trainer);

  std::vector<std::string> keys_;  // with the x_key last
  PlotReportOptions options_;
  detail::PeriodicMeans means_;
  std::vector<std::vector<double>> curves_;  // x, y, x, y...
  std::optional<double> drawn_at_;
  bool is_outdated_ = false;
};

}  // namespace catena::extensions
