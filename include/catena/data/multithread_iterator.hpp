#pragma once

#include <catena/data/iterator.hpp>
#include <memory>

namespace catena {

namespace detail {
class Prefetcher;
}

/// For MultithreadIterator.
struct MultithreadIteratorOptions {
  ///@{
  /// These three are as in IteratorOptions.
  bool repeat = true;
  bool shuffle = true;
  OrderSampler order_sampler = {};
  ///@}
  /// How many threads fetch.
  int n_threads = 2;
  /// How many batches it fetches ahead.
  int n_prefetch = 2;
};

/// Gives the same batches as SerialIterator, and saves the same state, but fetches ahead on threads of its own. The
/// dataset's function must be safe to call from several threads. What it throws comes out of the `next` for that batch.
class MultithreadIterator : public DatasetIterator {
 public:
  MultithreadIterator(Dataset dataset, std::int64_t batch_size, const MultithreadIteratorOptions& options = {});
  MultithreadIterator(const MultithreadIterator& other);
  MultithreadIterator(MultithreadIterator&& other) noexcept;
  MultithreadIterator& operator=(const MultithreadIterator&) = delete;
  ~MultithreadIterator() override;

  std::vector<Example> next() override;

 private:
  void on_jump() override;

  int n_threads_;
  int n_prefetch_;
  std::unique_ptr<detail::Prefetcher> prefetcher_;  // from the first batch on
};

}  // namespace catena
