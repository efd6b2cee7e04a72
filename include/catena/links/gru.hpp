#pragma once

#include <catena/links/linear.hpp>

namespace catena::links {

/// Options for GRU and StatelessGRU.
struct GRUOptions {
  ///@{
  /// The initializers of the input weights (`init`) and of the recurrent weights (`inner_init`).
  Initializer init = initializers::LeCunNormal();
  Initializer inner_init = initializers::LeCunNormal();
  ///@}
  /// The initializer of all six biases.
  Initializer bias_init = 0;
  /// If true, the reset gate comes after the recurrent matrix, `r * U(h)`, as in PyTorch's GRUCell. An undefined state
  /// then counts as zeros.
  bool reset_after = false;
};

/// The weights and the step that GRU and StatelessGRU share. x is (batch, in_size), and h is (batch, out_size).
///
///     r = sigmoid(W_r(x) + U_r(h))
///     z = sigmoid(W_z(x) + U_z(h))
///     h = z * tanh(W(x) + U(r * h)) + (1 - z) * h
///
/// NStepGRU applies r after the recurrent matrix and swaps z with 1 - z, so the two cannot exchange weights.
class GRUBase : public Chain {
 public:
  /// Without `in_size`, the input size is lazy: the first call sets it.
  explicit GRUBase(std::int64_t out_size, const GRUOptions& options = {});
  GRUBase(std::int64_t in_size, std::int64_t out_size, const GRUOptions& options = {});

  ///@{
  /// The layers of the reset gate r, the update gate z and the candidate. Those named W read the input and have weights
  /// (out_size, in_size). Those named U read the state and have weights (out_size, out_size).
  Linear W_r;
  Linear U_r;
  Linear W_z;
  Linear U_z;
  Linear W;
  Linear U;
  ///@}
  void visit(Visitor& visitor) override;

 protected:
  /// Takes one time step, and returns the new h.
  Variable step(const Variable& h, const Variable& x);

 private:
  bool reset_after_;
};

/// A gated recurrent unit whose caller keeps the state and passes it to each call. GRUBase gives the formula.
class StatelessGRU : public GRUBase {
 public:
  using GRUBase::GRUBase;

  /// Returns the new h (batch, out_size) for x (batch, in_size). If h is undefined, the result is
  /// `sigmoid(W_z(x)) * tanh(W(x))`. Unlike with an h of zeros, the biases of the U layers then play no part.
  Variable forward(const Variable& h, const Variable& x) { return step(h, x); }
  Variable operator()(const Variable& h, const Variable& x);
  CATENA_DETAIL_LINK()
};

/// A gated recurrent unit that keeps its own state and takes one time step per call. GRUBase gives the formula. The
/// state follows the link to another device or dtype. A trainer's snapshot holds it, but a model file does not.
class GRU : public GRUBase {
 public:
  using GRUBase::GRUBase;

  /// Advances the state by x (batch, in_size), and returns the new hidden state (batch, out_size). x may have fewer
  /// rows than the state, as when the last sequences of a batch have ended; the remaining rows of the state are kept.
  /// More rows than the state has are a ShapeError.
  Variable forward(const Variable& x);
  /// Sets h to `state` (batch, out_size), which is copied to the link's device if it is elsewhere.
  void set_state(const Variable& state);
  /// Forgets the state, so that the next call starts new sequences.
  void reset_state() { h = Variable(); }

  /// The hidden state, (batch, out_size). It is undefined until the first step.
  Variable h;
  void visit(Visitor& visitor) override;
  CATENA_DETAIL_LINK()
};

}  // namespace catena::links
