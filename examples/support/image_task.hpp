// What the examples that fine-tune an image classifier share: the data, the training loop and the export.
#pragma once

#include <catena/catena.hpp>
#include <iostream>

#include "support/program.hpp"
#include "support/text_file.hpp"

namespace examples {

using namespace catena;

struct ImageSettings {
  void add_options(Program& program) {
    program.required("--data", data, "A folder with a subfolder for each class, or a list of paths and class names");
    program.option("--encoding", encoding, "The list's encoding, if it is not Unicode");
    program.option("--epochs", epochs, "Passes over the training images");
    program.option("--batch-size", batch_size, "Images in a step", 2);
    program.option("--size", size, "The side of the images that the network sees");
    program.option("--rate", rate, "The learning rate at the start");
  }

  std::string data;
  std::string encoding;
  int epochs = 5;
  int batch_size = 32;
  int size = 224;
  double rate = 3e-4;
};

inline Array like_imagenet(const Array& image) {
  return transforms::normalize(image, {0.485, 0.456, 0.406}, {0.229, 0.224, 0.225});
}

/// Four fifths of the images, with random crops and flips, are for training.
struct ImageTask {
  explicit ImageTask(const ImageSettings& given) : settings(given) {
    const int size = settings.size;
    const LabeledImageDataset images(settings.data, {.image = {.min_side = 2 * size}, .encoding = settings.encoding});
    classes = images.classes();
    if (classes.size() < 2) throw ValueError("'" + settings.data + "' needs at least two named classes");
    std::cout << images.size() << " images in " << classes.size() << " classes\n";
    const auto [train_images, test_images] = datasets::split_dataset_random(images, images.size() * 4 / 5);
    train_set = TransformDataset(train_images, [size](const Array& image) {
      return like_imagenet(transforms::random_flip(transforms::random_resized_crop(image, size, {.min_area = 0.5})));
    });
    test_set = TransformDataset(test_images, [size](const Array& image) {
      return like_imagenet(transforms::center_crop(transforms::scale(image, size), size));
    });
  }

  /// The new `head` of the classifier starts from scratch, so it learns faster.
  template <class Classifier>
  void fine_tune(const Program& program, Classifier& model, const Link& head) const {
    optimizers::Adam optimizer(model, {.alpha = settings.rate, .weight_decay = 0.01});
    for (const Parameter& param : head.params()) optimizer.rule(param).set_hyperparam("eta", 30);

    const std::int64_t steps = settings.epochs * train_set->size() / settings.batch_size + 1;
    Trainer trainer(StandardUpdater(MultithreadIterator(*train_set, settings.batch_size), optimizer, model),
                    {.stop = epochs(settings.epochs), .out = program.out()});
    trainer.extend(
        extensions::Evaluator(MultithreadIterator(*test_set, settings.batch_size, {.repeat = false}), model));
    trainer.extend(extensions::CosineShift("alpha", steps));
    show_progress(trainer, {"main/loss", "main/accuracy", "validation/main/accuracy"});
    program.train(trainer, epochs(1), 1);
  }

  /// Writes model.onnx and classes.txt.
  template <class Network>
  void export_model(const Program& program, Network& net) const {
    onnx::export_model(program.output("model.onnx"), net,
                       {zeros({1, 3, settings.size, settings.size}, Dtype::float32, program.device())},
                       {.input_names = {"images"}, .output_names = {"scores"}});
    std::string lines;
    for (const std::string& name : classes) lines += name + '\n';
    write_text(program.output("classes.txt"), lines);
  }

  ImageSettings settings;
  std::vector<std::string> classes;
  std::optional<Dataset> train_set;
  std::optional<Dataset> test_set;
};

}  // namespace examples
