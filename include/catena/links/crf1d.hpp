#pragma once

#include <catena/functions/sequence.hpp>
#include <catena/links/link.hpp>

namespace catena::links {

/// Options for `CRF1d::forward`.
struct CRF1dCallOptions {
  /// How the losses of the sequences are reduced.
  functions::Reduce reduce = functions::Reduce::mean;
  /// If false, the lists hold one element per time step. If true, they hold one per sequence, in any order of length,
  /// and the results keep that order.
  bool transpose = false;
};

/// A linear-chain conditional random field (CRF): `F::crf1d` with learned transition scores between `n_label` labels.
class CRF1d : public Link {
 public:
  explicit CRF1d(std::int64_t n_label, const Initializer& initial_cost = 0);

  /// Returns the negative log-likelihood of the integer labels ys under the scores xs. For time step t, `xs[t]` is
  /// (rows, n_label) and `ys[t]` is (rows,), with the longest sequence first. With `transpose`, `xs[i]` is
  /// (length, n_label) and `ys[i]` is (length,) for sequence i.
  Variable forward(VariableSpan xs, VariableSpan ys, const CRF1dCallOptions& options = {});
  Variable operator()(VariableSpan xs, VariableSpan ys, const CRF1dCallOptions& options = {});
  /// Viterbi decoding: returns the score of each sequence's best path, and the labels of those paths. xs is laid out as
  /// for `forward`, and the labels as its ys.
  std::pair<Variable, std::vector<Variable>> argmax(VariableSpan xs, bool transpose = false);

  /// The transition scores, (n_label, n_label). `cost[i][j]` is the score of label j following label i.
  Parameter cost;
  void visit(Visitor& visitor) override;
  CATENA_DETAIL_LINK()
};

}  // namespace catena::links
