// A small training program. peers/libtorch_small.cpp is the same with libtorch.
#include <catena/catena.hpp>
#include <iostream>

using namespace catena;

struct Net : Chain {
  L::Linear hidden{32, 64};
  L::Linear out{64, 4};
  CATENA_MEMBERS(hidden, out)

  Variable forward(const Variable& x) { return out(F::relu(hidden(x))); }
};

int main() try {
  Net net;
  optimizers::Adam optimizer(net);
  const Array x = random::normal({32, 32});
  const Array t = random::randint(0, 4, {32});
  const Variable loss = optimizer.update([&] { return F::softmax_cross_entropy(net(x), t); });
  std::cout << loss.array().item<float>() << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
