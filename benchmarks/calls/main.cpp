// Catena's side of benchmarks/operations.
#include <catena/catena.hpp>

#include "inputs.hpp"

namespace calls {
namespace {

using namespace catena;
using Tensor = Variable;
using NoGraph = NoBackprop;

Tensor make_tensor(const Input& input, const std::vector<float>& values, const Dims& order) {
  const Dtype whole = input.kind == Kind::mask ? Dtype::bool_ : Dtype::int64;
  Dims inverse = order;
  for (std::size_t i = 0; i < order.size(); ++i) inverse[static_cast<std::size_t>(order[i])] = std::int64_t(i);
  const Array plain = make_array(values, Ints(input.shape)).astype(input.kind == Kind::real ? Dtype::float32 : whole);
  return {plain.transpose(order).contiguous().transpose(inverse), {.requires_grad = input.kind == Kind::real}};
}

// Returns a gradient for y, with its dtype and layout.
Tensor filled_like(const Tensor& y) {
  const Array gy = y.array() * 0;
  gy.copy_from(make_array(Input{{y.size()}}.values(77), y.shape()));
  return gy;
}

std::vector<float> elements_of(const Tensor& y) { return y.array().to_vector<float>(); }

Variables gradients_of(const Tensor& y, const std::vector<Tensor>& leaves, const Tensor& gy) {
  return grad({y}, leaves, {.grad_outputs = {gy}});
}

// Cuts the matrices (`first` is 1) or the biases (3) of `recurrent_inputs` into their gates.
F::NStepWeights by_gate(const std::vector<Tensor>& xs, std::size_t first, int gates) {
  F::NStepWeights lists;
  for (std::size_t i = first; i < xs.size(); i += 4) {
    lists.push_back(F::split_axis(xs[i], gates, 0));
    for (const Variable& gate : F::split_axis(xs[i + 1], gates, 0)) lists.back().push_back(gate);
  }
  return lists;
}

Tensor run_lstm(decltype(F::n_step_lstm) function, const std::vector<Tensor>& xs, int gates) {
  return F::stack(
      std::get<2>(function(1, 0, {}, {}, by_gate(xs, 1, gates), by_gate(xs, 3, gates), F::separate(xs[0]))));
}

Tensor run_rnn(auto function, const std::vector<Tensor>& xs, int gates, auto... activation) {
  return F::stack(
      function(1, 0, {}, by_gate(xs, 1, gates), by_gate(xs, 3, gates), F::separate(xs[0]), activation...).second);
}

}  // namespace
}  // namespace calls

#define CATENA CALL
#define TORCH(...)
#include "server.hpp"

int main(int argc, char** argv) try {
  return calls::serve({argv + 1, argv + argc});
} catch (const std::exception& error) {
  std::cerr << "catena-bench-calls: " << error.what() << '\n';
  return 1;
}
