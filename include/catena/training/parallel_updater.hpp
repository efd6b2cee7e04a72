#pragma once

#include <catena/training/updater.hpp>
#include <memory>
#include <vector>

// catena.hpp does not include this header.
namespace catena {

/// Options for ParallelUpdater.
struct ParallelUpdaterOptions {
  /// The function that makes a batch of one device's examples. The default is `concat_examples`.
  Converter converter = {};
  /// If this is set, the loss is computed under an Autocast of that dtype.
  std::optional<Dtype> autocast = {};
};

/// Data-parallel training on several devices of one process. Each batch is divided among the model, which stays on its
/// own device, and a replica on each of `other_devices`. Their gradients are averaged, weighted by their numbers of
/// examples, so a step equals that of a StandardUpdater on the whole batch. The snapshots are also the same.
///
/// Before each step, the replicas get the model's parameters and persistent arrays. Batch normalization therefore sees
/// one part of the batch, and its running statistics follow the first part. A model that carries recurrent state from
/// step to step is a ValueError.
class ParallelUpdater : public StandardUpdater {
 public:
  /// `model` maps a batch to a scalar loss, and must be the optimizer's link.
  template <std::derived_from<Iterator> Batches, std::derived_from<Link> Model>
  ParallelUpdater(Batches batches, const Optimizer& optimizer, Model& model, std::vector<Device> other_devices,
                  const ParallelUpdaterOptions& options = {})
      : StandardUpdater(std::move(batches), optimizer, model),
        loss_(model),
        replicate_([](const Link& original) {
          const auto copy = std::make_shared<Model>(clone(static_cast<const Model&>(original)));
          return Replica{copy, BatchFunction(*copy)};
        }),
        devices_(std::move(other_devices)),
        options_{options.converter},
        autocast_(options.autocast) {
    check_model(model);
  }

 protected:
  void update_core() override;

 private:
  struct Replica {
    std::shared_ptr<Link> model;
    BatchFunction loss;
  };

  void check_model(const Link& model);
  void refresh_replicas(Link& model);

  BatchFunction loss_;
  Replica (*replicate_)(const Link& original);
  std::vector<Device> devices_;
  BatchOptions options_;
  std::optional<Dtype> autocast_;
  std::vector<Replica> replicas_;
};

}  // namespace catena
