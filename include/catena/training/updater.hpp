#pragma once

#include <catena/autograd/detail/step_runner.hpp>
#include <catena/data/iterator.hpp>
#include <catena/optimizers/optimizer.hpp>
#include <catena/training/batch_function.hpp>
#include <memory>

namespace catena {

/// The base of the objects that take a Trainer's steps. Most programs use StandardUpdater or FunctionUpdater.
class Updater {
 public:
  virtual ~Updater() = default;

  /// Takes a step, and counts it.
  void update();
  /// The number of steps so far.
  std::int64_t iteration() const noexcept { return iteration_; }
  /// The number of epochs so far, including the fraction of the current one. By default, the iterator "main" counts
  /// them.
  virtual double epoch_detail() { return iterator("main").epoch_detail(); }
  /// The value that `epoch_detail` had before the last step.
  double previous_epoch_detail() { return previous_epoch_detail_ >= 0 ? previous_epoch_detail_ : epoch_detail(); }

  /// Returns the iterator of that name. Throws if there is none.
  virtual Iterator& iterator(std::string_view name) = 0;
  /// Returns the optimizer of that name. Throws if there is none.
  virtual Optimizer& optimizer(std::string_view name) = 0;
  /// Returns the names that `optimizer` accepts.
  virtual std::vector<std::string> optimizer_names() const { return {"main"}; }

  /// Saves or loads its state.
  virtual void serialize(Serializer& serializer) { serializer("iteration", iteration_); }

 protected:
  Updater() = default;
  Updater(const Updater&) = default;
  Updater& operator=(const Updater&) = default;

  /// Implements one training step. `update` calls it.
  virtual void update_core() = 0;

 private:
  std::int64_t iteration_ = 0;
  double previous_epoch_detail_ = -1;
};

/// Options for StandardUpdater.
struct StandardUpdaterOptions {
  ///@{
  /// The function that makes a batch of examples, and the device that the batch goes to. BatchOptions gives the
  /// defaults.
  Converter converter = {};
  std::optional<Device> device = {};
  ///@}
  /// Gradient accumulation: the number of batches per optimizer step. Their gradients and reports are averaged,
  /// weighted by their numbers of examples. Only one batch's graph is in memory at a time.
  int accumulate = 1;
  /// If this is set, the loss is computed under an Autocast of that dtype.
  std::optional<Dtype> autocast = {};
  /// Set this to a `StaticGraph()`, from catena/capture/static_graph.hpp, to record the step and replay it.
  std::shared_ptr<detail::StepRunner> static_graph = {};
};

/// The usual training step: it takes a batch, computes the loss, runs backward and updates the parameters. The
/// optimizer's link reports under "main". The loss is reported as "main/loss", unless the link reports that key itself.
class StandardUpdater : public Updater {
 public:
  /// `loss` maps a batch to a scalar loss. It is usually the model itself, such as a Classifier.
  template <std::derived_from<Iterator> Batches>
  StandardUpdater(Batches batches, const Optimizer& optimizer, BatchFunction loss,
                  const StandardUpdaterOptions& options = {})
      : StandardUpdater(std::make_unique<Batches>(std::move(batches)), optimizer, std::move(loss), options) {}
  StandardUpdater(std::unique_ptr<Iterator> batches, const Optimizer& optimizer, BatchFunction loss,
                  const StandardUpdaterOptions& options = {});

  Iterator& iterator(std::string_view name) override;
  Optimizer& optimizer(std::string_view name) override;
  /// Saves or loads the iteration count, the iterator, the model and the optimizer.
  void serialize(Serializer& serializer) override;

 protected:
  void update_core() override;

 private:
  void update_statically(const std::vector<Example>& examples);
  void accumulate_gradients(const std::vector<std::vector<Example>>& batches);

  std::unique_ptr<Iterator> iterator_;
  Optimizer optimizer_;
  BatchFunction loss_;
  BatchOptions options_;
  int accumulate_;
  std::optional<Dtype> autocast_;
  std::shared_ptr<detail::StepRunner> static_graph_;
};

}  // namespace catena
