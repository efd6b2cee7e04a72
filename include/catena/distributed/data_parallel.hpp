#pragma once

#include <catena/data/iterator.hpp>
#include <catena/distributed/communicator.hpp>
#include <catena/links/link.hpp>
#include <catena/optimizers/optimizer.hpp>
#include <concepts>
#include <cstdint>

namespace catena::detail {
void start_sharding(DatasetIterator& iterator);
}

namespace catena::distributed {

/// For MultiNodeOptimizer.
struct MultiNodeOptimizerOptions {
  /// Gradients travel in messages of about this size. A larger parameter has one of its own.
  std::int64_t bucket_bytes = std::int64_t{4} << 20;
};

/// Makes any optimizer step on the gradients of all ranks, averaged by their numbers of examples. All ranks get rank
/// 0's weights, persistent arrays and default generator, and hold the same ones after each step. Noise, such as
/// dropout's, differs by rank from now on.
///
/// A Trainer with such an optimizer merges the ranks' reports, and writes its output on rank 0 alone.
class MultiNodeOptimizer : public Optimizer {
 public:
  /// As an optimizer is a handle, `optimizer` itself is distributed from now on.
  MultiNodeOptimizer(const Optimizer& optimizer, const Communicator& communicator,
                     const MultiNodeOptimizerOptions& options = {});
};

/// Divides each batch of a SerialIterator or MultithreadIterator among the ranks, and fetches only this rank's part.
/// Every rank passes the whole dataset and the whole batch size, and follows rank 0's order. The last batch of an
/// iterator that does not repeat may leave a rank without examples. An Evaluator merges the results of all parts.
template <std::derived_from<DatasetIterator> Batches>
Batches shard(Batches batches, const Communicator& /*communicator*/) {
  detail::start_sharding(batches);
  return batches;
}

/// Lets the batch normalizations that a model has now train on the statistics of all ranks' examples together. Every
/// rank must then run each of them in each step. They have no second derivative.
void synchronize_batch_normalization(Link& model, const Communicator& communicator);

}  // namespace catena::distributed
