#pragma once

#include <catena/functions/arithmetic.hpp>
#include <catena/training/summary.hpp>
#include <set>

#include "training/loop/feed.hpp"

namespace catena::detail {

/// A training step whose examples are fed in several parts. It weights the parts' losses and reports by their sizes.
class PartedStep {
 public:
  explicit PartedStep(double example_count) : example_count_(example_count) {}

  /// Feeds a part, and returns its share of the step's loss.
  Variable share_of(const std::vector<Example>& examples, Link& model, const BatchFunction& loss,
                    const BatchOptions& options) {
    Observation observation;
    const ReportScope scope(outer_ != nullptr ? outer_->reporter() : own_reporter_, observation);
    const auto count = static_cast<double>(examples.size());
    Variable share = feed(examples, model, loss, options) * (count / example_count_);
    reports_.add(observation, count);
    for (const auto& [key, observed] : observation) {
      if (observed.weight.defined()) weighted_keys_.insert(key);
    }
    return share;
  }

  /// Reports the means of what the parts have reported.
  void report_means() {
    if (outer_ == nullptr) return;
    for (const auto& [key, mean] : reports_.compute_mean())
      report(key, mean, nullptr,
             weighted_keys_.contains(key) ? full({}, reports_.weight(key), Dtype::float64) : Array());
  }

 private:
  double example_count_;
  const ReportScope* outer_ = ReportScope::current();
  Reporter own_reporter_;
  Summary reports_;
  std::set<std::string> weighted_keys_;
};

}  // namespace catena::detail
