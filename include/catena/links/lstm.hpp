#pragma once

#include <catena/links/linear.hpp>

namespace catena::links {

/// The first two fill a quarter of the rows at a time, so that an orthogonal matrix is square.
struct LSTMOptions {
  /// Fills the weights on the state.
  Initializer lateral_init = initializers::LeCunNormal();
  /// Fills those on the input.
  Initializer upward_init = initializers::LeCunNormal();
  /// Fills the biases of the other gates.
  Initializer bias_init = 0;
  /// Fills that of the forget gate.
  Initializer forget_bias_init = 1;
};

/// The weights of an LSTM, with the gates in the order of `F::lstm`.
class LSTMBase : public Chain {
 public:
  /// The input size comes from the first call.
  explicit LSTMBase(std::int64_t out_size, const LSTMOptions& options = {});
  LSTMBase(std::int64_t in_size, std::int64_t out_size, const LSTMOptions& options = {});

  /// From the input to the gates.
  Linear upward;
  /// From the state to the gates.
  Linear lateral;
  void visit(Visitor& visitor) override;

 protected:
  /// Returns the new c and h.
  std::pair<Variable, Variable> step(const Variable& c, const Variable& h, const Variable& x);
};

/// One step, with the state in the caller's hands.
class StatelessLSTM : public LSTMBase {
 public:
  using LSTMBase::LSTMBase;

  /// Returns the new c and h. Absent ones are zeros.
  std::pair<Variable, Variable> forward(const Variable& c, const Variable& h, const Variable& x) {
    return step(c, h, x);
  }
  std::pair<Variable, Variable> operator()(const Variable& c, const Variable& h, const Variable& x);
  CATENA_LINK()
};

/// One step for each call. The state moves with the link, and is saved only in a trainer's snapshot.
class LSTM : public LSTMBase {
 public:
  using LSTMBase::LSTMBase;

  /// x may have fewer rows than before, as when sequences end. The state of the others stays.
  Variable forward(const Variable& x);
  /// They are copied to the link's device if need be.
  void set_state(const Variable& cell, const Variable& output);
  /// Starts new sequences.
  void reset_state() { c = h = Variable(); }

  ///@{
  /// Absent at the start.
  Variable c;
  Variable h;
  ///@}
  void visit(Visitor& visitor) override;
  CATENA_LINK()
};

}  // namespace catena::links
