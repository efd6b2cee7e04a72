#include <algorithm>
#include <array>
#include <catena/core/config.hpp>
#include <catena/functions/arithmetic.hpp>
#include <catena/functions/reduction.hpp>
#include <catena/training/observe.hpp>
#include <catena/training/trainer.hpp>
#include <cmath>

#include "base/fail.hpp"
#include "training/extensions/moments.hpp"

namespace catena::extensions {
namespace {

void report_usual_statistics(std::vector<double> values, const std::string& prefix) {
  const auto [mean, deviation] = detail::MeanAndDeviation(values);
  report(prefix + "mean", mean);
  report(prefix + "std", deviation);
  report(prefix + "zeros", std::ranges::count(values, 0));
  const bool has_nan = std::ranges::any_of(values, [](double value) { return std::isnan(value); });
  report(prefix + "min", has_nan ? mean : std::ranges::min(values));
  report(prefix + "max", has_nan ? mean : std::ranges::max(values));
  for (int i = 0; const double percent : std::array{0.13, 2.28, 15.87, 50.0, 84.13, 97.72, 99.87})
    report(detail::format("{}percentile/{}", prefix, i++), detail::percentile(values, percent));
}

}  // namespace

ObserveValue::ObserveValue(std::string key, std::function<double(Trainer&)> value)
    : key_(std::move(key)), value_(std::move(value)) {}

void ObserveValue::operator()(Trainer& trainer) { report(key_, value_(trainer)); }

ObserveValue observe_lr(const std::string& optimizer, std::string key) {
  return {std::move(key), [optimizer](Trainer& trainer) {
            const Optimizer& observed = trainer.updater().optimizer(optimizer);
            return observed.hyperparam(observed.has_hyperparam("lr") ? "lr" : "alpha");
          }};
}

ParameterStatistics::ParameterStatistics(Link& link, ParameterStatisticsOptions options)
    : link_(link), options_(std::move(options)) {}

void ParameterStatistics::operator()(Trainer& /*trainer*/) {
  for (const auto& [path, param] : link_.get().namedparams({.include_uninit = false})) {
    if (param.size() == 0) continue;
    const std::string key = options_.prefix.empty() ? path.substr(1) : options_.prefix + path;
    if (options_.report_params) report_on(param.array(), key + "/data/");
    if (options_.report_grads && param.has_grad()) report_on(param.grad(), key + "/grad/");
  }
}

void ParameterStatistics::report_on(const Array& array, const std::string& key) const {
  if (options_.statistics.empty()) report_usual_statistics(array.to_vector<double>(), key);
  for (const auto& [statistic, compute] : options_.statistics) report(key + statistic, compute(array));
}

void FailOnNonNumber::operator()(Trainer& trainer) {
  const NoBackprop no_graph;
  for (const std::string& optimizer : trainer.updater().optimizer_names()) {
    const auto params = trainer.updater().optimizer(optimizer).target().namedparams({.include_uninit = false});
    // Zero times a value is NaN unless the value is finite. All sums are launched before the first is read, so that a
    // device is waited for only once.
    std::vector<Variable> probes;
    probes.reserve(params.size());
    for (const auto& [path, param] : params) probes.push_back(F::sum(param * 0));
    for (std::size_t i = 0; i < params.size(); ++i) {
      if (probes[i].array().item<double>() == 0) continue;
      detail::fail<ValueError>(
          "FailOnNonNumber: {}{} has NaN or infinity after iteration {}; lower the learning rate, or look for the "
          "cause "
          "with DebugMode",
          optimizer, params[i].first, trainer.iteration());
    }
  }
}

}  // namespace catena::extensions
