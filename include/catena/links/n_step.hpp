#pragma once

#include <catena/functions/recurrent.hpp>
#include <catena/links/link.hpp>

namespace catena::links {

/// For NStepLSTM and its kin.
struct NStepOptions {
  /// Between layers.
  double dropout = 0;
  /// Fills the weights.
  Initializer initialW = initializers::LeCunNormal();
  /// Fills the bias.
  Initializer initial_bias = 0;
};

/// The weights "w0", "w1"... and "b0", "b1"... of one layer and direction, in the order of `F::NStepWeights`.
class NStepLayer : public Link {
 public:
  /// The matrices.
  std::vector<Parameter> w;
  /// The biases.
  std::vector<Parameter> b;

  void visit(Visitor& visitor) override;
  CATENA_LINK()
};

/// Stacked recurrent layers over whole sequences. These come as a list of (length, in_size), in any order and of any
/// lengths, and so do the outputs. The states are (n_layers * directions, sequences, out_size); absent ones are zeros.
class NStepBase : public Chain {
 public:
  /// Named "0", "1" and so on: `layer * directions + direction`.
  std::vector<NStepLayer> layers;

  void visit(Visitor& visitor) override;

 protected:
  /// Not API.
  struct Kind {
    /// For messages.
    const char* name;
    /// The kind of step.
    detail::RecurrentCell cell;
    /// 1 or 2.
    int directions;
  };

  NStepBase(const Kind& kind, int n_layers, std::optional<std::int64_t> in_size, std::int64_t out_size,
            const NStepOptions& options);
  /// Returns hy, cy and ys.
  functions::NStepLstmResult run(const Variable& hx, const Variable& cx, VariableSpan xs);

 private:
  void init(std::int64_t in_size);

  Kind kind_;
  std::int64_t out_size_;
  double dropout_;
};

/// Those layers that have a cell besides their output.
class NStepLSTMBase : public NStepBase {
 public:
  /// Returns hy, cy and ys.
  functions::NStepLstmResult forward(const Variable& hx, const Variable& cx, VariableSpan xs) {
    return run(hx, cx, xs);
  }
  functions::NStepLstmResult forward(VariableSpan xs) { return run({}, {}, xs); }
  functions::NStepLstmResult operator()(const Variable& hx, const Variable& cx, VariableSpan xs);
  functions::NStepLstmResult operator()(VariableSpan xs) { return (*this)({}, {}, xs); }

 protected:
  using NStepBase::NStepBase;
};

/// Those that have not.
class NStepRNNBase : public NStepBase {
 public:
  /// Returns hy and ys.
  functions::NStepResult forward(const Variable& hx, VariableSpan xs);
  functions::NStepResult forward(VariableSpan xs) { return forward({}, xs); }
  functions::NStepResult operator()(const Variable& hx, VariableSpan xs);
  functions::NStepResult operator()(VariableSpan xs) { return (*this)({}, xs); }

 protected:
  using NStepBase::NStepBase;
};

// NOLINTBEGIN(bugprone-macro-parentheses)
/// Each takes (n_layers, in_size, out_size, options). Without in_size, that comes from the first call.
#define CATENA_N_STEP(Name, Base, cell, directions)                                                       \
  class Name : public Base {                                                                              \
   public:                                                                                                \
    Name(int n_layers, std::int64_t out_size, const NStepOptions& options = {})                           \
        : Base({#Name, detail::RecurrentCell::cell, directions}, n_layers, {}, out_size, options) {}      \
    Name(int n_layers, std::int64_t in_size, std::int64_t out_size, const NStepOptions& options = {})     \
        : Base({#Name, detail::RecurrentCell::cell, directions}, n_layers, in_size, out_size, options) {} \
    using Base::operator();                                                                               \
    CATENA_LINK()                                                                                         \
  };
// NOLINTEND(bugprone-macro-parentheses)
/// LSTM layers.
CATENA_N_STEP(NStepLSTM, NStepLSTMBase, lstm, 1)
/// LSTM layers in both directions.
CATENA_N_STEP(NStepBiLSTM, NStepLSTMBase, lstm, 2)
/// GRU layers.
CATENA_N_STEP(NStepGRU, NStepRNNBase, gru, 1)
/// GRU layers in both directions.
CATENA_N_STEP(NStepBiGRU, NStepRNNBase, gru, 2)
/// Plain layers with tanh.
CATENA_N_STEP(NStepRNNTanh, NStepRNNBase, tanh, 1)
/// The same in both directions.
CATENA_N_STEP(NStepBiRNNTanh, NStepRNNBase, tanh, 2)
/// Plain layers with relu.
CATENA_N_STEP(NStepRNNReLU, NStepRNNBase, relu, 1)
/// The same in both directions.
CATENA_N_STEP(NStepBiRNNReLU, NStepRNNBase, relu, 2)
#undef CATENA_N_STEP

}  // namespace catena::links
