#pragma once

#include <catena/data/iterator.hpp>
#include <catena/distributed/communicator.hpp>
#include <catena/links/link.hpp>
#include <catena/optimizers/optimizer.hpp>
#include <concepts>
#include <cstdint>

namespace catena::detail {
void start_sharding(DatasetIterator& iterator, const distributed::Communicator& communicator);
}

namespace catena::distributed {

/// Options for MultiNodeOptimizer.
struct MultiNodeOptimizerOptions {
  /// The approximate size of the buckets in which gradients are all-reduced. A larger parameter gets a bucket of its
  /// own.
  std::int64_t bucket_bytes = std::int64_t{4} << 20;
  /// Whether the optimizer's state, such as Adam's moments, is divided among the ranks (ZeRO stage 1). One rank then
  /// keeps a parameter's state and takes its step, and sends the new values to the others. The results stay the same.
  bool shard_state = false;
};

/// Data-parallel training: makes any optimizer step on the mean of all ranks' gradients, weighted by their numbers of
/// examples. All ranks start from rank 0's weights, persistent arrays and default generator, and hold the same ones
/// after each step. Noise, such as dropout's, differs by rank from now on.
///
/// A Trainer with such an optimizer merges the ranks' reports, and writes its output on rank 0 alone.
///
///     distributed::Communicator communicator;
///     model.to(communicator.local_device());
///     distributed::MultiNodeOptimizer optimizer(optimizers::Adam(model), communicator);
///     StandardUpdater updater(distributed::shard(SerialIterator(train, 256), communicator), optimizer, model);
class MultiNodeOptimizer : public Optimizer {
 public:
  /// An optimizer is a handle, so `optimizer` itself and all its copies are distributed from now on.
  MultiNodeOptimizer(const Optimizer& optimizer, const Communicator& communicator,
                     const MultiNodeOptimizerOptions& options = {});

  /// A collective call that gives rank 0 the whole of a sharded state, until the next step, so that it can `save` the
  /// optimizer. A trainer calls it before each snapshot. Without `shard_state` it does nothing.
  void gather_state();
};

/// Returns a SerialIterator or MultithreadIterator that divides each batch among the ranks, and fetches only this
/// rank's part. Every rank must pass the whole dataset and the global batch size, which must be at least the number of
/// ranks. All follow rank 0's order. The last batch of an iterator that does not repeat may leave a rank without
/// examples. An Evaluator merges the results of all parts.
template <std::derived_from<DatasetIterator> Batches>
Batches shard(Batches batches, const Communicator& communicator) {
  detail::start_sharding(batches, communicator);
  return batches;
}

/// Synchronized batch normalization (SyncBN): the BatchNormalization links that `model` has now will compute their
/// training statistics over the examples of all ranks. Every rank must then run each of them in each step. They have no
/// second derivative.
void synchronize_batch_normalization(Link& model, const Communicator& communicator);

}  // namespace catena::distributed
