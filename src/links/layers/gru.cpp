#include <catena/functions/activation.hpp>
#include <catena/functions/math.hpp>
#include <catena/links/gru.hpp>

#include "functions/common.hpp"
#include "links/layers/layer_parts.hpp"
#include "links/layers/recurrent_state.hpp"
#include "links/layers/twins.hpp"
#include "links/model/define_link.hpp"

namespace catena::links {
namespace {

Linear on_input(std::int64_t size, const GRUOptions& options) {
  return Linear(positive("GRU", "out_size", size), {false, options.init, options.bias_init});
}

Linear on_state(std::int64_t size, const GRUOptions& options) {
  return {size, size, {false, options.inner_init, options.bias_init}};
}

}  // namespace

GRUBase::GRUBase(std::int64_t out_size, const GRUOptions& options)
    : W_r(on_input(out_size, options)),
      U_r(on_state(out_size, options)),
      W_z(on_input(out_size, options)),
      U_z(on_state(out_size, options)),
      W(on_input(out_size, options)),
      U(on_state(out_size, options)),
      reset_after_(options.reset_after) {
  expect_same_shape({&W_r.W, &W_z.W, &W.W}, Ints{out_size, detail::any_size});
}

GRUBase::GRUBase(std::int64_t in_size, std::int64_t out_size, const GRUOptions& options) : GRUBase(out_size, options) {
  init_lazy({&W_r.W, &W_z.W, &W.W}, {out_size, positive("GRU", "in_size", in_size)});
}

void GRUBase::visit(Visitor& visitor) {
  twins::gru_cell(visitor, reset_after_);
  detail::visit_members(visitor, "W_r, U_r, W_z, U_z, W, U", W_r, U_r, W_z, U_z, W, U);
}

Variable GRUBase::step(const Variable& h, const Variable& x) {
  const Variable update = W_z(x);
  const Variable candidate = W(x);
  if (!h.defined() && !reset_after_) {
    init_lazy({&W_r.W}, W.W.shape());
    return F::sigmoid(update) * F::tanh(candidate);
  }
  const Variable old = h.defined() ? h : Variable(F::zeros_as(update, update.shape()));
  detail::check_shape("GRU", "h", old.array(), update.shape());
  const Variable reset = F::sigmoid(W_r(x) + U_r(old));
  const Variable recalled = reset_after_ ? reset * U(old) : U(reset * old);
  return F::linear_interpolate(F::sigmoid(update + U_z(old)), F::tanh(candidate + recalled), old);
}

Variable StatelessGRU::operator()(const Variable& h, const Variable& x) {
  return detail::call_link(*this, [&] { return forward(h, x); }, h, x);
}

Variable GRU::forward(const Variable& x) {
  Variable y = step(active_rows("GRU", h, x), x);
  h = with_rows(h, y);
  return y;
}

void GRU::set_state(const Variable& state) { h = state_on(U.W.device(), state); }

void GRU::visit(Visitor& visitor) {
  GRUBase::visit(visitor);
  carry_state(visitor, "h", h, U.W);
}

CATENA_DEFINE_LINK(StatelessGRU)
CATENA_DEFINE_LINK(GRU)

}  // namespace catena::links
