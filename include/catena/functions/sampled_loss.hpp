#pragma once

#include <catena/functions/loss.hpp>
#include <functional>

// Losses over a large vocabulary that score only the right word and a few others. x is (batch, size), the integers t
// are (batch), and W is (vocabulary, size).
namespace catena::functions {

/// Options for `negative_sampling`.
struct NegativeSamplingOptions {
  /// How the losses of the examples are combined. The mean counts ignored examples too.
  Reduce reduce = Reduce::sum;
  /// Whether W is looked up with `sparse_embed_id`.
  bool sparse = false;
};

/// The loss of word2vec: `softplus(-x W[t])` plus `softplus(x W[s])` for each of `sample_size` words s. `sampler`
/// returns such words as an integer array of the shape that it is given; `random::WalkerAlias` is one. An example with
/// the label -1 is ignored.
Variable negative_sampling(const Variable& x, const Variable& t, const Variable& W,
                           const std::function<Array(const Shape&)>& sampler, std::int64_t sample_size,
                           const NegativeSamplingOptions& options = {});

/// The BlackOut loss `-log p(t) - sum over s of log(1 - p(s))`, where p is the softmax over t and the integer `samples`
/// (batch, count).
Variable black_out(const Variable& x, const Variable& t, const Variable& W, const Variable& samples,
                   Reduce reduce = Reduce::mean);

}  // namespace catena::functions
