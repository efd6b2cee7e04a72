#pragma once

#include <catena/core/random.hpp>
#include <catena/data/dataset.hpp>
#include <vector>

namespace catena {

/// Hands out a dataset in batches.
class Iterator {
 public:
  virtual ~Iterator() = default;

  /// The next examples; none once an iterator that does not repeat is through.
  virtual std::vector<Example> next() = 0;
  virtual void reset() = 0;
  virtual bool repeats() const = 0;

  /// The number of completed passes.
  virtual std::int64_t epoch() const = 0;
  /// The same with the fraction of the present pass.
  virtual double epoch_detail() const = 0;
  /// Its value before the last batch, or -1 at first.
  virtual double previous_epoch_detail() const = 0;
  /// Whether the last batch completed a pass.
  virtual bool is_new_epoch() const = 0;

  virtual void serialize(Serializer& serializer) = 0;

 protected:
  Iterator() = default;
  Iterator(const Iterator&) = default;
  Iterator& operator=(const Iterator&) = default;
};

struct IteratorOptions {
  /// Whether it goes on for ever. Then every batch is full, and may reach into the next pass.
  bool repeat = true;
  bool shuffle = true;
};

/// Fetches the examples on the calling thread. It shuffles with a generator of its own, seeded from the default one.
class SerialIterator : public Iterator {
 public:
  SerialIterator(Dataset dataset, std::int64_t batch_size, const IteratorOptions& options = {});

  std::vector<Example> next() override;
  void reset() override;
  bool repeats() const override { return options_.repeat; }
  std::int64_t batch_size() const noexcept { return batch_size_; }

  std::int64_t epoch() const override { return state_.epoch; }
  double epoch_detail() const override;
  double previous_epoch_detail() const override { return state_.previous_epoch_detail; }
  bool is_new_epoch() const override { return state_.is_new_epoch; }

  void serialize(Serializer& serializer) override;

 private:
  struct State {
    Generator generator{0};
    Array order = {};  // undefined without shuffling
    std::int64_t position = 0;
    std::int64_t epoch = 0;
    double previous_epoch_detail = -1;
    bool is_new_epoch = false;
  };

  void reshuffle(State& state) const;

  Dataset dataset_;
  std::int64_t batch_size_;
  IteratorOptions options_;
  State state_;
};

}  // namespace catena
