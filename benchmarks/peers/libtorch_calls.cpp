// libtorch's side of benchmarks/operations.
#include <ATen/ATen.h>
#include <torch/autograd.h>
#include <torch/nn/functional/activation.h>
#include <torch/nn/functional/normalization.h>

#include "../calls/inputs.hpp"

namespace calls {
namespace {

namespace nn = torch::nn::functional;
using at::Tensor;
using NoGraph = at::NoGradGuard;

Tensor make_tensor(const Input& input, const std::vector<float>& values, const Dims& order) {
  const at::ScalarType whole = input.kind == Kind::mask ? at::kBool : at::kLong;
  const Tensor x = torch::empty_permuted(input.shape, order, input.kind == Kind::real ? at::kFloat : whole);
  return x.copy_(at::tensor(values).view(input.shape)).requires_grad_(input.kind == Kind::real);
}

// Returns a gradient for y, with its dtype and layout.
Tensor filled_like(const Tensor& y) {
  return at::empty_like(y).copy_(at::tensor(Input{{y.numel()}}.values(77)).view(y.sizes()));
}

std::vector<float> elements_of(const Tensor& y) {
  const Tensor plain = y.detach().to(at::kFloat).contiguous();
  return {plain.data_ptr<float>(), plain.data_ptr<float>() + plain.numel()};
}

// Catena's `grad` gives each gradient memory of its own, as `backward` does in both frameworks. So this copies one that
// is only a view of gy or of another gradient.
std::vector<Tensor> gradients_of(const Tensor& y, const std::vector<Tensor>& leaves, const Tensor& gy) {
  std::vector<Tensor> gradients = torch::autograd::grad({y}, leaves, {gy}, false, false, /*allow_unused=*/true);
  for (Tensor& gx : gradients) {
    const auto is_shared = [&](const Tensor& other) {
      return &other != &gx && other.defined() && gx.is_alias_of(other);
    };
    if (gx.defined() &&
        (!gx.is_non_overlapping_and_dense() || is_shared(gy) || std::ranges::any_of(gradients, is_shared)))
      gx = gx.clone();
  }
  return gradients;
}

// PyTorch has no such function for the CPU, so this is what its LSTMCell does after the products.
Tensor lstm_without_weights(const Tensor& c, const Tensor& x) {
  const std::vector<Tensor> gates = x.unflatten(1, {-1, 4}).unbind(2);
  return (gates[0].tanh() * gates[1].sigmoid() + c * gates[2].sigmoid()).tanh() * gates[3].sigmoid();
}

// These run one layer on `recurrent_inputs`.

bool is_bidirectional(at::TensorList xs) { return xs.size() > 5; }
Tensor no_state(at::TensorList xs) { return at::zeros({is_bidirectional(xs) ? 2 : 1, xs[0].size(1), xs[0].size(2)}); }

Tensor run_lstm(at::TensorList xs) {
  return std::get<0>(at::lstm(xs[0], {no_state(xs), no_state(xs)}, xs.slice(1), true, 1, 0, at::GradMode::is_enabled(),
                              is_bidirectional(xs), false));
}

Tensor run_gru(at::TensorList xs) {
  return std::get<0>(at::gru(xs[0], no_state(xs), xs.slice(1), true, 1, 0, true, is_bidirectional(xs), false));
}

Tensor run_rnn(at::TensorList xs) {
  return std::get<0>(at::rnn_tanh(xs[0], no_state(xs), xs.slice(1), true, 1, 0, true, is_bidirectional(xs), false));
}

}  // namespace
}  // namespace calls

#define CATENA(...)
#define TORCH CALL
#include "../calls/server.hpp"

int main(int argc, char** argv) {
  at::globalContext().setFlushDenormal(true);
  return calls::serve({argv + 1, argv + argc});
}
