#pragma once

#include <catena/links/linear.hpp>

namespace catena::links {

/// For GRU and StatelessGRU.
struct GRUOptions {
  ///@{
  /// For the weights on the input, and those on the state.
  Initializer init = initializers::LeCunNormal();
  Initializer inner_init = initializers::LeCunNormal();
  ///@}
  /// Fills the biases.
  Initializer bias_init = 0;
};

/// The weights of a GRU that resets the state before its matrix, and gives the candidate the share z. NStepGRU does
/// neither, so the two cannot exchange weights.
class GRUBase : public Chain {
 public:
  /// The input size comes from the first call.
  explicit GRUBase(std::int64_t out_size, const GRUOptions& options = {});
  GRUBase(std::int64_t in_size, std::int64_t out_size, const GRUOptions& options = {});

  ///@{
  /// Those on the input (W) and on the state (U), for the reset gate, the update gate and the candidate.
  Linear W_r;
  Linear U_r;
  Linear W_z;
  Linear U_z;
  Linear W;
  Linear U;
  ///@}
  void visit(Visitor& visitor) override;

 protected:
  /// Returns the new h.
  Variable step(const Variable& h, const Variable& x);
};

/// One step, with the state in the caller's hands.
class StatelessGRU : public GRUBase {
 public:
  using GRUBase::GRUBase;

  /// Returns the new h. Without an old one, the three links on the state are left out, with their biases.
  Variable forward(const Variable& h, const Variable& x) { return step(h, x); }
  Variable operator()(const Variable& h, const Variable& x);
  CATENA_LINK()
};

/// One step for each call. The state moves with the link, and is saved only in a trainer's snapshot.
class GRU : public GRUBase {
 public:
  using GRUBase::GRUBase;

  /// x may have fewer rows than before, as when sequences end. The state of the others stays.
  Variable forward(const Variable& x);
  /// It is copied to the link's device if need be.
  void set_state(const Variable& state);
  /// Starts new sequences.
  void reset_state() { h = Variable(); }

  /// Absent at the start.
  Variable h;
  void visit(Visitor& visitor) override;
  CATENA_LINK()
};

}  // namespace catena::links
