#include <catena/links/n_step.hpp>

#include "functions/common.hpp"
#include "functions/sequence/recurrent.hpp"
#include "functions/sequence/steps.hpp"
#include "links/layers/layer_parts.hpp"
#include "links/layers/twins.hpp"
#include "links/model/define_link.hpp"
#include "platform/free_memory.hpp"

namespace catena::links {
namespace {

constexpr const char* weight_names[] = {"w0", "w1", "w2", "w3", "w4", "w5", "w6", "w7"};
constexpr const char* bias_names[] = {"b0", "b1", "b2", "b3", "b4", "b5", "b6", "b7"};

std::size_t count_layers(const char* link, int n_layers, int directions) {
  const std::int64_t count = positive(link, "n_layers", n_layers) * directions;
  detail::check_room(link, count, std::size(weight_names) * sizeof(detail::ParameterBody));
  return static_cast<std::size_t>(count);
}

}  // namespace

void NStepLayer::visit(Visitor& visitor) {
  for (std::size_t i = 0; i < std::min(w.size(), std::size(weight_names)); ++i) visitor(weight_names[i], w[i]);
  for (std::size_t i = 0; i < std::min(b.size(), std::size(bias_names)); ++i) visitor(bias_names[i], b[i]);
}

std::vector<Variable> NStepLayer::hooked_matrices() {
  std::vector<Variable> matrices;
  matrices.reserve(w.size());
  for (const Parameter& matrix : w) matrices.push_back(hooked(matrix));
  return matrices;
}

NStepBase::NStepBase(const Kind& kind, int n_layers, std::optional<std::int64_t> in_size, std::int64_t out_size,
                     const NStepOptions& options)
    : layers(count_layers(kind.name, n_layers, kind.directions)),
      kind_(kind),
      out_size_(positive(kind.name, "out_size", out_size)),
      dropout_(options.dropout) {
  F::check_dropout_ratio(kind.name, dropout_);
  const int gates = F::gate_count(kind.cell);
  const detail::ShapeRule on_input{Ints{out_size, detail::any_size}, detail::new_shape_group()};
  for (int index = 0; NStepLayer & layer : layers) {
    const bool is_first = index++ < kind.directions;
    for (int i = 0; i < 2 * gates; ++i) {
      const Parameter& w = layer.w.emplace_back(lazy_parameter(weight_names[i], options.initialW));
      if (i < gates && is_first) {
        expect_shape(w, on_input);
      } else {
        w.init({out_size, i >= gates ? out_size : out_size * kind.directions});
      }
      layer.b.emplace_back(companion(bias_names[i], w, options.initial_bias)).init({out_size});
    }
  }
  if (in_size) init(positive(kind.name, "in_size", *in_size));
}

void NStepBase::init(std::int64_t in_size) {
  for (const NStepLayer& layer : std::span(layers).first(static_cast<std::size_t>(kind_.directions))) {
    for (const Parameter& w : layer.w) init_lazy({&w}, {out_size_, in_size});
  }
}

void NStepBase::visit(Visitor& visitor) {
  twins::recurrent_stack(visitor, static_cast<int>(layers.size()) / kind_.directions, kind_.directions,
                         F::gate_count(kind_.cell));
  for (std::size_t i = 0; i < layers.size(); ++i) visitor(std::to_string(i), layers[i]);
}

F::NStepLstmResult NStepBase::run(const Variable& hx, const Variable& cx, VariableSpan xs) {
  const Ints lengths = F::lengths_of(kind_.name, xs);
  detail::check_ndim(kind_.name, "each sequence", xs[0].array(), 2);
  init(xs[0].shape()[1]);
  F::NStepWeights ws;
  F::NStepWeights bs;
  for (NStepLayer& layer : layers) {
    ws.push_back(layer.hooked_matrices());
    bs.emplace_back(layer.b.begin(), layer.b.end());
  }
  const F::RecurrentStack stack{
      kind_.name, kind_.cell, kind_.directions, static_cast<int>(layers.size()) / kind_.directions, dropout_, ws, bs};
  F::check_stack(stack, hx, cx, xs[0], lengths.size());

  const F::Packing packing(lengths, xs[0].device());
  const auto sorted = [&](const Variable& state) { return state.defined() ? packing.sort(state, 1) : state; };
  const auto [hy, cy, ys] =
      F::run_stack(stack, sorted(hx), sorted(cx), packing.pack(xs), packing.batch_sizes(), lengths.size());
  return {packing.unsort(hy, 1), cy.defined() ? packing.unsort(cy, 1) : cy, packing.unpack(ys)};
}

F::NStepLstmResult NStepLSTMBase::operator()(const Variable& hx, const Variable& cx, VariableSpan xs) {
  return detail::call_link(*this, [&] { return forward(hx, cx, xs); }, hx, cx, xs);
}

F::NStepResult NStepRNNBase::forward(const Variable& hx, VariableSpan xs) {
  auto [hy, cy, ys] = run(hx, {}, xs);
  return {hy, std::move(ys)};
}

F::NStepResult NStepRNNBase::operator()(const Variable& hx, VariableSpan xs) {
  return detail::call_link(*this, [&] { return forward(hx, xs); }, hx, xs);
}

CATENA_DEFINE_LINK(NStepLayer)

// NOLINTBEGIN(bugprone-macro-parentheses)
#define CATENA_DEFINE_N_STEP(Name, Base, cell, directions)                                              \
  Name::Name(int n_layers, std::int64_t out_size, const NStepOptions& options)                          \
      : Base({#Name, detail::RecurrentCell::cell, directions}, n_layers, {}, out_size, options) {}      \
  Name::Name(int n_layers, std::int64_t in_size, std::int64_t out_size, const NStepOptions& options)    \
      : Base({#Name, detail::RecurrentCell::cell, directions}, n_layers, in_size, out_size, options) {} \
  CATENA_DEFINE_LINK(Name)
// NOLINTEND(bugprone-macro-parentheses)
CATENA_DEFINE_N_STEP(NStepLSTM, NStepLSTMBase, lstm, 1)
CATENA_DEFINE_N_STEP(NStepBiLSTM, NStepLSTMBase, lstm, 2)
CATENA_DEFINE_N_STEP(NStepGRU, NStepRNNBase, gru, 1)
CATENA_DEFINE_N_STEP(NStepBiGRU, NStepRNNBase, gru, 2)
CATENA_DEFINE_N_STEP(NStepRNNTanh, NStepRNNBase, tanh, 1)
CATENA_DEFINE_N_STEP(NStepBiRNNTanh, NStepRNNBase, tanh, 2)
CATENA_DEFINE_N_STEP(NStepRNNReLU, NStepRNNBase, relu, 1)
CATENA_DEFINE_N_STEP(NStepBiRNNReLU, NStepRNNBase, relu, 2)

}  // namespace catena::links
