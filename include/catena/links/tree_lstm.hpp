#pragma once

#include <catena/links/linear.hpp>

// LSTM cells for the nodes of a tree (Tai et al., 2015).
namespace catena::links {

/// A Child-Sum Tree-LSTM cell, for nodes with any number of unordered children. The gates read the sum of the
/// children's hidden states, except that each child has a forget gate that reads its own. No size is lazy.
class ChildSumTreeLSTM : public Chain {
 public:
  ChildSumTreeLSTM(std::int64_t in_size, std::int64_t out_size);

  /// Returns a node's cell state and hidden state from its input x (batch, in_size) and its children's cell states cs
  /// and hidden states hs. Every state is (batch, out_size). An undefined x or state counts as zeros, but one of them
  /// must be defined. For a leaf, pass empty lists.
  std::pair<Variable, Variable> forward(VariableSpan cs, VariableSpan hs, const Variable& x);
  std::pair<Variable, Variable> operator()(VariableSpan cs, VariableSpan hs, const Variable& x);

  /// The input's projection onto all gates. Its W is (4 * out_size, in_size).
  Linear W_x;
  /// The projection of the summed hidden states onto the candidate, input and output gates: W is
  /// (3 * out_size, out_size).
  Linear W_h_aio;
  /// The projection of a child's hidden state onto its forget gate. Its W is (out_size, out_size).
  Linear W_h_f;
  void visit(Visitor& visitor) override;
  CATENA_DETAIL_LINK()
};

/// An N-ary Tree-LSTM cell, for nodes with `n_ary` ordered children. The gates are `W_x(x)` plus `W_h[i](hs[i])` for
/// each child i, and go to `F::tree_lstm`. No size is lazy.
class NaryTreeLSTM : public Chain {
 public:
  NaryTreeLSTM(std::int64_t in_size, std::int64_t out_size, int n_ary = 2);

  /// Returns a node's cell state and hidden state from its input x (batch, in_size) and its children's cell states cs
  /// and hidden states hs. Every state is (batch, out_size). An undefined x or state counts as zeros, but one of them
  /// must be defined. For a leaf, pass empty lists.
  std::pair<Variable, Variable> forward(VariableSpan cs, VariableSpan hs, const Variable& x);
  std::pair<Variable, Variable> operator()(VariableSpan cs, VariableSpan hs, const Variable& x);

  /// The input's projection onto all gates. Its W is ((3 + n_ary) * out_size, in_size).
  Linear W_x;
  /// Each child's projection onto all gates, with W of ((3 + n_ary) * out_size, out_size). They are named "W_h1",
  /// "W_h2" and so on.
  std::vector<Linear> W_h;
  void visit(Visitor& visitor) override;
  CATENA_DETAIL_LINK()
};

}  // namespace catena::links
