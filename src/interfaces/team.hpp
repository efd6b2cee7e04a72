#pragma once

#include <catena/core/array.hpp>
#include <catena/core/reporter.hpp>
#include <functional>
#include <map>
#include <string>
#include <utility>

#include "base/immovable.hpp"

namespace catena {

class Serializer;
class Summary;

namespace detail {

/// An optimizer serializes this key while it holds only its own shard of the state. Such an object cannot be saved.
inline constexpr std::string_view partial_state_key = "_only_this_ranks_shard";

/// The per-channel statistics of a batch that is spread over a team.
struct PooledBatch {
  Array mean;
  Array variance;
  Array unbiased_variance;
  /// False if the whole batch has fewer than two samples. `unbiased_variance` is then meaningless.
  Array has_variance;
  /// For backward: turns two sums over this process's samples into means over the whole batch.
  std::function<std::pair<Array, Array>(const Array&, const Array&)> average;
};

/// The processes that train one model together. This is all that the library knows of distributed training, so it does
/// not link MPI; `distributed/job_team.cpp` has the implementation.
///
/// An optimizer, an iterator or a batch normalization points to the team once the user has made it distributed, and a
/// null pointer means that it works alone. A team lives as long as the process.
class Team : detail::Immovable {
 public:
  /// Whether the training was stopped by `Trainer::stop`, and whether its stop trigger has fired.
  struct Progress {
    bool is_stopped;
    bool is_finished;
  };

  virtual ~Team() = default;

  /// This process's number. Process 0 leads: it alone reads and writes files.
  virtual int rank() const noexcept = 0;
  /// The positions [first, second) of the examples that this process takes from a batch of `size`.
  virtual std::pair<std::int64_t, std::int64_t> own_part(std::int64_t size) const noexcept = 0;
  /// Notes how many examples this process's next loss is the mean of, which is its weight in the step.
  virtual void set_example_count(double count) noexcept = 0;

  // The remaining calls are collective: every process must make the same ones in the same order.

  /// Combines the mean and the variance of each process's `samples` into those of the whole batch.
  virtual PooledBatch pool_batch(const Array& mean, const Array& variance, std::int64_t samples) = 0;
  /// Returns the weighted means of what all processes have added to their summaries.
  virtual std::map<std::string, double, std::less<>> pool_means(Summary& own) = 0;

  /// Returns in the leader each array with the rows of all processes, which `own_part` divides again. An array that
  /// cannot be joined in that way is left out, with a warning.
  virtual std::map<std::string, Array> pool_rows(const std::map<std::string, Array>& own) = 0;

  /// Returns each flag as true if it is true in any process, and gives this thread the leader's default generator.
  virtual Progress begin_iteration(Progress own) = 0;
  /// Replaces the values that a step reported with their means over the team, so that triggers fire alike everywhere.
  /// Returns the leader's `seconds`, and throws if `epoch_detail` differs between processes.
  virtual double end_step(Observation& observation, double epoch_detail, double seconds) = 0;
  /// Waits for the others. A process that exits early could end the job before the leader has written its files.
  virtual void end_training() = 0;
  /// Runs `load` in the leader alone, so that the machines need no common folder. If that returns a path, the other
  /// processes receive the state that `serialize` lists. All return the path, which is empty if nothing was loaded.
  virtual std::string load_once(const std::function<std::string()>& load,
                                const std::function<void(Serializer&)>& serialize) = 0;
};

}  // namespace detail
}  // namespace catena
