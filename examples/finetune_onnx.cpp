// Imports an image classifier from ONNX, gives it a new head, fine-tunes it on a folder of images, and exports it
// again.
#include <algorithm>
#include <catena/catena.hpp>
#include <iostream>

#include "support/image_task.hpp"

using namespace catena;

namespace {

// The value that is computed just before the classifier's last linear layer.
std::string find_features(const std::string& path) {
  const auto values = onnx::inspect_model(path).values;
  const auto is_head = [](const auto& value) { return value.second == "Gemm" || value.second == "MatMul"; };
  const auto head = std::ranges::find_if(values.rbegin(), values.rend(), is_head);
  if (head == values.rend() || head + 1 == values.rend())
    throw ValueError("'" + path + "' does not end in a linear layer; name the value to cut it at with --features");
  return (head + 1)->first;
}

void run(const examples::Program& program, const examples::ImageSettings& settings, const std::string& path,
         const std::string& given) {
  const examples::ImageTask task(settings);
  const std::string features = given.empty() ? find_features(path) : given;
  std::cout << "The new head reads '" << features << "'\n";
  L::Classifier<Sequential> model(
      Sequential(onnx::import_model(path, {.outputs = {features}, .check_shapes = false}),
                 L::Linear(std::ssize(task.classes), {.initialW = initializers::Normal(0.01)})));
  model.to(program.device());
  task.fine_tune(program, model, model.predictor.get<L::Linear>(1));
  task.export_model(program, model.predictor);
  std::cout << "Saved model.onnx and classes.txt in " << program.out() << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  examples::ImageSettings settings;
  std::string model;
  std::string features;
  examples::Program program("finetune_onnx",
                            "Gives an ONNX classifier a new head, and fine-tunes it on four fifths of your images.");
  program.required("--model", model, "An ONNX file that takes images as ImageNet's classifiers do");
  program.option("--features", features,
                 "The value that the new head reads; the default is the one before the last linear layer");
  settings.add_options(program);
  return program.run(argc, argv, [&] { run(program, settings, model, features); });
}
