#pragma once

#include <catena/links/link.hpp>
#include <catena/training/extension.hpp>
#include <functional>
#include <map>
#include <string>

namespace catena::extensions {

/// An extension that reports one computed value, by default after each epoch. `observe_value` and `observe_lr` make
/// one.
class ObserveValue : public Extension {
 public:
  ObserveValue(std::string key, std::function<double(Trainer&)> value);

  void operator()(Trainer& trainer) override;
  Trigger default_trigger() const override { return epochs(1); }
  int default_priority() const override { return priority::writer; }

 private:
  std::string key_;
  std::function<double(Trainer&)> value_;
};

/// Returns an extension that reports the result of `value` under `key`, by default after each epoch.
inline ObserveValue observe_value(std::string key, std::function<double(Trainer&)> value) {
  return {std::move(key), std::move(value)};
}
/// Returns an extension that reports the named optimizer's learning rate under `key`, by default after each epoch. It
/// reads the hyperparameter "lr", or "alpha" if there is no "lr", before the shifts change it for the next step.
ObserveValue observe_lr(const std::string& optimizer = "main", std::string key = "lr");

/// Options for ParameterStatistics.
struct ParameterStatisticsOptions {
  /// A prefix for the reported keys. A slash is put between it and the parameter's path.
  std::string prefix = {};
  /// Whether statistics of the parameters' values are reported.
  bool report_params = true;
  /// Whether statistics of the gradients are reported.
  bool report_grads = true;
  /// The statistics to compute, by name. If any are given, they replace the defaults: "mean", "std", "min", "max",
  /// "zeros" and "percentile/0" to "percentile/6".
  std::map<std::string, std::function<double(const Array&)>> statistics = {};
};

/// Reports statistics of each parameter and its gradient under keys such as "l1/W/data/mean" and "l1/W/grad/std", by
/// default after each epoch. The seven percentiles are 0.13, 2.28, 15.87, 50, 84.13, 97.72 and 99.87, which for a
/// normal distribution lie one standard deviation apart.
class ParameterStatistics : public Extension {
 public:
  explicit ParameterStatistics(Link& link, ParameterStatisticsOptions options = {});

  void operator()(Trainer& trainer) override;
  Trigger default_trigger() const override { return epochs(1); }
  int default_priority() const override { return priority::writer; }

 private:
  void report_on(const Array& array, const std::string& key) const;

  LinkRef link_;
  ParameterStatisticsOptions options_;
};

/// Ends the training with a ValueError if a parameter holds NaN or infinity, and names that parameter. It runs before
/// snapshots are taken, so that they do not store such values.
class FailOnNonNumber : public Extension {
 public:
  void operator()(Trainer& trainer) override;
  int default_priority() const override { return priority::writer + 1; }
};

}  // namespace catena::extensions
