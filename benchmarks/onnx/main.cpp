// Runs one job on an imported model. beside_runtime.py compares the results with ONNX Runtime's and PyTorch's.
#include <algorithm>
#include <catena/catena.hpp>
#include <chrono>
#include <iostream>

using namespace catena;

namespace {

// The median of the calls in two seconds, after three that warm up.
double milliseconds(onnx::ImportedModel& model, const NamedVariables& inputs) {
  const EvalMode evaluating;
  const NoBackprop no_graph;
  for (int run = 0; run < 3; ++run) model(inputs);
  std::vector<double> times;
  for (double total = 0; total < 2000; total += times.back()) {
    const auto start = std::chrono::steady_clock::now();
    model(inputs);
    times.push_back(std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

// Trains on the images "x" and their "labels", in float64.
std::map<std::string, Array> gradients(onnx::ImportedModel& model, const NamedVariables& inputs) {
  model.to(Dtype::float64);
  F::softmax_cross_entropy(model(F::cast(inputs.at("x"), Dtype::float64)), inputs.at("labels")).backward();
  std::map<std::string, Array> found;
  for (const auto& [path, parameter] : model.namedparams()) found[path.substr(1)] = parameter.grad();
  return found;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3 && argc != 4) throw ValueError("usage: catena-bench-onnx MODEL INPUTS [GRADIENTS]");
  onnx::ImportedModel model = onnx::import_model(argv[1]);
  NamedVariables inputs;
  for (const auto& [name, array] : load_arrays(argv[2])) inputs[name] = array;
  if (argc == 4) {
    save_arrays(argv[3], gradients(model, inputs));
  } else {
    std::cout << milliseconds(model, inputs) << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
