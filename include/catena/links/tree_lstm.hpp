#pragma once

#include <catena/links/linear.hpp>

// Both take the cells and the outputs of a node's children, and its input, and return its cell and output. Any of
// those may be absent, and counts as zeros.
namespace catena::links {

/// For any number of children, in no order.
class ChildSumTreeLSTM : public Chain {
 public:
  ChildSumTreeLSTM(std::int64_t in_size, std::int64_t out_size);

  /// Returns the node's cell and output.
  std::pair<Variable, Variable> forward(VariableSpan cs, VariableSpan hs, const Variable& x);
  std::pair<Variable, Variable> operator()(VariableSpan cs, VariableSpan hs, const Variable& x);

  /// From the input to all gates.
  Linear W_x;
  /// From the sum of the children to the candidate, input and output gates.
  Linear W_h_aio;
  /// From each child to its forget gate.
  Linear W_h_f;
  CATENA_MEMBERS(W_x, W_h_aio, W_h_f)
};

/// For `n_ary` children, each with weights of its own. Empty lists stand for a leaf.
class NaryTreeLSTM : public Chain {
 public:
  NaryTreeLSTM(std::int64_t in_size, std::int64_t out_size, int n_ary = 2);

  /// Returns the node's cell and output.
  std::pair<Variable, Variable> forward(VariableSpan cs, VariableSpan hs, const Variable& x);
  std::pair<Variable, Variable> operator()(VariableSpan cs, VariableSpan hs, const Variable& x);

  /// From the input to all gates.
  Linear W_x;
  /// Named "W_h1", "W_h2" and so on.
  std::vector<Linear> W_h;
  void visit(Visitor& visitor) override;
  CATENA_LINK()
};

}  // namespace catena::links
