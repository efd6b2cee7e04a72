// For benchmarks/epochs: prints the seconds that one thread takes to make the batches of an example's epoch.
#include <catena/catena.hpp>
#include <iostream>

#include "../timing.hpp"
#include "support/cifar_images.hpp"

using namespace catena;

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments.size() != 3)
    throw ValueError("the arguments are `mnist` or `cifar`, the data's folder and the batch size");
  const bool is_cifar = arguments[0] == "cifar";
  const auto [train, test] = is_cifar ? datasets::load_cifar10(arguments[1]) : datasets::load_mnist(arguments[1]);
  const Dataset parts[] = {is_cifar ? Dataset(TransformDataset(train, examples::augmented)) : train,
                           is_cifar ? Dataset(TransformDataset(test, examples::standardized)) : test};
  set_num_threads(1);
  const auto make_batches = [&] {
    for (const Dataset& part : parts) {
      SerialIterator batches(part, std::stoi(arguments[2]));
      while (batches.epoch() == 0) concat_examples(batches.next());
    }
  };
  std::cout << bench::mean_ms(make_batches, 500) / 1000 << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << "catena-bench-feeding: " << error.what() << '\n';
  return 1;
}
