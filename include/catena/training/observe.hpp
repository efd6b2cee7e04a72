#pragma once

#include <catena/links/link.hpp>
#include <catena/training/extension.hpp>
#include <functional>
#include <map>
#include <string>

namespace catena::extensions {

/// Reports a value, by default after each epoch. `observe_value` and `observe_lr` make one.
class ObserveValue : public Extension {
 public:
  ObserveValue(std::string key, std::function<double(Trainer&)> value)
      : key_(std::move(key)), value_(std::move(value)) {}

  void operator()(Trainer& trainer) override;
  Trigger default_trigger() const override { return epochs(1); }
  int default_priority() const override { return priority::writer; }

 private:
  std::string key_;
  std::function<double(Trainer&)> value_;
};

/// Reports what `value` returns, as `key`.
inline ObserveValue observe_value(std::string key, std::function<double(Trainer&)> value) {
  return {std::move(key), std::move(value)};
}
/// The rate of the last step: the hyperparameter "lr", or else "alpha".
ObserveValue observe_lr(const std::string& optimizer = "main", std::string key = "lr");

/// For ParameterStatistics.
struct ParameterStatisticsOptions {
  /// Goes before the keys, with a slash.
  std::string prefix = {};
  /// Whether it reports on the values.
  bool report_params = true;
  /// Whether it reports on the gradients.
  bool report_grads = true;
  /// Take the place of "mean", "std", "min", "max", "zeros" and "percentile/0" to "percentile/6".
  std::map<std::string, std::function<double(const Array&)>> statistics = {};
};

/// Reports such keys as "l1/W/data/mean" and "l1/W/grad/std", by default after each epoch. The percentiles are those of
/// a normal distribution's mean and its three standard deviations to either side.
class ParameterStatistics : public Extension {
 public:
  explicit ParameterStatistics(Link& link, ParameterStatisticsOptions options = {})
      : link_(link), options_(std::move(options)) {}

  void operator()(Trainer& trainer) override;
  Trigger default_trigger() const override { return epochs(1); }
  int default_priority() const override { return priority::writer; }

 private:
  void report_on(const Array& array, const std::string& key) const;

  LinkRef link_;
  ParameterStatisticsOptions options_;
};

/// Throws a ValueError that names a parameter with NaN or infinity in it. It runs before snapshots, so that none holds
/// one.
class FailOnNonNumber : public Extension {
 public:
  void operator()(Trainer& trainer) override;
  int default_priority() const override { return priority::writer + 1; }
};

}  // namespace catena::extensions
