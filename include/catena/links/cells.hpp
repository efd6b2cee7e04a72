#pragma once

#include <catena/links/linear.hpp>

// Rarer recurrent cells. x is (batch, in_size), and each state is (batch, out_size). The stateful ones treat their
// state as GRU does: it starts as zeros, follows the link, is held by a trainer's snapshot, and allows a shrinking
// batch.
namespace catena::links {

/// The weights and the step of the minimal gated unit, a GRU with a single gate.
///
///     f = sigmoid(W_f([h, x]))
///     h = f * tanh(W_h([f * h, x])) + (1 - f) * h
class MGUBase : public Chain {
 public:
  MGUBase(std::int64_t in_size, std::int64_t out_size);

  ///@{
  /// The layers of the gate and of the candidate, with weights (out_size, out_size + in_size).
  Linear W_f;
  Linear W_h;
  ///@}
  void visit(Visitor& visitor) override;

 protected:
  /// Takes one time step, and returns the new h. An undefined h stands for zeros.
  Variable step(const Variable& h, const Variable& x);
};

/// A minimal gated unit whose caller keeps the state.
class StatelessMGU : public MGUBase {
 public:
  using MGUBase::MGUBase;

  /// Returns the new h. An undefined h stands for zeros.
  Variable forward(const Variable& h, const Variable& x) { return step(h, x); }
  CATENA_DETAIL_LINK()
};

/// A minimal gated unit that keeps its own state.
class StatefulMGU : public MGUBase {
 public:
  using MGUBase::MGUBase;

  /// Advances the state by x, and returns the new hidden state.
  Variable forward(const Variable& x);
  /// Sets h to `state`, which is copied to the link's device if it is elsewhere.
  void set_state(const Variable& state);
  /// Forgets the state, so that the next call starts new sequences.
  void reset_state() { h = Variable(); }

  /// The hidden state. It is undefined until the first step.
  Variable h;
  void visit(Visitor& visitor) override;
  CATENA_DETAIL_LINK()
};

/// The layers and the state that the two LSTM variants share. Their gates are in the order of `F::lstm`.
class LSTMVariant : public Chain {
 public:
  /// Advances the state by x, and returns the new hidden state.
  Variable forward(const Variable& x);
  /// Sets the state, which is copied to the link's device if it is elsewhere.
  void set_state(const Variable& cell, const Variable& hidden);
  /// Forgets the state, so that the next call starts new sequences.
  void reset_state() { c = h = Variable(); }

  ///@{
  /// The layers that compute all gates from the input and, without a bias, from the hidden state.
  Linear upward;
  Linear lateral;
  ///@}
  ///@{
  /// The cell state and the hidden state. They are undefined until the first step.
  Variable c;
  Variable h;
  ///@}
  void visit(Visitor& visitor) override;

 protected:
  LSTMVariant(std::int64_t in_size, std::int64_t out_size);

  /// Returns the new c and h, from the gates before their activations and from the present state.
  virtual std::pair<Variable, Variable> advance(const Variable& gates, const Variable& cell,
                                                const Variable& hidden) = 0;
};

/// An LSTM whose gates also see the cell state: the input and forget gates the old one, and the output gate the new
/// one.
class StatefulPeepholeLSTM : public LSTMVariant {
 public:
  StatefulPeepholeLSTM(std::int64_t in_size, std::int64_t out_size);

  ///@{
  /// The layers from the cell state to the input, forget and output gates. They have no bias.
  Linear peep_i;
  Linear peep_f;
  Linear peep_o;
  ///@}
  void visit(Visitor& visitor) override;
  CATENA_DETAIL_LINK()

 private:
  std::pair<Variable, Variable> advance(const Variable& gates, const Variable& cell, const Variable& hidden) override;
};

/// Options for StatefulZoneoutLSTM.
struct ZoneoutOptions {
  ///@{
  /// The probability that an element of c, or of h, keeps its old value in a training step.
  double c_ratio = 0.5;
  double h_ratio = 0.5;
  ///@}
};

/// An LSTM that applies `F::zoneout` to both of its states.
class StatefulZoneoutLSTM : public LSTMVariant {
 public:
  StatefulZoneoutLSTM(std::int64_t in_size, std::int64_t out_size, const ZoneoutOptions& options = {});
  CATENA_DETAIL_LINK()

 private:
  std::pair<Variable, Variable> advance(const Variable& gates, const Variable& cell, const Variable& hidden) override;

  ZoneoutOptions options_;
};

}  // namespace catena::links
