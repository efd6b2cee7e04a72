#include <catena/core/autocast.hpp>
#include <catena/training/updater.hpp>

#include "base/fail.hpp"
#include "optimizers/gradient_exchange.hpp"
#include "training/loop/parted_step.hpp"

namespace catena {
namespace {

void check_main(std::string_view what, std::string_view name) {
  if (name != "main") detail::fail<IndexError>("StandardUpdater: there is no {} '{}', only 'main'", what, name);
}

double count_examples(const std::vector<std::vector<Example>>& batches) {
  double total = 0;
  for (const std::vector<Example>& examples : batches) total += static_cast<double>(examples.size());
  return total;
}

}  // namespace

void Updater::update() {
  previous_epoch_detail_ = epoch_detail();
  update_core();
  ++iteration_;
}

StandardUpdater::StandardUpdater(std::unique_ptr<Iterator> batches, const Optimizer& optimizer, BatchFunction loss,
                                 const StandardUpdaterOptions& options)
    : iterator_(std::move(batches)),
      optimizer_(optimizer),
      loss_(std::move(loss)),
      options_{options.converter, options.device},
      accumulate_(options.accumulate),
      autocast_(options.autocast),
      static_graph_(options.static_graph) {
  const Autocast checked(autocast_.value_or(Dtype::float32));
  if (!iterator_) detail::fail<ValueError>("StandardUpdater: the iterator is null");
  if (accumulate_ < 1) detail::fail<ValueError>("StandardUpdater: accumulate is {} but must be positive", accumulate_);
  if (static_graph_ && accumulate_ > 1)
    detail::fail<ValueError>("StandardUpdater: a static graph takes one batch for each step, but accumulate is {}",
                             accumulate_);
}

Iterator& StandardUpdater::iterator(std::string_view name) {
  check_main("iterator", name);
  return *iterator_;
}

Optimizer& StandardUpdater::optimizer(std::string_view name) {
  check_main("optimizer", name);
  return optimizer_;
}

void StandardUpdater::update_core() {
  const Autocast precision(autocast_.value_or(autocast_dtype()));
  const std::int64_t epoch = iterator_->epoch();
  std::vector<std::vector<Example>> batches;
  while (std::ssize(batches) < accumulate_) {
    std::vector<Example> examples = iterator_->next();
    if (examples.empty()) break;
    batches.push_back(std::move(examples));
  }
  // An empty batch is no error if it ended an epoch: a sharded iterator may have given all of its last batch to other
  // processes.
  if (batches.empty() && iterator_->epoch() == epoch)
    detail::fail<ValueError>("StandardUpdater: the iterator has ended; let it repeat, or stop earlier");
  if (detail::Team* team = detail::Optimizers::team(optimizer_)) team->set_example_count(count_examples(batches));

  if (batches.size() == 1 && static_graph_) {
    update_statically(batches[0]);
  } else if (batches.size() == 1) {
    optimizer_.update([&] { return detail::feed(batches[0], optimizer_.target(), loss_, options_); });
  } else {
    accumulate_gradients(batches);
    optimizer_.update();
  }
  for (std::int64_t passed = epoch; passed < iterator_->epoch(); ++passed) optimizer_.new_epoch();
}

void StandardUpdater::update_statically(const std::vector<Example>& examples) {
  const auto step = [&](const Batch& batch) {
    const auto with_fields = [&](const Variables& fields) {
      Batch given = batch;
      for (int i = 0; i < fields.size(); ++i) given.set(i, fields[i].array());
      return Variables{optimizer_.update([&] { return loss_(given); })};
    };
    Variables fields;
    for (const Array& field : batch.arrays()) fields.push_back(field);
    return static_graph_->run(with_fields, fields, nullptr)[0];
  };
  detail::feed(examples, optimizer_.target(), step, options_);
}

void StandardUpdater::accumulate_gradients(const std::vector<std::vector<Example>>& batches) {
  detail::PartedStep step(count_examples(batches));
  optimizer_.target().cleargrads();
  for (const std::vector<Example>& examples : batches) {
    const Variable share = step.share_of(examples, optimizer_.target(), loss_, options_);
    if (&examples == &batches.back()) {
      detail::Optimizers::last_backward(optimizer_, share);
    } else {
      share.backward({.loss_scale = optimizer_.loss_scale()});
    }
  }
  step.report_means();
}

void StandardUpdater::serialize(Serializer& serializer) {
  Updater::serialize(serializer);
  serializer("iterator:main", *iterator_);
  serializer("model:main", optimizer_.target());
  serializer("optimizer:main", optimizer_);
}

}  // namespace catena
