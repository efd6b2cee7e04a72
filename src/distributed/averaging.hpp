#pragma once

#include <catena/distributed/data_parallel.hpp>

#include "distributed/gradient_buckets.hpp"
#include "distributed/owners.hpp"
#include "kernels/random/noise_stream.hpp"
#include "optimizers/gradient_exchange.hpp"

namespace catena::distributed {

/// Averages the gradients of a distributed optimizer over the ranks. Each step has three parts:
///
/// 1. A meeting, in which each rank tells its number of examples and whether the structure of its model has changed. If
///    any has, nothing is sent during backward, and the models are compared and made equal afterwards.
/// 2. An all-reduce of each bucket. Every rank sends all buckets in the same order, whichever parameters it has used.
/// 3. An all-reduce of a summary: which parameters have a gradient on any rank, which persistent arrays were written,
///    and rank 0's default generator.
class Averaging final : public detail::GradientExchange {
 public:
  Averaging(Job& job, Link& model, const MultiNodeOptimizerOptions& options);

  detail::Team& team() const noexcept override { return job_.team(); }
  void backward(Link& model, const Variable& loss, const BackwardOptions& options) override;
  void finish(Link& model) override;

  bool shards_state() const noexcept override { return owners_ != nullptr; }
  bool owns(const Parameter& param) const override { return !owners_ || owners_->of(param) == job_.rank(); }
  void share_values(const std::vector<Parameter>& params) override { owners_->share_values(params); }
  void gather_rules(Optimizer& optimizer) override { owners_->gather_rules(optimizer); }

 private:
  struct Agreement {
    double weight;  // this rank's share of the examples
    bool has_changed;
  };

  Meeting& meeting(Link& model);
  Agreement agreement(Link& model);
  void complete_step(Link& model);
  void start_afresh(Link& model);
  std::vector<double> summarize(const std::vector<Array>& persistents);

  Job& job_;
  std::int64_t bucket_bytes_;
  int ordinal_;
  detail::NoiseStream noise_;
  std::unique_ptr<Owners> owners_;  // null unless the state is sharded
  std::vector<std::int64_t> structure_;
  std::unique_ptr<GradientBuckets> buckets_;
  std::vector<Stamp> persistents_;
  std::unique_ptr<Meeting> meeting_;  // of the step that is under way
};

}  // namespace catena::distributed
