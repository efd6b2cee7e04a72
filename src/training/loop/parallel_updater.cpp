#include <catena/core/autocast.hpp>
#include <catena/training/parallel_updater.hpp>

#include "base/fail.hpp"
#include "links/model/carried_state.hpp"
#include "optimizers/gradient_exchange.hpp"
#include "training/loop/parted_step.hpp"

namespace catena {

using namespace detail;

namespace {

bool have_same_layout(const Link& model, const Link& replica) {
  return std::ranges::equal(model.namedparams(), replica.namedparams(), [](const auto& a, const auto& b) {
    return a.first == b.first && a.second.dtype() == b.second.dtype() && a.second.is_frozen() == b.second.is_frozen() &&
           a.second.is_initialized() == b.second.is_initialized() &&
           (!a.second.is_initialized() || a.second.shape() == b.second.shape());
  });
}

}  // namespace

void ParallelUpdater::check_model(const Link& model) {
  if (&model != &optimizer("main").target()) fail<ValueError>("ParallelUpdater: the model is not the optimizer's link");
}

void ParallelUpdater::refresh_replicas(Link& model) {
  if (!replicas_.empty() && !have_same_layout(model, *replicas_[0].model)) replicas_.clear();
  for (const Replica& replica : replicas_) replica.model->copyparams(model);
  while (replicas_.size() < devices_.size()) {
    Replica replica = replicate_(model);
    replica.model->to(devices_[replicas_.size()]);
    replicas_.push_back(std::move(replica));
  }
  for (const Replica& replica : replicas_) replica.model->cleargrads();
}

void ParallelUpdater::update_core() {
  const Autocast precision(autocast_.value_or(autocast_dtype()));
  Optimizer& stepper = optimizer("main");
  Link& model = stepper.target();
  if (carries_state(model))
    fail<ValueError>("ParallelUpdater: the model carries recurrent state, which its replicas would not share");
  Iterator& batches = iterator("main");
  const std::int64_t epoch = batches.epoch();
  const std::vector<Example> examples = batches.next();
  if (examples.empty() && batches.epoch() == epoch)
    fail<ValueError>("ParallelUpdater: the iterator has ended; let it repeat, or stop earlier");
  if (Team* team = Optimizers::team(stepper)) team->set_example_count(static_cast<double>(examples.size()));

  const std::int64_t parts = std::min(std::ssize(devices_) + 1, std::ssize(examples));
  PartedStep step(static_cast<double>(examples.size()));
  model.cleargrads();
  for (std::int64_t part = 0; part < parts; ++part) {
    const std::vector<Example> own(examples.begin() + std::ssize(examples) * part / parts,
                                   examples.begin() + std::ssize(examples) * (part + 1) / parts);
    // The model runs first, so that its lazy parameters exist before they are copied.
    if (part == 1) refresh_replicas(model);
    const Replica* replica = part > 0 ? &replicas_[static_cast<std::size_t>(part - 1)] : nullptr;
    step.share_of(own, replica != nullptr ? *replica->model : model, replica != nullptr ? replica->loss : loss_,
                  options_)
        .backward({.loss_scale = stepper.loss_scale()});
  }
  for (std::int64_t part = 1; part < parts; ++part)
    model.addgrads(*replicas_[static_cast<std::size_t>(part - 1)].model);
  step.report_means();
  stepper.update();
  for (std::int64_t passed = epoch; passed < batches.epoch(); ++passed) stepper.new_epoch();
}

}  // namespace catena
