#include <catena/core/serializer.hpp>
#include <catena/data/iterator.hpp>

#include "core/fail.hpp"
#include "core/indexing.hpp"

namespace catena {

using detail::fail;

SerialIterator::SerialIterator(Dataset dataset, std::int64_t batch_size, const IteratorOptions& options)
    : dataset_(std::move(dataset)), batch_size_(batch_size), options_(options) {
  if (batch_size < 1) fail<ValueError>("SerialIterator: the batch size is {} but must be positive", batch_size);
  if (options.repeat && dataset_.size() == 0) fail<ValueError>("SerialIterator: it cannot repeat an empty dataset");
  if (options.shuffle) state_.generator = random::default_generator().split();
  reshuffle(state_);
}

void SerialIterator::reshuffle(State& state) const {
  if (options_.shuffle) state.order = random::permutation(dataset_.size(), {.generator = &state.generator});
}

void SerialIterator::reset() {
  state_ = {.generator = state_.generator};
  reshuffle(state_);
}

std::vector<Example> SerialIterator::next() {
  std::vector<Example> examples;
  if (dataset_.size() == 0 || (!options_.repeat && state_.epoch > 0)) return examples;
  // If the dataset throws, the iterator stays where it was.
  State state = state_;
  state.previous_epoch_detail = epoch_detail();
  state.is_new_epoch = false;
  examples.reserve(static_cast<std::size_t>(std::min(batch_size_, dataset_.size())));
  while (std::ssize(examples) < batch_size_ && (options_.repeat || !state.is_new_epoch)) {
    const std::int64_t at = state.position;
    examples.push_back(
        dataset_[options_.shuffle ? state.order.span<std::int64_t>()[static_cast<std::size_t>(at)] : at]);
    if (++state.position < dataset_.size()) continue;
    state.position = 0;
    ++state.epoch;
    state.is_new_epoch = true;
    if (options_.repeat) reshuffle(state);
  }
  state_ = std::move(state);
  return examples;
}

double SerialIterator::epoch_detail() const {
  const std::int64_t size = std::max<std::int64_t>(dataset_.size(), 1);
  return static_cast<double>(state_.epoch) + static_cast<double>(state_.position) / static_cast<double>(size);
}

void SerialIterator::serialize(Serializer& serializer) {
  serializer("current_position", state_.position);
  serializer("epoch", state_.epoch);
  serializer("is_new_epoch", state_.is_new_epoch);
  serializer("previous_epoch_detail", state_.previous_epoch_detail);
  if (options_.shuffle) {
    if (serializer.is_loading()) state_.order = state_.order.copy();  // a copy of the iterator shares the old one
    // Some of Chainer's iterators call it "_order".
    serializer(serializer.foreign_file_lacks("order") && serializer.contains("_order") ? "_order" : "order",
               state_.order);
    if (!serializer.foreign_file_lacks("_random")) serializer("_random", state_.generator);
    if (serializer.is_loading()) detail::check_in_range("SerialIterator", "order", state_.order, dataset_.size());
  } else if (serializer.naming() != Naming::catena) {
    serializer.skip("_order");
  }
  if (state_.position < 0 || state_.position >= std::max<std::int64_t>(dataset_.size(), 1)) {
    fail<FileError>("'{}' is {} but the dataset has {} examples", serializer.path("current_position"), state_.position,
                    dataset_.size());
  }
}

}  // namespace catena
