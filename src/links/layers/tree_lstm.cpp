#include <catena/functions/math.hpp>
#include <catena/functions/recurrent.hpp>
#include <catena/links/tree_lstm.hpp>

#include "functions/common.hpp"
#include "links/layers/layer_parts.hpp"
#include "links/model/define_link.hpp"
#include "platform/free_memory.hpp"

namespace catena::links {
namespace {

// Computes the input's contribution to the gates. An absent input counts as zeros.
Variable input_gates(std::string_view link, Linear& weights, VariableSpan cs, VariableSpan hs, const Variable& x) {
  if (cs.size() != hs.size())
    detail::fail<ValueError>("{}: there are {} cells but {} outputs", link, cs.size(), hs.size());
  if (x.defined()) return weights(x);
  for (const VariableSpan states : {cs, hs}) {
    for (const Variable& state : states) {
      if (!state.defined()) continue;
      detail::check_ndim(link, "a child's state", state.array(), 2);
      return weights(F::zeros_as(state, {state.shape()[0], weights.W.shape()[1]}));
    }
  }
  detail::fail<ValueError>("{}: the input and all states are absent, so the batch size is unknown", link);
}

// Checks the children's states, and replaces the absent ones with zeros.
Variables filled_states(std::string_view link, VariableSpan states, const Variable& gates, std::int64_t size) {
  const Shape shape{gates.shape()[0], size};
  Variables filled;
  for (const Variable& state : states) {
    filled.push_back(state.defined() ? state : F::zeros_as(gates, shape));
    detail::check_shape(link, "a child's state", filled.back().array(), shape);
  }
  return filled;
}

}  // namespace

ChildSumTreeLSTM::ChildSumTreeLSTM(std::int64_t in_size, std::int64_t out_size)
    : W_x(in_size, Shape{4, positive("ChildSumTreeLSTM", "out_size", out_size)}.total_size()),
      W_h_aio(out_size, 3 * out_size, {.nobias = true}),
      W_h_f(out_size, out_size, {.nobias = true}) {}

std::pair<Variable, Variable> ChildSumTreeLSTM::forward(VariableSpan cs, VariableSpan hs, const Variable& x) {
  constexpr const char* name = "ChildSumTreeLSTM";
  const std::int64_t size = W_h_f.W.shape()[0];
  const std::vector<Variable> own = F::split_axis(input_gates(name, W_x, cs, hs, x), {3 * size}, 1);
  if (hs.empty()) return F::tree_lstm({}, own[0]);
  const Variables outputs = filled_states(name, hs, own[0], size);
  Variables gates{own[0] + W_h_aio(F::add(outputs))};
  for (const Variable& h : outputs) gates.push_back(own[1] + W_h_f(h));
  return F::tree_lstm(filled_states(name, cs, own[0], size), F::concat(gates));
}

std::pair<Variable, Variable> ChildSumTreeLSTM::operator()(VariableSpan cs, VariableSpan hs, const Variable& x) {
  return detail::call_link(*this, [&] { return forward(cs, hs, x); }, cs, hs, x);
}

NaryTreeLSTM::NaryTreeLSTM(std::int64_t in_size, std::int64_t out_size, int n_ary)
    : W_x(in_size, Shape{3 + positive("NaryTreeLSTM", "n_ary", n_ary), positive("NaryTreeLSTM", "out_size", out_size)}
                       .total_size()) {
  detail::check_room("NaryTreeLSTM", n_ary, static_cast<std::size_t>(W_x.b.array().nbytes()));
  while (std::ssize(W_h) < n_ary) W_h.emplace_back(out_size, W_x.b.size(), LinearOptions{.nobias = true});
}

std::pair<Variable, Variable> NaryTreeLSTM::forward(VariableSpan cs, VariableSpan hs, const Variable& x) {
  constexpr const char* name = "NaryTreeLSTM";
  const std::int64_t size = W_h[0].W.shape()[1];
  Variable gates = input_gates(name, W_x, cs, hs, x);
  if (hs.empty()) return F::tree_lstm({}, F::split_axis(gates, {3 * size}, 1)[0]);
  if (hs.size() != W_h.size())
    detail::fail<ValueError>("{}: there are {} children but n_ary is {}", name, hs.size(), W_h.size());
  for (std::size_t i = 0; i < hs.size(); ++i) {
    if (!hs[i].defined()) continue;
    detail::check_shape(name, "a child's state", hs[i].array(), {gates.shape()[0], size});
    gates += W_h[i](hs[i]);
  }
  return F::tree_lstm(filled_states(name, cs, gates, size), gates);
}

std::pair<Variable, Variable> NaryTreeLSTM::operator()(VariableSpan cs, VariableSpan hs, const Variable& x) {
  return detail::call_link(*this, [&] { return forward(cs, hs, x); }, cs, hs, x);
}

void NaryTreeLSTM::visit(Visitor& visitor) {
  visitor("W_x", W_x);
  for (std::size_t i = 0; i < W_h.size(); ++i) visitor(detail::format("W_h{}", i + 1), W_h[i]);
}

CATENA_DEFINE_MEMBERS(ChildSumTreeLSTM, W_x, W_h_aio, W_h_f)
CATENA_DEFINE_LINK(NaryTreeLSTM)

}  // namespace catena::links
