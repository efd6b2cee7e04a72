#include <catena/training/statistics.hpp>
#include <catena/training/trainer.hpp>

#include "base/fail.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "platform/whole_file.hpp"
#include "serializers/foreign/quirks.hpp"
#include "training/extensions/moments.hpp"
#include "training/extensions/svg_chart.hpp"

namespace catena::extensions {
namespace {

std::vector<double> pooled_elements(const Link& link, bool of_gradients) {
  std::vector<double> all;
  for (const Parameter& param : link.params({.include_uninit = false})) {
    if (of_gradients && !param.has_grad()) continue;
    const std::vector<double> own = (of_gradients ? param.grad() : param.array()).to_vector<double>();
    all.insert(all.end(), own.begin(), own.end());
  }
  return all;
}

}  // namespace

MicroAverage::MicroAverage(std::string numerator_key, std::string denominator_key, std::string result_key,
                           Trigger trigger)
    : numerator_key_(std::move(numerator_key)),
      denominator_key_(std::move(denominator_key)),
      result_key_(std::move(result_key)),
      trigger_(std::move(trigger)) {}

void MicroAverage::operator()(Trainer& trainer) {
  const Observation& observation = trainer.observation();
  const auto numerator = observation.find(numerator_key_);
  const auto denominator = observation.find(denominator_key_);
  if ((numerator == observation.end()) != (denominator == observation.end()))
    detail::fail<ValueError>("MicroAverage: only one of '{}' and '{}' was reported", numerator_key_, denominator_key_);
  if (numerator != observation.end()) {
    numerator_ += numerator->second.value.item<double>();
    denominator_ += denominator->second.value.item<double>();
  }
  if (!trigger_(trainer)) return;
  report(result_key_, denominator_ != 0 ? numerator_ / denominator_ : std::nan(""));
  numerator_ = denominator_ = 0;
}

void MicroAverage::serialize(Serializer& serializer) {
  const detail::foreign::State state(serializer, detail::foreign::all_optional);
  state("_numerator", numerator_);
  state("_denominator", denominator_);
  state("_trigger", trigger_);
}

VariableStatisticsPlot::VariableStatisticsPlot(Link& link, VariableStatisticsPlotOptions options)
    : link_(link), options_(std::move(options)) {
  const auto check = [](bool holds, std::string_view rule) {
    if (!holds) detail::fail<ValueError>("VariableStatisticsPlot: {}", rule);
  };
  check(detail::lower_ascii(options_.filename).ends_with(".svg"), "the file name must end in .svg");
  check(options_.report_data || options_.report_grad, "report_data or report_grad must be true");
  check(std::ranges::all_of(options_.percentiles, [](double p) { return p >= 0 && p <= 100; }),
        "each percentile must be from 0 to 100");
  check(options_.max_sample_size >= 2, "max_sample_size must be at least 2");
}

void VariableStatisticsPlot::operator()(Trainer& trainer) {
  if (std::ssize(rows_) >= options_.max_sample_size) {
    for (std::size_t i = 1; 2 * i < rows_.size(); ++i) rows_[i] = rows_[2 * i];
    rows_.resize((rows_.size() + 1) / 2);
  }
  std::vector<double> row{static_cast<double>(trainer.iteration())};
  for (const bool of_gradients : {false, true}) {
    std::vector<double> values;
    if (of_gradients ? options_.report_grad : options_.report_data) values = pooled_elements(link_.get(), of_gradients);
    if (values.empty()) values = {std::nan("")};
    const detail::MeanAndDeviation moments(values);
    row.insert(row.end(), {moments.mean, moments.deviation});
    for (const double percent : options_.percentiles) row.push_back(detail::percentile(values, percent));
  }
  rows_.push_back(std::move(row));
  detail::write_whole_file(detail::joined_path(trainer.out(), options_.filename), to_svg());
}

std::string VariableStatisticsPlot::to_svg() const {
  std::vector<std::string> names{"mean", "std"};
  for (const double percent : options_.percentiles) names.push_back(detail::format("percentile {}", percent));
  std::vector<std::vector<double>> curves(2 * names.size());
  for (const std::vector<double>& row : rows_) {
    for (std::size_t i = 0; i < curves.size(); ++i) curves[i].insert(curves[i].end(), {row[0], row[i + 1]});
  }
  std::vector<detail::Chart> charts;
  for (const bool of_gradients : {false, true}) {
    if (!(of_gradients ? options_.report_grad : options_.report_data)) continue;
    charts.push_back({of_gradients ? "grad" : "data", "iteration", false});
    for (std::size_t i = 0; i < names.size(); ++i)
      charts.back().curves.push_back({names[i], curves[(of_gradients ? names.size() : 0) + i]});
  }
  return detail::side_by_side(charts);
}

void VariableStatisticsPlot::serialize(Serializer& serializer) {
  if (serializer.foreign_file_lacks("_rows")) return;
  const std::int64_t width = 1 + 2 * (2 + std::ssize(options_.percentiles));
  std::vector<double> flat;
  for (const std::vector<double>& row : rows_) flat.insert(flat.end(), row.begin(), row.end());
  Array table = serializer.is_loading() ? Array() : make_array(flat, {std::ssize(rows_), width});
  if (!serializer("_rows", table) || !serializer.is_loading()) return;
  if (table.ndim() != 2 || table.shape()[1] != width)
    detail::fail<FileError>("'{}' was saved with another number of percentiles", serializer.path("_rows"));
  rows_.clear();
  for (std::int64_t i = 0; i < table.shape()[0]; ++i) rows_.push_back(table[i].to_vector<double>());
}

}  // namespace catena::extensions
