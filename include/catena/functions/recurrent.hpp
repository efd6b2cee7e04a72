#pragma once

#include <catena/autograd/variable.hpp>
#include <tuple>
#include <utility>
#include <vector>

namespace catena::detail {
enum class RecurrentCell : std::uint8_t { tanh, relu, gru, lstm };
}

namespace catena::functions {

/// One step of an LSTM, from the cell (batch, size, ...) and the gates x (batch, 4 * size, ...), to the new cell and
/// the output. The gates are interleaved: candidate, input, forget and output for each unit in turn. If x has fewer
/// rows, the other rows of the cell pass through.
std::pair<Variable, Variable> lstm(const Variable& c_prev, const Variable& x);

/// The same for a node with the cells `cs` of its children. The gates are blocks: candidate, input, output, and a
/// forget gate for each child.
std::pair<Variable, Variable> tree_lstm(VariableSpan cs, const Variable& x);

/// For each layer and direction, the matrices (size, in) or the biases (size) of the gates: first those for the input,
/// then those for the state. An LSTM's gates are input, forget, candidate and output; a GRU's reset, update and
/// candidate.
using NStepWeights = std::vector<std::vector<Variable>>;

///@{
/// The last states, and the outputs: (hy, cy, ys) and (hy, ys).
using NStepLstmResult = std::tuple<Variable, Variable, std::vector<Variable>>;
using NStepResult = std::pair<Variable, std::vector<Variable>>;
///@}

/// That of a plain recurrent layer.
enum class RnnActivation : std::uint8_t { tanh, relu };

// Stacked recurrent layers over steps xs, which <catena/functions/sequence.hpp> explains. The first states hx and cx
// are (layers * directions, batch, size), or absent for zeros. Dropout acts between layers.

///@{
/// Stacked recurrent layers. Those with `bi` run in both directions, and join the two outputs.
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

}  // namespace catena::functions
