#pragma once

#include <catena/core/random.hpp>
#include <catena/data/dataset.hpp>
#include <catena/data/order_samplers.hpp>
#include <vector>

namespace catena {

/// The interface of data loaders, which go through a dataset in batches. One pass over the dataset is an epoch.
class Iterator {
 public:
  virtual ~Iterator() = default;

  /// Returns the examples of the next batch, which `concat_examples` can stack. The list is empty once an iterator that
  /// does not repeat has finished.
  virtual std::vector<Example> next() = 0;
  /// Goes back to the start of the first epoch.
  virtual void reset() = 0;
  /// Whether the iterator starts a new epoch after each one, without end.
  virtual bool repeats() const = 0;

  /// The number of completed epochs.
  virtual std::int64_t epoch() const = 0;
  /// The number of epochs so far, including the fraction of the current one.
  virtual double epoch_detail() const = 0;
  /// The value that `epoch_detail` had before the last batch, or -1 before the first batch.
  virtual double previous_epoch_detail() const = 0;
  /// Whether the last batch completed an epoch.
  virtual bool is_new_epoch() const = 0;

  /// Saves or loads its state.
  virtual void serialize(Serializer& serializer) = 0;

 protected:
  Iterator() = default;
  Iterator(const Iterator&) = default;
  Iterator& operator=(const Iterator&) = default;
};

/// Options for SerialIterator.
struct IteratorOptions {
  /// Whether the iterator repeats without end. If so, every batch is full, and one may span two epochs. If not, it
  /// stops after one epoch, whose last batch may be smaller.
  bool repeat = true;
  /// Whether each epoch visits the examples in a new random order.
  bool shuffle = true;
  /// A function that chooses the examples of each epoch and their order. If it is given, `shuffle` is ignored.
  OrderSampler order_sampler = {};
};

namespace detail {

class Team;
struct BatchPlan;
struct Sharding;

/// Returns the team among which the iterator divides its batches, or null if it is not sharded.
Team* team_of(const Iterator& iterator) noexcept;

struct IteratorState {
  Generator generator{0};
  Array order = {};  // undefined if the examples come in the dataset's order
  std::int64_t position = 0;
  std::int64_t epoch = 0;
  double previous_epoch_detail = -1;
  bool is_new_epoch = false;
};

}  // namespace detail

/// The base of SerialIterator and MultithreadIterator. It has its own random generator, seeded from the default one.
/// That generator shuffles, and also seeds the default generator while each example is fetched, so random augmentation
/// is reproducible on any number of threads. If the dataset throws, the iterator does not advance.
class DatasetIterator : public Iterator {
 public:
  void reset() final;
  bool repeats() const final { return options_.repeat; }
  /// The dataset that the examples come from.
  const Dataset& dataset() const noexcept { return dataset_; }
  /// The number of examples in a full batch. For a sharded iterator, it is the total over all ranks.
  std::int64_t batch_size() const noexcept { return batch_size_; }

  std::int64_t epoch() const final { return state_.epoch; }
  double epoch_detail() const final { return epoch_detail_of(state_); }
  double previous_epoch_detail() const final { return state_.previous_epoch_detail; }
  bool is_new_epoch() const final { return state_.is_new_epoch; }

  void serialize(Serializer& serializer) final;

 private:
  friend class SerialIterator;
  friend class MultithreadIterator;
  friend struct detail::Sharding;
  friend detail::Team* detail::team_of(const Iterator& iterator) noexcept;

  DatasetIterator(Dataset dataset, std::int64_t batch_size, IteratorOptions options);

  const detail::IteratorState& state() const noexcept { return state_; }
  detail::BatchPlan plan_batch(const detail::IteratorState& before) const;
  void advance_to(detail::IteratorState after) noexcept { state_ = std::move(after); }

  /// Runs before a reset or a load changes the position.
  virtual void on_jump() {}
  void begin_pass(detail::IteratorState& state) const;
  std::int64_t pass_length(const detail::IteratorState& state) const;
  double epoch_detail_of(const detail::IteratorState& state) const;

  Dataset dataset_;
  std::int64_t batch_size_;
  IteratorOptions options_;
  detail::IteratorState state_;
  detail::Team* team_ = nullptr;  // if its batches are divided among ranks
};

/// An iterator that fetches each batch on the calling thread.
///
///     SerialIterator batches(dataset, 64, {.repeat = false});
///     for (auto examples = batches.next(); !examples.empty(); examples = batches.next()) {
///       const Batch batch = concat_examples(examples);  // batch[0] is (examples.size(), ...)
///     }
class SerialIterator : public DatasetIterator {
 public:
  SerialIterator(Dataset dataset, std::int64_t batch_size, IteratorOptions options = {});

  std::vector<Example> next() override;
};

}  // namespace catena
