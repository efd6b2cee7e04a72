#pragma once

#include <catena/autograd/variable.hpp>
#include <catena/functions/loss.hpp>
#include <optional>
#include <utility>
#include <vector>

// Sequences of different lengths. As "steps" they are a list over time, where step t has a row for each sequence
// that is longer than t. The longest sequence comes first, so no step has more rows than the one before.
namespace catena::functions {

/// For `pad_sequence`.
struct PadSequenceOptions {
  /// By default that of the longest.
  std::optional<std::int64_t> length = {};
  /// What follows a short sequence.
  Scalar padding = 0;
};

/// Stacks sequences (length, ...) into (batch, length, ...).
Variable pad_sequence(VariableSpan xs, const PadSequenceOptions& options = {});

/// Turns sequences, the longest first, into steps, and steps into sequences.
std::vector<Variable> transpose_sequence(VariableSpan xs);

/// The negative log-likelihood of the labels in a linear-chain conditional random field. `cost[i][j]` scores label j
/// after i. xs are the steps of scores (rows, labels), and ys the steps of labels (rows).
Variable crf1d(const Variable& cost, VariableSpan xs, VariableSpan ys, Reduce reduce = Reduce::mean);
/// The score of the best labels of each sequence, and those labels as int64 steps.
std::pair<Variable, std::vector<Variable>> argmax_crf1d(const Variable& cost, VariableSpan xs);

/// For `connectionist_temporal_classification`.
struct CtcOptions {
  ///@{
  /// For each example, how many of the xs and of its labels count. By default all.
  Variable input_length = {};
  Variable label_length = {};
  ///@}
  /// How the examples' losses are combined.
  Reduce reduce = Reduce::mean;
};

/// xs holds the scores (batch, symbols) for each time, before softmax, and t the labels (batch, length). Labels that
/// cannot fit into their input have an infinite loss and no gradient.
Variable connectionist_temporal_classification(VariableSpan xs, const Variable& t, std::int64_t blank_symbol,
                                               const CtcOptions& options = {});

}  // namespace catena::functions
