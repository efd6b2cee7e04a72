#pragma once

#include <catena/functions/sequence.hpp>
#include <catena/links/link.hpp>

namespace catena::links {

/// For `CRF1d::forward`.
struct CRF1dCallOptions {
  /// How the examples' losses are combined.
  functions::Reduce reduce = functions::Reduce::mean;
  /// Whether the lists hold sequences, in any order, instead of steps. Results are then in that order too.
  bool transpose = false;
};

/// `F::crf1d` with its matrix of scores for each pair of labels.
class CRF1d : public Link {
 public:
  explicit CRF1d(std::int64_t n_label, const Initializer& initial_cost = 0);

  /// The negative log-likelihood of the labels ys under the scores xs.
  Variable forward(VariableSpan xs, VariableSpan ys, const CRF1dCallOptions& options = {});
  Variable operator()(VariableSpan xs, VariableSpan ys, const CRF1dCallOptions& options = {});
  /// The scores of the best labels, and those labels.
  std::pair<Variable, std::vector<Variable>> argmax(VariableSpan xs, bool transpose = false);

  /// `cost[i][j]` scores label j after i.
  Parameter cost;
  CATENA_MEMBERS(cost)
};

}  // namespace catena::links
