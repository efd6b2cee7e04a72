#include <catena/functions/activation.hpp>
#include <catena/functions/math.hpp>
#include <catena/functions/noise.hpp>
#include <catena/functions/recurrent.hpp>
#include <catena/links/cells.hpp>

#include "links/layers/layer_parts.hpp"
#include "links/layers/recurrent_state.hpp"
#include "links/model/define_link.hpp"

namespace catena::links {
namespace {

// The rows of a state that x continues, or zeros if there is no state yet.
Variable continued(const char* link, const Variable& state, const Variable& x, std::int64_t size) {
  Variable rows = active_rows(link, state, x);
  if (!rows.defined()) return F::zeros_as(x, {x.shape()[0], size});
  detail::check_shape(link, "the state", rows.array(), {x.shape()[0], size});
  return rows;
}

Linear square_layer(std::int64_t size) { return {size, size, {.nobias = true}}; }

}  // namespace

MGUBase::MGUBase(std::int64_t in_size, std::int64_t out_size)
    : W_f(positive("MGU", "in_size", in_size) + positive("MGU", "out_size", out_size), out_size),
      W_h(in_size + out_size, out_size) {}

void MGUBase::visit(Visitor& visitor) { detail::visit_members(visitor, "W_f, W_h", W_f, W_h); }

Variable MGUBase::step(const Variable& h, const Variable& x) {
  const std::int64_t size = W_f.W.shape()[0];
  if (!h.defined()) return step(continued("MGU", h, x, size), x);
  detail::check_ndim("MGU", "x", x.array(), 2);
  detail::check_shape("MGU", "h", h.array(), {x.shape()[0], size});
  const Variable gate = F::sigmoid(W_f(F::concat({h, x}, 1)));
  return F::linear_interpolate(gate, F::tanh(W_h(F::concat({gate * h, x}, 1))), h);
}

Variable StatefulMGU::forward(const Variable& x) {
  Variable y = step(active_rows("MGU", h, x), x);
  h = with_rows(h, y);
  return y;
}

void StatefulMGU::set_state(const Variable& state) { h = state_on(W_f.W.device(), state); }

void StatefulMGU::visit(Visitor& visitor) {
  MGUBase::visit(visitor);
  detail::LazyShapes::declare(visitor, &h, {detail::any_size, W_f.W.shape()[0]});
  visitor.carried("h", h);
}

LSTMVariant::LSTMVariant(std::int64_t in_size, std::int64_t out_size)
    : upward(in_size, 4 * positive("LSTM", "out_size", out_size)), lateral(out_size, 4 * out_size, {.nobias = true}) {}

Variable LSTMVariant::forward(const Variable& x) {
  const std::int64_t size = lateral.W.shape()[1];
  const Variable hidden = continued("LSTM", h, x, size);
  const Variable gates = h.defined() ? upward(x) + lateral(hidden) : upward(x);
  auto [cell, y] = advance(gates, continued("LSTM", c, x, size), hidden);
  c = with_rows(c, cell);
  h = with_rows(h, y);
  return y;
}

void LSTMVariant::set_state(const Variable& cell, const Variable& hidden) {
  c = state_on(lateral.W.device(), cell);
  h = state_on(lateral.W.device(), hidden);
}

void LSTMVariant::visit(Visitor& visitor) {
  detail::visit_members(visitor, "upward, lateral", upward, lateral);
  carry_state(visitor, "c", c, lateral.W);
  carry_state(visitor, "h", h, lateral.W);
}

StatefulPeepholeLSTM::StatefulPeepholeLSTM(std::int64_t in_size, std::int64_t out_size)
    : LSTMVariant(in_size, out_size),
      peep_i(square_layer(out_size)),
      peep_f(square_layer(out_size)),
      peep_o(square_layer(out_size)) {}

void StatefulPeepholeLSTM::visit(Visitor& visitor) {
  LSTMVariant::visit(visitor);
  detail::visit_members(visitor, "peep_i, peep_f, peep_o", peep_i, peep_f, peep_o);
}

std::pair<Variable, Variable> StatefulPeepholeLSTM::advance(const Variable& gates, const Variable& cell,
                                                            const Variable& /*hidden*/) {
  const std::vector<Variable> gate = F::separate(F::reshape(gates, detail::join(cell.shape(), 4)), 2);
  const Variable next =
      F::tanh(gate[0]) * F::sigmoid(gate[1] + peep_i(cell)) + F::sigmoid(gate[2] + peep_f(cell)) * cell;
  return {next, F::sigmoid(gate[3] + peep_o(next)) * F::tanh(next)};
}

StatefulZoneoutLSTM::StatefulZoneoutLSTM(std::int64_t in_size, std::int64_t out_size, const ZoneoutOptions& options)
    : LSTMVariant(in_size, out_size), options_(options) {
  detail::check_fraction("StatefulZoneoutLSTM", "c_ratio", options.c_ratio);
  detail::check_fraction("StatefulZoneoutLSTM", "h_ratio", options.h_ratio);
}

std::pair<Variable, Variable> StatefulZoneoutLSTM::advance(const Variable& gates, const Variable& cell,
                                                           const Variable& hidden) {
  const auto [next, y] = F::lstm(cell, gates);
  return {F::zoneout(cell, next, options_.c_ratio), F::zoneout(hidden, y, options_.h_ratio)};
}

CATENA_DEFINE_LINK(StatelessMGU)
CATENA_DEFINE_LINK(StatefulMGU)
CATENA_DEFINE_LINK(StatefulPeepholeLSTM)
CATENA_DEFINE_LINK(StatefulZoneoutLSTM)

}  // namespace catena::links
