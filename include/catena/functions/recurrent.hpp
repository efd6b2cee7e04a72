#pragma once

#include <catena/autograd/variable.hpp>
#include <tuple>
#include <utility>
#include <vector>

namespace catena::detail {
enum class RecurrentCell : std::uint8_t { tanh, relu, gru, lstm };
}

namespace catena::functions {

/// One step of an LSTM, without its weights. Returns the new cell state
/// `c = tanh(a) * sigmoid(i) + c_prev * sigmoid(f)` and the output `h = tanh(c) * sigmoid(o)`. c_prev, c and h are
/// (batch, size, ...). x is (batch, 4 * size, ...) and holds the gates' pre-activations interleaved along axis 1: a, i,
/// f and o of unit 0, then those of unit 1, and so on.
///
/// x may have fewer rows than c_prev, for sequences that have ended. Then h has as many rows as x, and the remaining
/// rows of c are those of c_prev.
std::pair<Variable, Variable> lstm(const Variable& c_prev, const Variable& x);

/// One node of a Tree-LSTM with n children, whose cell states `cs` are each (batch, size, ...). Returns the cell state
/// `c = tanh(a) * sigmoid(i) + sum(cs[k] * sigmoid(f[k]))` and the output `h = tanh(c) * sigmoid(o)`, both of that
/// shape. x is (batch, (3 + n) * size, ...) and holds consecutive blocks along axis 1: a, i, o, and a forget gate
/// `f[k]` for each child.
std::pair<Variable, Variable> tree_lstm(VariableSpan cs, const Variable& x);

/// The weights or the biases of stacked recurrent layers. Entry `layer * directions + direction` lists one variable per
/// gate for the layer's input, then one per gate for its hidden state. The matrices are (size, in) for the input and
/// (size, size) for the state, and the biases are (size). Above the first layer, `in` is `directions * size`.
///
/// An LSTM's gates are input, forget, candidate and output, in that order. A GRU's are reset, update and candidate. A
/// plain RNN has one.
using NStepWeights = std::vector<std::vector<Variable>>;

///@{
/// What the `n_step` functions return: (hy, cy, ys) for an LSTM, and (hy, ys) otherwise. The final hidden and cell
/// states hy and cy are (layers * directions, batch, size). ys holds the top layer's output for each time step, as
/// (rows, directions * size).
using NStepLstmResult = std::tuple<Variable, Variable, std::vector<Variable>>;
using NStepResult = std::pair<Variable, std::vector<Variable>>;
///@}

/// The activation function of `n_step_rnn` and `n_step_birnn`.
enum class RnnActivation : std::uint8_t { tanh, relu };

// <catena/functions/sequence.hpp> explains how a batch of sequences is laid out as time steps.

///@{
/// Run `n_layers` stacked recurrent layers over a batch of sequences. `xs[t]` is (rows, in), with a row for each
/// sequence that is longer than t, the longest first; `transpose_sequence` makes such a list. The initial hidden and
/// cell states hx and cx are (layers * directions, batch, size), or `{}` for zeros. NStepWeights describes the weights
/// ws and the biases bs. In training mode, dropout applies to the input of every layer but the first. The functions
/// with `bi` are bidirectional, and concatenate the forward and the backward output.
///
///     auto [hy, cy, ys] = F::n_step_lstm(2, 0.0, {}, {}, ws, bs, F::transpose_sequence(sequences));
NStepLstmResult n_step_lstm(int n_layers, double dropout_ratio, const Variable& hx, const Variable& cx,
                            const NStepWeights& ws, const NStepWeights& bs, VariableSpan xs);
NStepLstmResult n_step_bilstm(int n_layers, double dropout_ratio, const Variable& hx, const Variable& cx,
                              const NStepWeights& ws, const NStepWeights& bs, VariableSpan xs);
NStepResult n_step_gru(int n_layers, double dropout_ratio, const Variable& hx, const NStepWeights& ws,
                       const NStepWeights& bs, VariableSpan xs);
NStepResult n_step_bigru(int n_layers, double dropout_ratio, const Variable& hx, const NStepWeights& ws,
                         const NStepWeights& bs, VariableSpan xs);
NStepResult n_step_rnn(int n_layers, double dropout_ratio, const Variable& hx, const NStepWeights& ws,
                       const NStepWeights& bs, VariableSpan xs, RnnActivation activation = RnnActivation::tanh);
NStepResult n_step_birnn(int n_layers, double dropout_ratio, const Variable& hx, const NStepWeights& ws,
                         const NStepWeights& bs, VariableSpan xs, RnnActivation activation = RnnActivation::tanh);
///@}

/// The S-LSTM cell of a binary tree, which returns the new c and h. The children's cells are (batch, size, ...), and x1
/// and x2 are (batch, 4 * size, ...) with their gates in the order of `lstm`. The output gate is the sigmoid of the sum
/// of both children's.
std::pair<Variable, Variable> slstm(const Variable& c_prev1, const Variable& c_prev2, const Variable& x1,
                                    const Variable& x2);

}  // namespace catena::functions
