#pragma once

#include <catena/links/link.hpp>
#include <catena/training/extension.hpp>
#include <string>
#include <vector>

namespace catena::extensions {

/// Reports the sum of one reported value over the sum of another, such as correct tokens over all tokens. Unlike the
/// mean of the batches' ratios, this weights each batch by its denominator. The result is NaN if that sum is 0.
class MicroAverage : public Extension {
 public:
  /// `trigger` ends a period and reports its ratio. Set the period here and not in `Trainer::extend`: the extension
  /// must run in every iteration to see all values.
  MicroAverage(std::string numerator_key, std::string denominator_key, std::string result_key,
               Trigger trigger = epochs(1));

  void operator()(Trainer& trainer) override;
  void serialize(Serializer& serializer) override;
  int default_priority() const override { return priority::editor; }

 private:
  std::string numerator_key_;
  std::string denominator_key_;
  std::string result_key_;
  Trigger trigger_;
  double numerator_ = 0;
  double denominator_ = 0;
};

/// Options for VariableStatisticsPlot.
struct VariableStatisticsPlotOptions {
  /// The file name, in the trainer's output folder. It must end in ".svg".
  std::string filename = "statistics.svg";
  /// Whether the parameters' values are plotted.
  bool report_data = true;
  /// Whether their gradients are plotted.
  bool report_grad = true;
  /// The percentiles that are plotted beside the mean and the standard deviation, each from 0 to 100.
  std::vector<double> percentiles = {0, 15.87, 50, 84.13, 100};
  /// The largest number of points on a curve. When there are more, every other one is dropped.
  int max_sample_size = 1000;
};

/// Plots statistics over all elements of a link's parameters and of their gradients against the iteration, in an SVG
/// file. By default it adds a point after each epoch.
class VariableStatisticsPlot : public Extension {
 public:
  explicit VariableStatisticsPlot(Link& link, VariableStatisticsPlotOptions options = {});

  void operator()(Trainer& trainer) override;
  void serialize(Serializer& serializer) override;
  bool is_output() const override { return true; }
  Trigger default_trigger() const override { return epochs(1); }

 private:
  std::string to_svg() const;

  LinkRef link_;
  VariableStatisticsPlotOptions options_;
  std::vector<std::vector<double>> rows_;  // the iteration, and then the statistics of the values and of the gradients
};

}  // namespace catena::extensions
