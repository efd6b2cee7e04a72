#include "distributed/averaging.hpp"

#include <algorithm>
#include <catena/core/creation.hpp>
#include <catena/core/random.hpp>

#include "autograd/backward_pass.hpp"
#include "base/fail.hpp"
#include "distributed/state.hpp"
#include "optimizers/missing_gradient.hpp"

namespace catena::distributed {

using namespace detail;

namespace {

constexpr std::size_t generator_words = 4;  // of 32 bits, which a double holds

std::vector<Array> persistents_of(const Link& model) {
  std::vector<Array> arrays;
  for (auto& [path, array] : model.namedpersistents()) arrays.push_back(std::move(array));
  return arrays;
}

// Encodes everything that the layout of the buckets and of the summary depends on, so that a change can be detected.
std::vector<std::int64_t> structure_of(const Link& model) {
  std::vector<std::int64_t> words;
  const auto add = [&](const Array& array) {
    words.insert(words.end(), {static_cast<std::int64_t>(array.dtype()),
                               reinterpret_cast<std::intptr_t>(&backend_of(array.device())), array.ndim()});
    words.insert(words.end(), array.shape().begin(), array.shape().end());
  };
  for (const Parameter& param : model.params({.include_uninit = false})) {
    words.insert(words.end(), {reinterpret_cast<std::intptr_t>(handle_of(param).get()), param.is_frozen() ? 1 : 0});
    add(param.array());
  }
  std::ranges::for_each(persistents_of(model), add);
  return words;
}

Generator generator_from(std::span<const double> words) {
  const auto whole = [&](std::size_t first) {
    return static_cast<std::uint64_t>(words[first]) << 32U | static_cast<std::uint64_t>(words[first + 1]);
  };
  Generator generator(whole(0));
  generator.skip(whole(2));
  return generator;
}

// Marks communication as broken if `action` throws, since the other ranks would wait forever for this rank's buckets.
template <class Action>
void or_break_wire(const Action& action) {
  try {
    action();
  } catch (...) {
    wire().is_broken = true;
    throw;
  }
}

}  // namespace

Averaging::Averaging(Job& job, Link& model, const MultiNodeOptimizerOptions& options)
    : job_(job),
      bucket_bytes_(options.bucket_bytes),
      ordinal_(++job.optimizer_count),
      noise_(Job::world().rank()),
      owners_(options.shard_state ? std::make_unique<Owners>(job) : nullptr) {
  equalize_models(job, model);
  copy_state(job, [](Serializer& serializer) { random::default_generator().serialize(serializer); }, 0);
}

Meeting& Averaging::meeting(Link& model) {
  if (!meeting_) {
    meeting_ = std::make_unique<Meeting>(job_.meet(format("a step of optimizer {}", ordinal_), job_.example_count,
                                                   !buckets_ || structure_of(model) != structure_));
  }
  return *meeting_;
}

Averaging::Agreement Averaging::agreement(Link& model) {
  const std::span<const Card> cards = meeting(model).cards();
  double total = 0;
  for (const Card& card : cards) total += card.number;
  if (total == 0) fail<ValueError>("update: no rank has an example");
  return {cards[static_cast<std::size_t>(job_.rank())].number / total, std::ranges::any_of(cards, &Card::flag)};
}

// Overlaps communication with backward: a bucket leaves once no remaining function uses its parameters. `next_rank` is
// a depth in the graph (`FunctionNode::rank`), not a process.
void Averaging::backward(Link& model, const Variable& loss, const BackwardOptions& options) {
  or_break_wire([&] {
    Meeting& started = meeting(model);
    job_.is_direct_way_taken = true;
    if (!buckets_ || buckets_->size() < 2) {
      loss.backward(options);
      return;
    }
    const std::vector<std::int64_t> last_uses = buckets_->last_uses(loss);
    std::optional<Agreement> agreed;
    BackwardPass::backward(loss, options, [&](std::int64_t next_rank) {
      if (!agreed && started.has_all_ranks()) agreed = agreement(model);
      if (!agreed || agreed->has_changed) return;
      const NoBackprop no_graph;
      while (buckets_->sent() < last_uses.size() && next_rank < last_uses[buckets_->sent()])
        buckets_->send_next(agreed->weight);
      buckets_->poll();
    });
  });
}

void Averaging::finish(Link& model) {
  job_.is_direct_way_taken = false;
  or_break_wire([&] { complete_step(model); });
}

// Makes the models equal and lays out new buckets, at the first step and after a model's structure has changed.
void Averaging::start_afresh(Link& model) {
  equalize_models(job_, model);
  std::vector<Parameter> params = model.params();
  std::erase_if(params, std::not_fn(is_trainable));
  if (owners_) owners_->assign(params);
  buckets_ = std::make_unique<GradientBuckets>(job_, std::move(params), bucket_bytes_);
  structure_ = structure_of(model);
  persistents_.clear();
  for (const Array& array : persistents_of(model)) persistents_.emplace_back(array);
}

// All-reduces these numbers with the maximum: each parameter's loss scale (0 without a gradient), a flag for each
// persistent array that was written, a flag for gradients that changed after they were sent, and rank 0's generator.
std::vector<double> Averaging::summarize(const std::vector<Array>& persistents) {
  std::vector<double> own;
  for (const Parameter& param : buckets_->params()) own.push_back(param.has_grad() ? handle_of(param)->loss_scale : 0);
  for (std::size_t i = 0; i < persistents.size(); ++i) own.push_back(persistents_[i].matches(persistents[i]) ? 0 : 1);
  own.push_back(buckets_->is_outdated() ? 1 : 0);
  const Generator generator = job_.rank() == 0 ? random::default_generator() : Generator(0);
  for (const std::uint64_t word : {generator.seed(), generator.position()})
    own.insert(own.end(), {static_cast<double>(word >> 32U), static_cast<double>(word & 0xffffffffU)});
  return Transfer(job_.gradient_channel(), nullptr, make_array(own), Combine::max)
      .finish("the exchange of gradients")
      .to_vector<double>();
}

void Averaging::complete_step(Link& model) {
  const auto [weight, has_changed] = agreement(model);
  meeting_.reset();
  if (has_changed) start_afresh(model);
  const auto send_rest = [&, share = weight] {
    while (buckets_->sent() < buckets_->size()) buckets_->send_next(share);
  };
  send_rest();

  const std::vector<Array> persistents = persistents_of(model);
  if (persistents.size() != persistents_.size()) fail<ValueError>("update: backward has changed the model's members");
  const std::vector<double> summary = summarize(persistents);
  const std::size_t params = buckets_->params().size();
  // A gradient can change after it was sent: a backward rule that runs a backward pass of its own can reach parameters
  // that the graph does not show. Then all buckets are sent again.
  if (summary[params + persistents.size()] != 0) {
    buckets_->discard();
    send_rest();
  }
  buckets_->receive(summary);
  random::default_generator() = generator_from(std::span(summary).last(generator_words));

  std::vector<Array> written;
  for (std::size_t i = 0; i < persistents.size(); ++i) {
    if (summary[params + i] != 0) written.push_back(persistents[i]);
  }
  broadcast_arrays(job_, written, 0);
  std::ranges::transform(persistents, persistents_.begin(), [](const Array& array) { return Stamp(array); });
}

}  // namespace catena::distributed
