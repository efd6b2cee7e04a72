#include <catena/distributed/data_parallel.hpp>
#include <catena/links/batch_normalization.hpp>

#include "base/fail.hpp"
#include "distributed/averaging.hpp"
#include "distributed/state.hpp"

// Attaches the team to iterators, optimizers and batch normalizations. With a single rank, they stay as they are.
namespace catena {

struct detail::Sharding {
  // From now on the iterator follows rank 0's order, and hands out this rank's part of each batch.
  static void start(DatasetIterator& iterator, distributed::Job& job) {
    const std::vector<std::string> settings = job.gather(
        "shard", format("{} examples in batches of {}{}{}", iterator.dataset_.size(), iterator.batch_size_,
                        iterator.repeats() ? ", repeated" : "", iterator.state_.order.defined() ? ", shuffled" : ""));
    for (std::size_t rank = 1; rank < settings.size(); ++rank) {
      if (settings[rank] != settings[0]) {
        fail<ValueError>("shard: rank 0 has {} but rank {} has {}; give each rank the whole dataset", settings[0], rank,
                         settings[rank]);
      }
    }
    if (iterator.batch_size_ < job.size())
      fail<ValueError>("shard: a batch of {} cannot be divided among {} ranks", iterator.batch_size_, job.size());
    distributed::copy_state(job, [&](Serializer& serializer) { iterator.serialize(serializer); }, 0);
    iterator.on_jump();
    iterator.team_ = &job.team();
  }
};

void detail::start_sharding(DatasetIterator& iterator, const distributed::Communicator& communicator) {
  distributed::Job& job = Communicators::job(communicator);
  if (job.size() > 1) Sharding::start(iterator, job);
}

struct detail::SharedStatistics {
  static void start(links::BatchNormalization& link, Team& team) noexcept { link.team_ = &team; }
};

namespace distributed {

MultiNodeOptimizer::MultiNodeOptimizer(const Optimizer& optimizer, const Communicator& communicator,
                                       const MultiNodeOptimizerOptions& options)
    : Optimizer(optimizer) {
  if (options.bucket_bytes < 1)
    detail::fail<ValueError>("MultiNodeOptimizer: bucket_bytes is {} but must be positive", options.bucket_bytes);
  if (communicator.size() > 1)
    detail::Optimizers::exchange(*this) =
        std::make_unique<Averaging>(detail::Communicators::job(communicator), target(), options);
}

void MultiNodeOptimizer::gather_state() { detail::Optimizers::gather_state(*this); }

void synchronize_batch_normalization(Link& model, const Communicator& communicator) {
  if (communicator.size() == 1) return;
  for (Link* link : model.links()) {
    if (auto* normalization = dynamic_cast<links::BatchNormalization*>(link))
      detail::SharedStatistics::start(*normalization, detail::Communicators::job(communicator).team());
  }
}

}  // namespace distributed
}  // namespace catena
