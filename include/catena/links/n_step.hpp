#pragma once

#include <catena/functions/recurrent.hpp>
#include <catena/links/link.hpp>

namespace catena::links {

/// Options for NStepLSTM, NStepGRU and the other NStep links.
struct NStepOptions {
  /// The dropout ratio between stacked layers.
  double dropout = 0;
  /// The initializer of the weights.
  Initializer initialW = initializers::LeCunNormal();
  /// The initializer of the biases.
  Initializer initial_bias = 0;
};

/// The parameters of one layer and direction of an NStep link. They are named "w0", "w1"... and "b0", "b1"..., in the
/// order of `F::NStepWeights`.
class NStepLayer : public Link {
 public:
  /// The weight matrices, each with `out_size` rows: one per gate for the input, then one per gate for the hidden
  /// state.
  std::vector<Parameter> w;
  /// The biases, (out_size,), one per matrix.
  std::vector<Parameter> b;

  void visit(Visitor& visitor) override;
  CATENA_DETAIL_LINK()

 private:
  friend class NStepBase;

  std::vector<Variable> hooked_matrices();
};

/// The base of the NStep links, which run stacked recurrent layers over whole sequences. The input xs is a list of
/// sequences, each (length, in_size), of any lengths and in any order. The output ys keeps that order, and each of its
/// elements is (length, directions * out_size). The initial states hx and cx and the final states hy and cy are
/// (n_layers * directions, sequences, out_size). An undefined initial state counts as zeros.
/// Each link is constructed from `(n_layers, in_size, out_size, options)`. Without `in_size`, the first call sets it.
///
///     L::NStepBiLSTM encoder(2, 128);
///     auto [hy, cy, ys] = encoder(xs);  // ys[i] is (length of xs[i], 256)
class NStepBase : public Chain {
 public:
  /// The weights of each layer and direction, at index `layer * directions + direction`. The index is also the name.
  std::vector<NStepLayer> layers;

  void visit(Visitor& visitor) override;

 protected:
  /// An internal description of the subclass. It is not part of the API.
  struct Kind {
    /// The class name that error messages use.
    const char* name;
    /// The type of the recurrent cell.
    detail::RecurrentCell cell;
    /// The number of directions: 1 or 2.
    int directions;
  };

  NStepBase(const Kind& kind, int n_layers, std::optional<std::int64_t> in_size, std::int64_t out_size,
            const NStepOptions& options);
  /// Runs over the sequences xs, and returns the final hidden state hy, the final cell state cy and the outputs ys.
  /// NStepBase gives the shapes.
  functions::NStepLstmResult run(const Variable& hx, const Variable& cx, VariableSpan xs);

 private:
  void init(std::int64_t in_size);

  Kind kind_;
  std::int64_t out_size_;
  double dropout_;
};

/// The base of the NStep links that have a cell state besides the hidden state: the LSTMs.
class NStepLSTMBase : public NStepBase {
 public:
  /// Runs over the sequences xs, and returns the final hidden state hy, the final cell state cy and the outputs ys.
  /// NStepBase gives the shapes.
  functions::NStepLstmResult forward(const Variable& hx, const Variable& cx, VariableSpan xs) {
    return run(hx, cx, xs);
  }
  functions::NStepLstmResult forward(VariableSpan xs) { return run({}, {}, xs); }
  functions::NStepLstmResult operator()(const Variable& hx, const Variable& cx, VariableSpan xs);
  functions::NStepLstmResult operator()(VariableSpan xs) { return (*this)({}, {}, xs); }

 protected:
  using NStepBase::NStepBase;
};

/// The base of the NStep links that have only a hidden state: the GRUs and the plain RNNs.
class NStepRNNBase : public NStepBase {
 public:
  /// Runs over the sequences xs, and returns the final hidden state hy and the outputs ys. NStepBase gives the shapes.
  functions::NStepResult forward(const Variable& hx, VariableSpan xs);
  functions::NStepResult forward(VariableSpan xs) { return forward({}, xs); }
  functions::NStepResult operator()(const Variable& hx, VariableSpan xs);
  functions::NStepResult operator()(VariableSpan xs) { return (*this)({}, xs); }

 protected:
  using NStepBase::NStepBase;
};

// NOLINTBEGIN(bugprone-macro-parentheses)
/// Declares one NStep link and its two constructors.
#define CATENA_N_STEP(Name, Base)                                                                      \
  class Name : public Base {                                                                           \
   public:                                                                                             \
    Name(int n_layers, std::int64_t out_size, const NStepOptions& options = {});                       \
    Name(int n_layers, std::int64_t in_size, std::int64_t out_size, const NStepOptions& options = {}); \
    using Base::operator();                                                                            \
    CATENA_DETAIL_LINK()                                                                               \
  };
// NOLINTEND(bugprone-macro-parentheses)
/// A multi-layer LSTM over whole sequences. NStepBase gives the arguments and shapes.
CATENA_N_STEP(NStepLSTM, NStepLSTMBase)
/// A bidirectional NStepLSTM.
CATENA_N_STEP(NStepBiLSTM, NStepLSTMBase)
/// A multi-layer GRU over whole sequences. NStepBase gives the arguments and shapes.
CATENA_N_STEP(NStepGRU, NStepRNNBase)
/// A bidirectional NStepGRU.
CATENA_N_STEP(NStepBiGRU, NStepRNNBase)
/// A multi-layer Elman RNN, `h = tanh(w0 x + b0 + w1 h + b1)`. NStepBase gives the arguments and shapes.
CATENA_N_STEP(NStepRNNTanh, NStepRNNBase)
/// A bidirectional NStepRNNTanh.
CATENA_N_STEP(NStepBiRNNTanh, NStepRNNBase)
/// A multi-layer Elman RNN, `h = relu(w0 x + b0 + w1 h + b1)`. NStepBase gives the arguments and shapes.
CATENA_N_STEP(NStepRNNReLU, NStepRNNBase)
/// A bidirectional NStepRNNReLU.
CATENA_N_STEP(NStepBiRNNReLU, NStepRNNBase)
#undef CATENA_N_STEP

}  // namespace catena::links
