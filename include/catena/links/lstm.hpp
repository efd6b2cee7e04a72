#pragma once

#include <catena/links/linear.hpp>

namespace catena::links {

/// Options for LSTM and StatelessLSTM. Each weight initializer is called four times, on `out_size` rows each, so that
/// `Orthogonal` sees square blocks of the recurrent weights.
struct LSTMOptions {
  /// The initializer of the recurrent weights, `lateral.W`.
  Initializer lateral_init = initializers::LeCunNormal();
  /// The initializer of the input weights, `upward.W`.
  Initializer upward_init = initializers::LeCunNormal();
  /// The initializer of the biases of the candidate, the input gate and the output gate.
  Initializer bias_init = 0;
  /// The initializer of the forget gate's bias.
  Initializer forget_bias_init = 1;
};

/// The weights and the step that LSTM and StatelessLSTM share. The gates are interleaved as in `F::lstm`.
///
///     a, i, f, o = upward(x) + lateral(h)
///     c = sigmoid(i) * tanh(a) + sigmoid(f) * c
///     h = sigmoid(o) * tanh(c)
///
/// The input x is (batch, in_size). The cell state c and the hidden state h are (batch, out_size).
class LSTMBase : public Chain {
 public:
  /// Without `in_size`, the input size is lazy: the first call sets it.
  explicit LSTMBase(std::int64_t out_size, const LSTMOptions& options = {});
  LSTMBase(std::int64_t in_size, std::int64_t out_size, const LSTMOptions& options = {});

  /// The input's projection onto the gates. Its W is (4 * out_size, in_size).
  Linear upward;
  /// The hidden state's projection onto the gates. Its W is (4 * out_size, out_size), and it has no bias.
  Linear lateral;
  void visit(Visitor& visitor) override;

 protected:
  /// Takes one time step, and returns the new c and h.
  std::pair<Variable, Variable> step(const Variable& c, const Variable& h, const Variable& x);
};

/// An LSTM cell whose caller keeps the state and passes it to each call. LSTMBase gives the formula.
class StatelessLSTM : public LSTMBase {
 public:
  using LSTMBase::LSTMBase;

  /// Returns the new c and h, each (batch, out_size), for x (batch, in_size). An undefined c or h counts as zeros.
  std::pair<Variable, Variable> forward(const Variable& c, const Variable& h, const Variable& x) {
    return step(c, h, x);
  }
  std::pair<Variable, Variable> operator()(const Variable& c, const Variable& h, const Variable& x);
  CATENA_DETAIL_LINK()
};

/// An LSTM cell that keeps its own state and takes one time step per call. LSTMBase gives the formula. The state
/// follows the link to another device or dtype. A trainer's snapshot holds it, but a model file does not.
///
///     lstm.reset_state();
///     for (const Variable& x : steps) y = lstm(x);
class LSTM : public LSTMBase {
 public:
  using LSTMBase::LSTMBase;

  /// Advances the state by x (batch, in_size), and returns the new hidden state (batch, out_size). x may have fewer
  /// rows than the state, as when the last sequences of a batch have ended; the remaining rows of the state are kept.
  /// More rows than the state has are a ShapeError.
  Variable forward(const Variable& x);
  /// Sets c to `cell` and h to `output`, each (batch, out_size). They are copied to the link's device if they are
  /// elsewhere.
  void set_state(const Variable& cell, const Variable& output);
  /// Forgets the state, so that the next call starts new sequences.
  void reset_state() { c = h = Variable(); }

  ///@{
  /// The cell state and the hidden state, each (batch, out_size). They are undefined until the first step.
  Variable c;
  Variable h;
  ///@}
  void visit(Visitor& visitor) override;
  CATENA_DETAIL_LINK()
};

}  // namespace catena::links
