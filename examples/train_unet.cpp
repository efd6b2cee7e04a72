// Semantic segmentation with a small U-Net (Ronneberger and others, 2015), on generated pictures of discs and squares.
#include <catena/catena.hpp>
#include <iostream>

#include "support/program.hpp"

using namespace catena;

namespace {

struct Settings {
  int examples = 512;
  int epochs = 8;
};

constexpr std::int64_t side = 48;
constexpr std::int64_t classes = 3;  // the background, discs and squares

// The colours are random, so only its outline tells what a shape is.
Example make_picture() {
  const Variable steps = arange(side, Dtype::float32);
  const std::vector<Variable> grid = F::meshgrid({steps, steps});
  Variable image = random::uniform({3, 1, 1}, {.high = 0.3}) + zeros({3, side, side});
  Variable mask = zeros({side, side}, Dtype::int32);
  for (const int label : {1, 2}) {
    const std::vector<float> drawn = random::uniform({3}).to_vector<float>();
    const Variable across = F::absolute(grid[0] - (8 + 32 * drawn[0]));
    const Variable down = F::absolute(grid[1] - (8 + 32 * drawn[1]));
    const Variable distance = label == 1 ? F::sqrt(across * across + down * down) : F::maximum(across, down);
    const Variable inside = distance < 5 + 4 * drawn[2];
    image = F::where(inside, random::uniform({3, 1, 1}, {.low = 0.4}), image);
    mask = F::where(inside, full({}, label, Dtype::int32), mask);
  }
  return {image.array() + random::normal({3, side, side}) * 0.03, mask.array()};
}

TupleDataset make_pictures(int count) {
  std::vector<Example> pictures;
  while (std::ssize(pictures) < count) pictures.push_back(make_picture());
  return TupleDataset(concat_examples(pictures).arrays());
}

// The mask moves with the image. The loss ignores the corners that a rotation brings into view.
Example augmented(const Example& example) {
  const transforms::Annotated moved = transforms::Annotated{.image = example[0], .mask = example[1], .mask_fill = -1}
                                          .random_rotation(15)
                                          .random_resized_crop(side, {.min_area = 0.7, .max_aspect = 1})
                                          .random_flip({.vertical = true});
  return {transforms::color_jitter(moved.image, {.brightness = 0.2, .contrast = 0.2, .hue = 0.5}), moved.mask};
}

Sequential stage(int channels) {
  const L::ConvolutionOptions same_size{.ksize = 3, .pad = 1, .nobias = true};
  return Sequential(L::Convolution2D(channels, same_size), L::BatchNormalization(), F::relu,
                    L::Convolution2D(channels, same_size), L::BatchNormalization(), F::relu);
}

struct UNet : Chain {
  Sequential down1 = stage(16), down2 = stage(32), middle = stage(64), up2 = stage(32), up1 = stage(16);
  L::Convolution2D out{classes, {.ksize = 1}};
  CATENA_MEMBERS(down1, down2, middle, up2, up1, out)

  Variable forward(const Variable& x) {
    const Variable fine = down1(x);
    const Variable coarse = down2(F::max_pooling_2d(fine, {.ksize = 2}));
    const Variable h = middle(F::max_pooling_2d(coarse, {.ksize = 2}));
    return out(up1(joined(up2(joined(h, coarse)), fine)));
  }

  static Variable joined(const Variable& h, const Variable& skip) {
    return F::concat({F::resize_images(h, {skip.shape()[2], skip.shape()[3]}), skip});
  }
};

Array coloured(const Variable& masks) { return F::one_hot(masks, classes).array().transpose({0, 3, 1, 2}); }

void run(const examples::Program& program, const Settings& settings) {
  const TransformDataset train(make_pictures(settings.examples), augmented);
  const TupleDataset test = make_pictures(64);
  UNet model;
  model.to(program.device());
  const auto loss = [&](const Variable& images, const Variable& masks) {
    const Variable scores = model(images);
    // The intersection over union of the shapes is a ratio of two sums over all batches.
    const Variable found = F::cast(F::argmax(scores, 1), Dtype::int32);
    const auto count = [](const Variable& is_so) { return F::sum(F::cast(is_so, Dtype::float32)).array(); };
    report("intersection", count((found == masks) & (masks > 0)), &model);
    report("union", count((masks > 0) | ((found > 0) & (masks == 0))), &model);
    return F::softmax_cross_entropy(scores, masks);
  };
  Trainer trainer(StandardUpdater(MultithreadIterator(train, 16), optimizers::Adam(model, {.alpha = 0.005}), loss),
                  {.stop = epochs(settings.epochs), .out = program.out()});
  trainer.extend(extensions::Evaluator(SerialIterator(test, 16, {.repeat = false}), model, loss));
  trainer.extend(extensions::MicroAverage("validation/main/intersection", "validation/main/union", "validation/iou"));
  trainer.extend(extensions::ExponentialShift("alpha", 0.75), {.trigger = epochs(1)});
  examples::show_progress(trainer, {"main/loss", "validation/main/loss", "validation/iou"});
  program.train(trainer);
  save(program.output("model.npz"), model);

  const EvalMode evaluating;
  const Batch shown = concat_examples(SerialIterator(test, 8, {.shuffle = false}).next(), {.device = model.device()});
  const Variable rows = F::concat({shown[0], coloured(shown[1]), coloured(F::argmax(model(shown[0]), 1))}, 0);
  write_image_sheet(program.output("masks.png"), rows.array(), {.columns = 8});
  std::cout << "Pictures, their masks and the predicted ones are in " << program.output("masks.png") << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  Settings settings;
  examples::Program program("train_unet", "Learns to mark the discs and the squares in generated pictures.");
  program.option("--examples", settings.examples, "How many pictures to train on");
  program.option("--epochs", settings.epochs, "Passes over the training data");
  return program.run(argc, argv, [&] { run(program, settings); });
}
