// Asks a build without optional parts for each of them, and prints the answers. Its argument is the folder of the
// tests.
#include <catena/catena.hpp>
#include <catena/text/tokenizer.hpp>
#include <functional>
#include <iostream>

using namespace catena;

int main(int argc, char** argv) {
  const std::string tests = argv[argc - 1];
  const std::vector<std::function<void()>> requests{
      [] { write_image("image.png", zeros({3, 2, 2})); },
      [] { save_array("array.h5", zeros({1})); },
      [&] { const Tokenizer tokenizer(tests + "/pretrained/fixtures/gpt2"); },
      [] { F::svd(ones({20, 20})); },
      [] { get_device("cuda:0"); },
      [] { get_device("opencl:0"); }};
  for (const auto& request : requests) {
    try {
      request();
    } catch (const Error& error) {
      std::cout << error.what() << '\n';
    }
  }
}
