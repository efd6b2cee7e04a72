#pragma once

#include <catena/training/detail/periodic_means.hpp>
#include <catena/training/extension.hpp>
#include <string>
#include <vector>

namespace catena::extensions {

/// Options for PlotReport.
struct PlotReportOptions {
  /// The file name, in the trainer's output folder. It must end in ".svg".
  std::string filename = "plot.svg";
  /// The trigger that ends an averaging period and adds a point. Set the period here and not in `Trainer::extend`: the
  /// extension must run in every iteration to see all values.
  Trigger trigger = epochs(1);
  /// The quantity on the horizontal axis: "epoch", "iteration", "elapsed_time" or a reported key.
  std::string x_key = "epoch";
  /// The title above the plot.
  std::string title = {};
  /// Whether the vertical axis is logarithmic.
  bool log_scale = false;
};

/// Plots the means of the reported `keys` as curves in an SVG file. It rewrites the file at most once a second, and at
/// the end of the training.
class PlotReport : public Extension {
 public:
  explicit PlotReport(std::vector<std::string> keys, PlotReportOptions options = {});
  // Without this, two string literals in braces would be taken for a pair of iterators.
  explicit PlotReport(std::initializer_list<std::string> keys, PlotReportOptions options = {});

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
