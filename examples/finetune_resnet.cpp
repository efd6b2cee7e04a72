// Fine-tunes ResNet-18 on a folder of images, and exports it to ONNX.
#include <catena/pretrained.hpp>
#include <iostream>

#include "support/image_task.hpp"

using namespace catena;

namespace {

void run(const examples::Program& program, const examples::ImageSettings& settings, const std::string& weights) {
  const examples::ImageTask task(settings);
  L::Classifier<pretrained::ResNet> model(pretrained::ResNet(18));
  pretrained::ResNet& net = model.predictor;
  if (weights != "none") load(weights, net);
  net.fc = L::Linear(512, std::ssize(task.classes), {.initialW = initializers::Normal(0.01)});
  model.to(program.device());
  task.fine_tune(program, model, net.fc);

  save(program.output("model.safetensors"), net, {.naming = Naming::pytorch});
  task.export_model(program, net);
  std::cout << "Saved model.safetensors, model.onnx and classes.txt in " << program.out() << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  examples::ImageSettings settings;
  std::string weights;
  examples::Program program("finetune_resnet",
                            "Fine-tunes ResNet-18 on four fifths of your images, and exports it to ONNX.");
  program.required("--weights", weights, "model.safetensors of huggingface.co/timm/resnet18.a1_in1k, or 'none'");
  settings.add_options(program);
  return program.run(argc, argv, [&] { run(program, settings, weights); });
}
