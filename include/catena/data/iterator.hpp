#pragma once

#include <catena/core/random.hpp>
#include <catena/data/dataset.hpp>
#include <catena/data/order_samplers.hpp>
#include <vector>

namespace catena {

/// Hands out a dataset in batches.
class Iterator {
 public:
  virtual ~Iterator() = default;

  /// The next examples; none once an iterator that does not repeat is through.
  virtual std::vector<Example> next() = 0;
  /// Goes back to the start of the first pass.
  virtual void reset() = 0;
  /// Whether it goes on for ever.
  virtual bool repeats() const = 0;

  /// The number of completed passes.
  virtual std::int64_t epoch() const = 0;
  /// The same with the fraction of the present pass.
  virtual double epoch_detail() const = 0;
  /// Its value before the last batch, or -1 at first.
  virtual double previous_epoch_detail() const = 0;
  /// Whether the last batch completed a pass.
  virtual bool is_new_epoch() const = 0;

  /// Saves or loads its state.
  virtual void serialize(Serializer& serializer) = 0;

 protected:
  Iterator() = default;
  Iterator(const Iterator&) = default;
  Iterator& operator=(const Iterator&) = default;
};

/// For SerialIterator.
struct IteratorOptions {
  /// Whether it goes on for ever. Then every batch is full, and may reach into the next pass.
  bool repeat = true;
  /// Whether each pass has a new random order.
  bool shuffle = true;
  /// Decides the order in the place of `shuffle`.
  OrderSampler order_sampler = {};
};

namespace detail {

class Team;
struct BatchPlan;
struct Sharding;

struct IteratorState {
  Generator generator{0};
  Array order = {};  // undefined for the dataset's own
  std::int64_t position = 0;
  std::int64_t epoch = 0;
  double previous_epoch_detail = -1;
  bool is_new_epoch = false;
};

}  // namespace detail

/// What SerialIterator and MultithreadIterator share. It has a generator of its own, seeded from the default one. That
/// gives the order, and for each example a default generator for the dataset to draw from. If the dataset throws, the
/// iterator stays where it was.
class DatasetIterator : public Iterator {
 public:
  void reset() final;
  bool repeats() const final { return options_.repeat; }
  /// What it hands out.
  const Dataset& dataset() const noexcept { return dataset_; }
  /// Of a full batch, over all ranks.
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

  DatasetIterator(Dataset dataset, std::int64_t batch_size, IteratorOptions options);

  const detail::IteratorState& state() const noexcept { return state_; }
  detail::BatchPlan plan_batch(const detail::IteratorState& before) const;
  void advance_to(detail::IteratorState after) noexcept { state_ = std::move(after); }

  /// Before a reset or a load.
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

/// Fetches the examples on the calling thread.
class SerialIterator : public DatasetIterator {
 public:
  SerialIterator(Dataset dataset, std::int64_t batch_size, IteratorOptions options = {})
      : DatasetIterator(std::move(dataset), batch_size, std::move(options)) {}

  std::vector<Example> next() override;
};

}  // namespace catena
