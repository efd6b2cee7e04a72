// The program of weight/main.cpp, with libtorch.
#include <torch/torch.h>

#include <iostream>

struct Net : torch::nn::Module {
  torch::nn::Linear hidden = register_module("hidden", torch::nn::Linear(32, 64));
  torch::nn::Linear out = register_module("out", torch::nn::Linear(64, 4));

  torch::Tensor forward(const torch::Tensor& x) { return out(torch::relu(hidden(x))); }
};

int main() try {
  Net net;
  torch::optim::Adam optimizer(net.parameters());
  const torch::Tensor loss = torch::cross_entropy_loss(net.forward(torch::randn({32, 32})), torch::randint(0, 4, {32}));
  loss.backward();
  optimizer.step();
  std::cout << loss.item<float>() << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
