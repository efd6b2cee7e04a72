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

  /// Takes a step, and counts it.
  void update();
  /// The number of steps so far.
  std::int64_t iteration() const noexcept { return iteration_; }
  /// The passes so far, with the fraction of the present one. By default, those of the iterator named "main".
  virtual double epoch_detail() { return iterator("main").epoch_detail(); }
  /// Its value before the last step.
  double previous_epoch_detail() { return previous_epoch_detail_ >= 0 ? previous_epoch_detail_ : epoch_detail(); }

  /// The iterator of that name. Throws if there is none.
  virtual Iterator& iterator(std::string_view name) = 0;
  /// The same for an optimizer.
  virtual Optimizer& optimizer(std::string_view name) = 0;
  /// All that `optimizer` knows.
  virtual std::vector<std::string> optimizer_names() const { return {"main"}; }

  /// Saves or loads its state.
  virtual void serialize(Serializer& serializer) { serializer("iteration", iteration_); }

 protected:
  Updater() = default;
  Updater(const Updater&) = default;
  Updater& operator=(const Updater&) = default;

  /// The step itself.
  virtual void update_core() = 0;

 private:
  std::int64_t iteration_ = 0;
  double previous_epoch_detail_ = -1;
};

/// For StandardUpdater.
struct StandardUpdaterOptions {
  ///@{
  /// These two are as in BatchOptions.
  Converter converter = {};
  std::optional<Device> device = {};
  ///@}
  /// The batches for each step. Their gradients and reports are averaged by their numbers of examples, and only one
  /// graph is alive at a time.
  int accumulate = 1;
};

/// Takes a batch, computes the loss and lets the optimizer step. The optimizer's link reports as "main", and
/// "main/loss" is the loss unless the link reports its own.
class StandardUpdater : public Updater {
 public:
  /// `loss` is usually the model itself.
  template <std::derived_from<Iterator> Batches>
  StandardUpdater(Batches batches, const Optimizer& optimizer, BatchFunction loss,
                  const StandardUpdaterOptions& options = {})
      : StandardUpdater(std::make_unique<Batches>(std::move(batches)), optimizer, std::move(loss), options) {}
  StandardUpdater(std::unique_ptr<Iterator> batches, const Optimizer& optimizer, BatchFunction loss,
                  const StandardUpdaterOptions& options = {});

  Iterator& iterator(std::string_view name) override;
  Optimizer& optimizer(std::string_view name) override;
  /// The iterator, the optimizer and the model too.
  void serialize(Serializer& serializer) override;

 protected:
  void update_core() override;

 private:
  void accumulate_gradients(const std::vector<std::vector<Example>>& batches);

  std::unique_ptr<Iterator> iterator_;
  Optimizer optimizer_;
  BatchFunction loss_;
  BatchOptions options_;
  int accumulate_;
};

}  // namespace catena
