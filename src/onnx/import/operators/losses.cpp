#include "onnx/import/operators/common.hpp"

namespace catena::detail::importer {
namespace {

// A mean divides by the sum of the labels' weights.
template <bool TakesScores>
Kernel label_loss(A a) {
  const std::optional<std::int64_t> ignored =
      a.has("ignore_index") ? std::optional(a.integer("ignore_index")) : std::nullopt;
  return [ignored, reduction = a.choice("reduction", {"mean", "sum", "none"})](C c) {
    const Variable log_chances = TakesScores ? exact_log_softmax(F::widened(c[0]), 1) : F::widened(c[0]);
    check_integer("the operator", "the labels", c[1].array());
    const Variable counts =
        ignored ? F::cast(c[1], Dtype::int64) != *ignored : ones(c[1].shape(), Dtype::bool_, c.device());
    const Variable labels = F::where(counts, c[1], 0);
    const Variable weights =
        c.has(2) ? F::where(counts, F::take(F::widened(c[2]), labels), 0) : F::cast(counts, log_chances.dtype());
    const Variable picked = F::squeeze(F::take_along_axis(log_chances, F::expand_dims(labels, 1), 1), 1);
    Variable loss = F::where(counts, -picked, 0) * weights;
    if (reduction < 2) loss = reduction == 0 ? F::sum(loss) / F::sum(weights) : F::sum(loss);
    const Dtype dtype = F::loss_dtype(c[0].dtype());
    return Results{F::as_dtype(loss, dtype), F::as_dtype(log_chances, dtype)};
  };
}

constexpr Operator loss_table[] = {
    {"NegativeLogLikelihoodLoss", "xx?f", label_loss<false>},
    {"SoftmaxCrossEntropyLoss", "xx?f", label_loss<true>, 2},
};

}  // namespace

Operators loss_operators() { return loss_table; }

}  // namespace catena::detail::importer
