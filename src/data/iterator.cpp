#include <catena/core/serializer.hpp>
#include <catena/data/iterator.hpp>

#include "data/batch_plan.hpp"
#include "data/indices.hpp"
#include "interfaces/team.hpp"
#include "kernels/random/noise_stream.hpp"
#include "platform/free_memory.hpp"
#include "serializers/foreign/quirks.hpp"

namespace catena {

using namespace detail;

namespace {

// Returns the generator for the example at `position`. The iterator's generator changes once in each pass and gives the
// pass a seed. Each position has its own range of that seed's numbers.
Generator example_generator(Generator of_pass, std::int64_t position) {
  constexpr unsigned stretch_bits = 28;
  Generator generator = of_pass.split();
  generator.skip(static_cast<std::uint64_t>(position) << stretch_bits);
  return generator;
}

}  // namespace

Team* detail::team_of(const Iterator& iterator) noexcept {
  const auto* own = dynamic_cast<const DatasetIterator*>(&iterator);
  return own != nullptr ? own->team_ : nullptr;
}

Example BatchPlan::fetch(const Dataset& dataset, std::size_t item) const {
  const ScopedValue own_generator(random::default_generator(), items[item].generator);
  const DrawAlike alike;
  return dataset[items[item].index];
}

DatasetIterator::DatasetIterator(Dataset dataset, std::int64_t batch_size, IteratorOptions options)
    : dataset_(std::move(dataset)), batch_size_(batch_size), options_(std::move(options)) {
  if (batch_size < 1) fail<ValueError>("iterator: the batch size is {} but must be positive", batch_size);
  if (options_.repeat && dataset_.size() == 0) fail<ValueError>("iterator: it cannot repeat an empty dataset");
  constexpr std::size_t least_example_bytes = 256;
  check_room("iterator", options_.repeat ? batch_size : std::min(batch_size, dataset_.size()), least_example_bytes);
  state_.generator = random::default_generator().split();
  begin_pass(state_);
}

void DatasetIterator::begin_pass(IteratorState& state) const {
  const DrawAlike alike;
  const Generator before = state.generator;
  if (options_.order_sampler) {
    const Array order = options_.order_sampler(dataset_.size(), state.epoch, state.generator);
    state.order = example_indices("iterator", order, dataset_.size());
    if (options_.repeat && order.size() == 0) fail<ValueError>("iterator: the order sampler gave no index");
  } else if (options_.shuffle) {
    state.order = ShuffleOrderSampler()(dataset_.size(), state.epoch, state.generator);
  }
  if (state.generator == before) state.generator.skip(1);
}

std::int64_t DatasetIterator::pass_length(const IteratorState& state) const {
  return state.order.defined() ? state.order.size() : dataset_.size();
}

double DatasetIterator::epoch_detail_of(const IteratorState& state) const {
  const std::int64_t length = std::max<std::int64_t>(pass_length(state), 1);
  return static_cast<double>(state.epoch) + static_cast<double>(state.position) / static_cast<double>(length);
}

void DatasetIterator::reset() {
  IteratorState fresh{.generator = state_.generator};
  begin_pass(fresh);
  on_jump();
  state_ = std::move(fresh);
}

// Chooses the examples of the batch that follows `before`, without fetching them or changing the iterator.
BatchPlan DatasetIterator::plan_batch(const IteratorState& before) const {
  BatchPlan plan{{}, before};
  IteratorState& state = plan.after;
  if (pass_length(state) == 0 || (!options_.repeat && state.epoch > 0)) return plan;
  state.previous_epoch_detail = epoch_detail_of(state);
  state.is_new_epoch = false;
  plan.items.reserve(static_cast<std::size_t>(std::min(batch_size_, pass_length(state))));
  while (std::ssize(plan.items) < batch_size_ && (options_.repeat || !state.is_new_epoch)) {
    const std::int64_t at = state.position;
    plan.items.push_back({state.order.defined() ? state.order.span<std::int64_t>()[static_cast<std::size_t>(at)] : at,
                          example_generator(state.generator, at)});
    if (++state.position < pass_length(state)) continue;
    state.position = 0;
    ++state.epoch;
    state.is_new_epoch = true;
    if (options_.repeat) begin_pass(state);
  }
  if (team_ != nullptr) {
    const auto [first, last] = team_->own_part(std::ssize(plan.items));
    plan.items = {plan.items.begin() + first, plan.items.begin() + last};
  }
  return plan;
}

void DatasetIterator::serialize(Serializer& serializer) {
  if (serializer.is_loading()) on_jump();
  const foreign::State stored(serializer,
                              state_.order.defined() ? foreign::shuffled_iterator : foreign::ordered_iterator);
  stored("current_position", state_.position);
  stored("epoch", state_.epoch);
  stored("is_new_epoch", state_.is_new_epoch);
  stored("previous_epoch_detail", state_.previous_epoch_detail);
  if (state_.order.defined()) {
    Array order = state_.order;
    // Load into a new array: copies of the iterator share the old one, and a sampler's may change its length.
    if (serializer.is_loading()) order = options_.order_sampler ? Array() : order.copy();
    if (stored("order", order) && serializer.is_loading())
      state_.order = example_indices("iterator", order, dataset_.size());
  }
  stored("_random", state_.generator);
  if (state_.position < 0 || state_.position >= std::max<std::int64_t>(pass_length(state_), 1)) {
    fail<FileError>("'{}' is {} but a pass has {} examples", serializer.path("current_position"), state_.position,
                    pass_length(state_));
  }
}

SerialIterator::SerialIterator(Dataset dataset, std::int64_t batch_size, IteratorOptions options)
    : DatasetIterator(std::move(dataset), batch_size, std::move(options)) {}

std::vector<Example> SerialIterator::next() {
  BatchPlan plan = plan_batch(state());
  std::vector<Example> examples;
  examples.reserve(plan.items.size());
  for (std::size_t i = 0; i < plan.items.size(); ++i) examples.push_back(plan.fetch(dataset(), i));
  advance_to(std::move(plan.after));
  return examples;
}

}  // namespace catena
