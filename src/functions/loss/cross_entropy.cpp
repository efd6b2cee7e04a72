#include <catena/functions/activation.hpp>
#include <catena/functions/comparison.hpp>
#include <catena/functions/loss.hpp>
#include <catena/functions/math.hpp>

#include "functions/elementwise.hpp"
#include "functions/fused.hpp"
#include "functions/loss/labels.hpp"
#include "functions/shape/lookup.hpp"
#include "kernels/layers/softmax.hpp"

namespace catena::functions {
namespace {

constexpr const char* cross_entropy = "softmax_cross_entropy";

Shape with_class_axis(const Shape& labels) { return join({labels[0], 1}, part(labels, 1, labels.ndim())); }

// Zeroes the scores of the positions that do not count, so that a NaN among them reaches no result.
Variable counted_scores(const Variable& x, const Array& counts) {
  return masked(counts.reshape(with_class_axis(counts.shape())).broadcast_to(x.shape()), x);
}

// The gradient of `weighted_loss`: the softmax minus the target, times each position's share of the loss.
struct WeightedLossGrad {
  Arrays backward(const BackwardContext& c) const {
    const Array shares = map(Formula::weigh, {weights, c.grad_output().array()});
    const Array per_position = shares.reshape(sums.total.shape());
    const Array even = smoothing > 0 ? per_position * even_share() : Array();

    const Array gx = map(Formula::weigh_exp,
                         {c.input(0).array(), sums.largest, map(Formula::share_of_total, {per_position, sums.total}),
                          even.defined() ? Operand(even) : Operand(0.0)});
    if (gx.dtype() == shares.dtype()) {
      scatter(lookup, gx, c.input(1).array(), shares * (smoothing - 1), true);
      return {gx};
    }
    // In 16 bits the label's two terms would cancel after rounding, so its gradient is computed apart and stored.
    static const Tape& at_label = trace("cross_entropy_grad", [](E score, E largest, E total, E share, E kept) {
      return where(share == 0, 0, share * (exp(score - largest) / total - kept));
    });
    const Shape& shape = shares.shape();
    scatter(lookup, gx, c.input(1).array(),
            map(at_label,
                {scores, sums.largest.reshape(shape), sums.total.reshape(shape), shares, 1 - smoothing + even_share()}),
            false);
    return {gx};
  }

  void composite_backward(BackwardContext& c) const {
    const Array counts = map(Formula::not_equal, {weights, 0.0});
    const Variable shares = masked(counts, c.grad_output() * weights);
    c.set_grad(0, as_dtype((softmax(counted_scores(widened(c.input(0)), counts), 1) - even_share()) *
                                   reshape(shares, sums.total.shape()) -
                               scattered(lookup, shares * (1 - smoothing), c.input(1), c.input_shape(0)),
                           c.input_dtype(0)));
  }

  // The part of the target that each class gets from the smoothing.
  double even_share() const { return smoothing / static_cast<double>(lookup.size); }

  Lookup lookup;
  SoftmaxSums sums;
  Array weights;
  double smoothing;
  Array scores;  // of the labels
};

// The loss at each position, or their sum. Each is multiplied by its weight, which is 0 for an ignored label. The graph
// keeps only x and two sums for each position, and not the probabilities.
Variable weighted_loss(const Lookup& lookup, const Variable& x, const Variable& t, const Array& weights,
                       double smoothing, bool summed) {
  Operation operation(cross_entropy, {&x, &t});
  const WeightedLossGrad rule{lookup, softmax_sums(x.array(), 1, smoothing > 0), weights, smoothing,
                              gather(lookup, x.array(), t.array(), t.shape())};
  const Array largest = rule.sums.largest.reshape(t.shape());
  const Array total = rule.sums.total.reshape(t.shape());
  Array losses = map(Formula::cross_entropy, {weights, rule.scores, largest, total});
  if (smoothing > 0) {
    const Array mean_offset = rule.sums.spread.reshape(t.shape()) / lookup.size;
    losses = losses * (1 - smoothing) + map(Formula::cross_entropy, {weights, mean_offset, 0.0, total}) * smoothing;
  }
  return operation.record(summed ? reduce_all(Reduction::sum, losses) : losses, retain_inputs, fused_rule(rule));
}

// The cross entropy with the uniform distribution over the weighted classes, at each position.
Variable uniform_loss(const Variable& x, const Array& counts, const Array& class_weight) {
  return -mean(scale(log_softmax(counted_scores(x, counts), 1), class_weight), {.axis = 1}) * counts;
}

// The loss for targets that are probabilities instead of labels.
Variable soft_target_loss(const Variable& x, const Variable& t, const SoftmaxCrossEntropyOptions& options) {
  check_matching(cross_entropy, {{"x", x}, {"t", t}});
  const std::int64_t classes = x.shape()[1];
  const Variable log_probabilities = log_softmax(widened(x), 1);
  Variable targets = widened(t);
  if (options.label_smoothing > 0) {
    targets = targets * (1 - options.label_smoothing) + options.label_smoothing / static_cast<double>(classes);
  }
  // A class whose target probability is 0 adds nothing, even if its score is minus infinity.
  Variable terms =
      options.soft_target_loss == SoftTargetLoss::kl_divergence
          ? elementwise(
                "kl_divergence", [](E p, E log_p, E log_q) { return where(p == 0, 0, p * (log_p - log_q)); }, targets,
                log_of_chance(targets), log_probabilities)
          : elementwise(
                "cross_entropy", [](E p, E log_q) { return where((p == 0) & (log_q == -infinity), 0, -p * log_q); },
                targets, log_probabilities);
  if (options.class_weight.defined()) terms = scale(terms, options.class_weight.astype(terms.dtype()));
  const Variable losses = sum(terms, {.axis = 1});
  return reduced(losses, options.reduce, std::max<std::int64_t>(options.normalize ? losses.size() : x.shape()[0], 1),
                 x.dtype());
}

}  // namespace

Variable softmax_cross_entropy(const Variable& x, const Variable& t, const SoftmaxCrossEntropyOptions& options) {
  check_min_ndim(cross_entropy, "x", x.array(), 2);
  const double smoothing = options.label_smoothing;
  check_fraction(cross_entropy, "label_smoothing", smoothing);
  if (options.class_weight.defined()) {
    check_shape(cross_entropy, "class_weight", options.class_weight, {x.shape()[1]});
    check_floating(cross_entropy, "class_weight", options.class_weight);
    check_same_device(cross_entropy, "x", x.array(), "class_weight", options.class_weight);
  }

  if (is_floating(t.dtype()) && t.ndim() == x.ndim()) return soft_target_loss(x, t, options);

  const Lookup lookup = label_lookup(cross_entropy, x.array(), t.array(), options.ignore_label);
  const Dtype dtype = accumulator_dtype(x.dtype());
  // A GPU's kernels widen as they read, which saves a float32 copy of the scores and one of their gradient.
  const Variable scores = x.device().is_host() || !may_fuse_layers() ? as_dtype(x, dtype) : x;
  // Each position's share of the loss: 0 for an ignored label, and otherwise 1, or the factor that a mean needs.
  Array counts = map(Formula::not_equal, {t.array(), Scalar(options.ignore_label)}, dtype);
  if (options.reduce == Reduce::mean && options.normalize) {
    counts = map(Formula::divide_by_count, {counts, reduce_all(Reduction::sum, counts)});
  } else if (options.reduce == Reduce::mean) {
    counts /= std::max<std::int64_t>(x.shape()[0], 1);
  }
  Array class_weight;
  Array weights = counts;
  if (options.class_weight.defined()) {
    class_weight = options.class_weight.astype(dtype);
    Lookup per_label = lookup;
    per_label.outer = per_label.inner = 1;
    per_label.count = t.size();
    weights = counts * gather(per_label, class_weight, t.array(), t.shape());
  }

  const bool summed = options.reduce != Reduce::no;
  Variable loss = weighted_loss(lookup, scores, t, weights, class_weight.defined() ? 0 : smoothing, summed);
  if (smoothing > 0 && class_weight.defined()) {
    const Variable spread = uniform_loss(widened(scores), counts, class_weight);
    loss = loss * (1 - smoothing) + (summed ? sum(spread) : spread) * smoothing;
  }
  return as_dtype(loss, loss_dtype(x.dtype()));
}

Variable sigmoid_cross_entropy(const Variable& x, const Variable& t, const SigmoidCrossEntropyOptions& options) {
  constexpr const char* name = "sigmoid_cross_entropy";
  check_binary_labels(name, x, t);
  const Variable scores = widened(x);
  const Variable targets = as_dtype(t, scores.dtype());
  const WithGradient formula{[](E v, E p) { return where(p == -1, 0, binary_cross_entropy(v, p)); },
                             [](E v, E p, E gy) { return where(p == -1, 0, binary_cross_entropy_slope(v, p)) * gy; }};
  const Variable losses = elementwise(name, formula, scores, targets);
  if (options.reduce != Reduce::mean || !options.normalize) {
    return reduced(losses, options.reduce, std::max<std::int64_t>(x.ndim() > 0 ? x.shape()[0] : 1, 1), x.dtype());
  }
  const Variable count = cast(sum(targets != -1), scores.dtype());
  return as_dtype(sum(losses) * elementwise(name, [](E n) { return 1 / maximum(n, 1); }, count), loss_dtype(x.dtype()));
}

}  // namespace catena::functions
