#include <catena/functions/recurrent.hpp>
#include <catena/links/lstm.hpp>

#include "links/layers/layer_parts.hpp"
#include "links/layers/recurrent_state.hpp"
#include "links/layers/twins.hpp"
#include "links/model/define_link.hpp"

namespace catena::links {
namespace {

std::int64_t gate_units(std::int64_t out_size) { return Shape{4, positive("LSTM", "out_size", out_size)}.total_size(); }

// Runs an initializer on each quarter of the rows separately, so that it sees the shape of one gate's matrix.
Initializer in_quarters(const Initializer& initializer) {
  const auto fill = [initializer](const Array& weights) {
    const Array quarters = weights.reshape({4, -1, weights.shape()[1]});
    for (int i = 0; i < 4; ++i) initializer(quarters[i]);
  };
  return {fill, initializer.dtype()};
}

// The four gates are interleaved, and the forget gate, number 2, has an initializer of its own.
Initializer gate_biases(const LSTMOptions& options) {
  return [usual = options.bias_init, forget = options.forget_bias_init](const Array& biases) {
    for (int gate = 0; gate < 4; ++gate) {
      biases[Slice{gate, {}, 4}] =
          detail::generate_as(gate == 2 ? forget : usual, {biases.size() / 4}, biases.device(), biases.dtype());
    }
  };
}

}  // namespace

LSTMBase::LSTMBase(std::int64_t out_size, const LSTMOptions& options)
    : upward(gate_units(out_size),
             {.initialW = in_quarters(options.upward_init), .initial_bias = gate_biases(options)}),
      lateral(out_size, gate_units(out_size), {.nobias = true, .initialW = in_quarters(options.lateral_init)}) {}

LSTMBase::LSTMBase(std::int64_t in_size, std::int64_t out_size, const LSTMOptions& options)
    : LSTMBase(out_size, options) {
  upward.W.init({gate_units(out_size), positive("LSTM", "in_size", in_size)});
}

void LSTMBase::visit(Visitor& visitor) {
  twins::lstm_cell(visitor);
  visitor("upward", upward);
  visitor("lateral", lateral);
}

std::pair<Variable, Variable> LSTMBase::step(const Variable& c, const Variable& h, const Variable& x) {
  Variable gates = upward(x);
  const Shape state{gates.shape()[0], gates.shape()[1] / 4};
  if (h.defined()) {
    detail::check_shape("LSTM", "h", h.array(), state);
    gates += lateral(h);
  }
  return F::lstm(c.defined() ? c : F::zeros_as(gates, state), gates);
}

std::pair<Variable, Variable> StatelessLSTM::operator()(const Variable& c, const Variable& h, const Variable& x) {
  return detail::call_link(*this, [&] { return forward(c, h, x); }, c, h, x);
}

Variable LSTM::forward(const Variable& x) {
  auto [cell, output] = step(c, active_rows("LSTM", h, x), x);
  h = with_rows(h, output);
  c = cell;
  return output;
}

void LSTM::set_state(const Variable& cell, const Variable& output) {
  std::tie(c, h) = std::pair(state_on(lateral.W.device(), cell), state_on(lateral.W.device(), output));
}

void LSTM::visit(Visitor& visitor) {
  LSTMBase::visit(visitor);
  carry_state(visitor, "c", c, lateral.W);
  carry_state(visitor, "h", h, lateral.W);
}

CATENA_DEFINE_LINK(StatelessLSTM)
CATENA_DEFINE_LINK(LSTM)

}  // namespace catena::links
