#include <catena/functions/activation.hpp>
#include <catena/functions/comparison.hpp>
#include <catena/functions/indexing.hpp>
#include <catena/functions/sampled_loss.hpp>

#include "functions/elementwise.hpp"
#include "functions/loss/labels.hpp"
#include "functions/variants/word_scores.hpp"
#include "kernels/indexing.hpp"

namespace catena::functions {
namespace {

// The ids (batch, 1 + count) of the right word and the samples.
Variable candidates(const char* operation, const Variable& t, const Variable& samples, const Variable& W) {
  check_same_device(operation, "t", t.array(), "the samples", samples.array());
  if (samples.ndim() != 2 || samples.shape()[0] != t.size())
    fail<ShapeError>("{}: the samples have shape {} but must be a row for each of {} labels", operation,
                     samples.shape(), t.size());
  check_in_range(operation, "sample", samples.array(), W.shape()[0]);
  return concat({expand_dims(cast(t, Dtype::int64), 1), cast(samples, Dtype::int64)}, 1);
}

}  // namespace

void check_words(const char* operation, const Variable& x, const Variable& t, const Variable& W) {
  check_floats(operation, {{"x", x}, {"W", W}});
  check_ndim(operation, "W", W.array(), 2);
  check_ndim(operation, "t", t.array(), 1);
  check_integer(operation, "t", t.array());
  check_same_device(operation, "x", x.array(), "t", t.array());
  check_shape(operation, "x", x.array(), {t.size(), W.shape()[1]});
}

Variable word_scores(const Variable& x, const Variable& W, const Variable& ids, bool sparse) {
  return sum(widened((sparse ? sparse_embed_id : embed_id)(ids, W, -1)) * expand_dims(widened(x), 1), {.axis = 2});
}

Variable negative_sampling(const Variable& x, const Variable& t, const Variable& W,
                           const std::function<Array(const Shape&)>& sampler, std::int64_t sample_size,
                           const NegativeSamplingOptions& options) {
  constexpr const char* name = "negative_sampling";
  check_words(name, x, t, W);
  check_not_negative(name, "sample_size", static_cast<double>(sample_size));
  const Variable is_ignored = t == -1;
  check_in_range(name, "t", where(is_ignored, 0, t).array(), W.shape()[0]);
  const Array samples = sampler({t.size(), sample_size}).to(x.device());
  const Variable ids = where(expand_dims(is_ignored, 1), -1, candidates(name, t, samples, W));
  const Variable scores = word_scores(x, W, ids, options.sparse);
  const Array signs = ones({scores.shape()[1]}, scores.dtype(), x.device());
  signs[0] = -1;
  return reduced(where(is_ignored, 0, sum(softplus(scores * signs), {.axis = 1})), options.reduce, t.size(), x.dtype());
}

Variable black_out(const Variable& x, const Variable& t, const Variable& W, const Variable& samples, Reduce reduce) {
  constexpr const char* name = "black_out";
  check_words(name, x, t, W);
  check_in_range(name, "t", t.array(), W.shape()[0]);
  const Variable log_p = log_softmax(word_scores(x, W, candidates(name, t, samples, W)), 1);
  const std::vector<Variable> parts = split_axis(log_p, Ints{1}, 1);
  // A sample whose probability rounds to 1 would make the loss infinite, but 1 - p is at least that of the right word.
  const Variable misses = elementwise(
      name,
      [](E sample, E right) {
        const Expr rest = -expm1(sample);
        return where(rest == 0, right, log(rest));
      },
      parts[1], parts[0]);
  return reduced(-(squeeze(parts[0], 1) + sum(misses, {.axis = 1})), reduce, t.size(), x.dtype());
}

}  // namespace catena::functions
