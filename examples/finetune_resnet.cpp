// Fine-tunes ResNet-18 on a folder of images, and exports it to ONNX.
#include <catena/pretrained.hpp>
#include <iostream>

#include "support/program.hpp"
#include "support/text_file.hpp"

using namespace catena;

namespace {

struct Settings {
  std::string weights;
  std::string data;
  std::string encoding;
  int epochs = 5;
  int batch_size = 32;
  int size = 224;
  double rate = 3e-4;
};

Array like_imagenet(const Array& image) {
  return transforms::normalize(image, {0.485, 0.456, 0.406}, {0.229, 0.224, 0.225});
}

void write_classes(const std::string& path, const std::vector<std::string>& classes) {
  std::string lines;
  for (const std::string& name : classes) lines += name + '\n';
  examples::write_text(path, lines);
}

void run(const examples::Program& program, const Settings& settings) {
  const LabeledImageDataset images(settings.data,
                                   {.image = {.min_side = 2 * settings.size}, .encoding = settings.encoding});
  if (images.classes().size() < 2) throw ValueError("'" + settings.data + "' needs at least two named classes");
  std::cout << images.size() << " images in " << images.classes().size() << " classes\n";
  const auto [train_images, test_images] = datasets::split_dataset_random(images, images.size() * 4 / 5);
  const TransformDataset train_set(train_images, [&](const Array& image) {
    return like_imagenet(
        transforms::random_flip(transforms::random_resized_crop(image, settings.size, {.min_area = 0.5})));
  });
  const TransformDataset test_set(test_images, [&](const Array& image) {
    return like_imagenet(transforms::center_crop(transforms::scale(image, settings.size), settings.size));
  });

  L::Classifier<pretrained::ResNet> model(pretrained::ResNet(18));
  pretrained::ResNet& net = model.predictor;
  if (settings.weights != "none") load(settings.weights, net);
  net.fc = L::Linear(512, std::ssize(images.classes()), {.initialW = initializers::Normal(0.01)});
  model.to(program.device());
  optimizers::Adam optimizer(model, {.alpha = settings.rate, .weight_decay = 0.01});
  for (const Parameter& param : net.fc.params())
    optimizer.rule(param).set_hyperparam("eta", 30);  // the new head starts from scratch, so it learns faster

  const std::int64_t steps = settings.epochs * train_set.size() / settings.batch_size + 1;
  Trainer trainer(StandardUpdater(MultithreadIterator(train_set, settings.batch_size), optimizer, model),
                  {.stop = epochs(settings.epochs), .out = program.out()});
  trainer.extend(extensions::Evaluator(MultithreadIterator(test_set, settings.batch_size, {.repeat = false}), model));
  trainer.extend(extensions::CosineShift("alpha", steps));
  examples::show_progress(trainer, {"main/loss", "main/accuracy", "validation/main/accuracy"});
  program.train(trainer, epochs(1), 1);

  save(program.output("model.safetensors"), net, {.naming = Naming::pytorch});
  onnx::export_model(program.output("model.onnx"), net,
                     {zeros({1, 3, settings.size, settings.size}, Dtype::float32, program.device())},
                     {.input_names = {"images"}, .output_names = {"scores"}});
  write_classes(program.output("classes.txt"), images.classes());
  std::cout << "Saved model.safetensors, model.onnx and classes.txt in " << program.out() << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  Settings settings;
  examples::Program program("finetune_resnet",
                            "Fine-tunes ResNet-18 on four fifths of your images, and exports it to ONNX.");
  program.required("--weights", settings.weights,
                   "model.safetensors of huggingface.co/timm/resnet18.a1_in1k, or 'none'");
  program.required("--data", settings.data,
                   "A folder with a subfolder for each class, or a list of paths and class names");
  program.option("--encoding", settings.encoding, "The list's encoding, if it is not Unicode");
  program.option("--epochs", settings.epochs, "Passes over the training images");
  program.option("--batch-size", settings.batch_size, "Images in a step", 2);
  program.option("--size", settings.size, "The side of the images that the network sees");
  program.option("--rate", settings.rate, "The learning rate at the start");
  return program.run(argc, argv, [&] { run(program, settings); });
}
