// What the rest of the library asks of a distributed job, built on the job's collective calls.
#include <algorithm>
#include <catena/core/arithmetic.hpp>
#include <catena/core/creation.hpp>
#include <catena/core/random.hpp>
#include <catena/core/warning.hpp>
#include <catena/training/summary.hpp>
#include <cmath>
#include <set>
#include <tuple>

#include "array/layout.hpp"
#include "base/fail.hpp"
#include "distributed/state.hpp"
#include "kernels/elementwise.hpp"
#include "kernels/reduction.hpp"

namespace catena::distributed {

using namespace detail;

namespace {

// For each reported key: its mean, the weight of that mean, and whether the reporting code gave the weight.
using Reports = std::map<std::string, std::tuple<double, double, bool>>;

Reports merged(const std::vector<Reports>& of_each_rank) {
  Reports all;
  for (const Reports& reports : of_each_rank) {
    for (const auto& [key, reported] : reports) {
      const auto& [value, weight, is_weighted] = reported;
      auto& [values, weights, is_any_weighted] = all[key];
      if (weight != 0) values += weight * value;
      weights += weight;
      is_any_weighted = is_any_weighted || is_weighted;
    }
  }
  for (auto& [key, sums] : all) {
    auto& [values, weights, is_weighted] = sums;
    values = weights != 0 ? values / weights : 0;
  }
  return all;
}

Array stacked(std::initializer_list<Array> rows) {
  const Array& first = *rows.begin();
  Array all = empty(join(rows.size(), first.shape()), first.dtype(), first.device());
  for (int i = 0; const Array& row : rows) all[i++] = row;
  return all;
}

class JobTeam final : public Team {
 public:
  explicit JobTeam(Job& job) : job_(job) {}

 private:
  int rank() const noexcept override { return job_.rank(); }
  std::pair<std::int64_t, std::int64_t> own_part(std::int64_t size) const noexcept override {
    return {size * rank() / job_.size(), size * (rank() + 1) / job_.size()};
  }
  void set_example_count(double count) noexcept override { job_.example_count = count; }

  PooledBatch pool_batch(const Array& own_mean, const Array& own_variance, std::int64_t own_samples) override {
    const Array all = job_.stack(stacked({own_mean, own_variance, full_like(own_mean, own_samples)}));
    const auto part = [&](int row) { return all[{Slice{}, row}]; };
    const auto over_ranks = [](const Array& values) { return reduce(Reduction::sum, values, 0, false); };
    const Array samples = over_ranks(part(2));
    const Array divisor = map(Formula::clip, {samples, 1.0, HUGE_VAL});  // every rank's batch may be empty
    const Array mean = over_ranks(part(0) * part(2)) / divisor;
    const Array squares = over_ranks((part(1) + (part(0) - mean) * (part(0) - mean)) * part(2));
    // Each rank differentiates its own loss, whose weight in the total loss is the rank's number of examples.
    const auto average = [&job = job_, samples, weight = job_.example_count](const Array& a, const Array& b) {
      const Array means = job.allreduce(stacked({a, b}) * weight, Combine::sum) / (samples * std::max(weight, 1.0));
      return std::pair<Array, Array>(means[0], means[1]);
    };
    return {mean, squares / divisor, squares / (samples - 1), map(Formula::less, {1.0, samples}, Dtype::bool_),
            average};
  }

  Metrics pool_means(Summary& own) override {
    Reports reports;
    for (const auto& [key, mean] : own.compute_mean()) reports[key] = {mean, own.weight(key), true};
    Metrics means;
    for (const auto& [key, all] : merged(job_.gather_values("an evaluation", reports))) means[key] = std::get<0>(all);
    return means;
  }

  std::map<std::string, Array> pool_rows(const std::map<std::string, Array>& own) override {
    std::vector<std::string> own_keys;
    own_keys.reserve(own.size());
    for (const auto& [key, rows] : own) own_keys.push_back(key);
    std::set<std::string> keys;
    for (const auto& theirs : job_.gather_values("a snapshot", own_keys)) keys.insert(theirs.begin(), theirs.end());
    std::map<std::string, Array> pooled;
    for (const std::string& key : keys) {
      const Array whole = joined_rows(gather_arrays(job_, "a snapshot", own.contains(key) ? own.at(key) : Array()));
      if (rank() != 0) continue;
      if (whole.defined()) {
        pooled[key] = whole;
      } else {
        warn(format("snapshot: '{}' is left out, because its rows on the ranks are not the parts of one batch", key));
      }
    }
    return pooled;
  }

  // Returns an undefined array unless the parts are what `own_part` makes of a whole.
  Array joined_rows(const std::vector<Array>& parts) const {
    std::int64_t rows = 0;
    for (const Array& part : parts) rows += part.defined() && part.ndim() > 0 ? part.shape()[0] : 0;
    Array whole;
    for (std::int64_t owner = 0; const Array& part : parts) {
      const Slice range{rows * owner / job_.size(), rows * (owner + 1) / job_.size()};
      ++owner;
      if (!part.defined()) continue;
      if (part.ndim() == 0) return {};
      if (!whole.defined()) {
        Shape shape = part.shape();
        shape[0] = rows;
        whole = empty(shape, part.dtype());
      }
      if (whole.slice(0, range).shape() != part.shape()) return {};
      whole.slice(0, range).copy_from(part.to(Device()));
    }
    return whole;
  }

  Progress begin_iteration(Progress own) override {
    Generator& generator = random::default_generator();
    const auto all =
        job_.gather_values("the start of an iteration",
                           std::tuple(own.is_stopped, own.is_finished, generator.seed(), generator.position()));
    for (const auto& [is_stopped, is_finished, seed, position] : all)
      own = {own.is_stopped || is_stopped, own.is_finished || is_finished};
    generator = Generator(std::get<2>(all[0]));
    generator.skip(std::get<3>(all[0]));
    return own;
  }

  double end_step(Observation& observation, double epoch_detail, double seconds) override {
    Reports own;
    for (const auto& [key, observed] : observation) {
      const bool is_weighted = observed.weight.defined();
      own[key] = {observed.value.item<double>(), is_weighted ? observed.weight.item<double>() : job_.example_count,
                  is_weighted};
    }
    const auto all = job_.gather_values("the reports of a step", std::tuple(own, epoch_detail, seconds));
    std::vector<Reports> reports;
    for (const auto& [theirs, their_epoch, their_seconds] : all) {
      if (their_epoch != std::get<1>(all[0])) {
        fail<ValueError>(
            "Trainer: rank 0 is at epoch {} but rank {} at {}; give each rank the whole dataset, and pass the iterator "
            "through distributed::shard",
            std::get<1>(all[0]), reports.size(), their_epoch);
      }
      reports.push_back(theirs);
    }
    for (const auto& [key, reported] : merged(reports)) {
      const auto& [mean, weight, is_weighted] = reported;
      observation[key] = {full({}, mean, Dtype::float64), is_weighted ? full({}, weight, Dtype::float64) : Array()};
    }
    return std::get<2>(all[0]);
  }

  void end_training() override { job_.gather("the end of the training", {}); }

  std::string load_once(const std::function<std::string()>& load,
                        const std::function<void(Serializer&)>& serialize) override {
    std::string path = job_.gather("resume", rank() == 0 ? load() : "")[0];
    if (!path.empty()) copy_state(job_, serialize, 0);
    return path;
  }

  Job& job_;
};

}  // namespace

std::unique_ptr<Team> Job::make_team() { return std::make_unique<JobTeam>(*this); }

}  // namespace catena::distributed
