#pragma once

#include <catena/data/iterator.hpp>
#include <catena/optimizers/optimizer.hpp>
#include <catena/training/batch_function.hpp>
#include <memory>

namespace catena {

/// One step of training.
class Updater {
 public:
  virtual ~Updater() = default;

  void update() {
    update_core();
    ++iteration_;
  }
  /// The number of steps so far.
  std::int64_t iteration() const noexcept { return iteration_; }

  /// The iterator named "main" counts the epochs.
  virtual Iterator& iterator(std::string_view name) = 0;
  virtual Optimizer& optimizer(std::string_view name) = 0;

  virtual void serialize(Serializer& serializer) { serializer("iteration", iteration_); }

 protected:
  Updater() = default;
  Updater(const Updater&) = default;
  Updater& operator=(const Updater&) = default;

  virtual void update_core() = 0;

 private:
  std::int64_t iteration_ = 0;
};

/// Takes a batch, computes the loss and lets the optimizer step. The optimizer's link reports as "main", and
/// "main/loss" is the loss unless the link reports its own.
class StandardUpdater : public Updater {
 public:
  /// `loss` is usually the model itself.
  template <std::derived_from<Iterator> Batches>
  StandardUpdater(Batches batches, const Optimizer& optimizer, BatchFunction loss, BatchOptions options = {})
      : iterator_(std::make_unique<Batches>(std::move(batches))),
        optimizer_(optimizer),
        loss_(std::move(loss)),
        options_(std::move(options)) {}

  Iterator& iterator(std::string_view name) override;
  Optimizer& optimizer(std::string_view name) override;
  /// The iterator, the optimizer and the model too.
  void serialize(Serializer& serializer) override;

 protected:
  void update_core() override;

 private:
  std::unique_ptr<Iterator> iterator_;
  Optimizer optimizer_;
  BatchFunction loss_;
  BatchOptions options_;
};

}  // namespace catena
