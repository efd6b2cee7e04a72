#include "models.hpp"

namespace bench {
namespace {

L::Convolution2D same_size(int in, int out) { return {in, out, {.ksize = 3, .pad = 1}}; }

Sequential unet_stage(int in, int out) {
  return Sequential(same_size(in, out), L::GroupNormalization(8, out), F::silu, same_size(out, out),
                    L::GroupNormalization(8, out), F::silu);
}

struct UNet : Chain {
  Sequential down1 = unet_stage(3, 32), down2 = unet_stage(32, 64), middle = unet_stage(64, 128);
  Sequential up2 = unet_stage(192, 64), up1 = unet_stage(96, 32);
  L::Convolution2D out{32, 5, {.ksize = 1}};
  Array x = random::normal({4, 3, 64, 64});
  Array t = random::randint(0, 5, {4, 64, 64});
  CATENA_MEMBERS(down1, down2, middle, up2, up1, out, x, t)

  Variable forward() {
    const Variable fine = down1(x);
    const Variable coarse = down2(F::max_pooling_2d(fine, {.ksize = 2}));
    Variable h = middle(F::max_pooling_2d(coarse, {.ksize = 2}));
    h = up2(F::concat({F::resize_images(h, 32), coarse}));
    return F::softmax_cross_entropy(out(up1(F::concat({F::resize_images(h, 64), fine}))), t);
  }
};

Sequential normalized(int in, int out, int ksize, int stride = 1, int groups = 1) {
  return Sequential(
      L::Convolution2D(in, out, {.ksize = ksize, .stride = stride, .pad = ksize / 2, .groups = groups, .nobias = true}),
      L::BatchNormalization(out));
}

struct InvertedResidual : Chain {
  InvertedResidual(int in, int out)
      : body(normalized(in, 6 * in, 1), F::relu6, normalized(6 * in, 6 * in, 3, in == out ? 1 : 2, 6 * in), F::relu6,
             normalized(6 * in, out, 1)) {}

  Sequential body;
  CATENA_MEMBERS(body)

  Variable forward(const Variable& x) {
    const Variable y = body(x);
    return y.shape() == x.shape() ? x + y : y;
  }
};

struct MobileNet : Chain {
  Sequential body{normalized(3, 16, 3, 2),  F::relu6,
                  InvertedResidual(16, 24), InvertedResidual(24, 24),
                  InvertedResidual(24, 32), InvertedResidual(32, 32),
                  InvertedResidual(32, 64), InvertedResidual(64, 64)};
  L::Linear out{64, 100};
  Array x = random::normal({16, 3, 96, 96});
  Array t = random::randint(0, 100, {16});
  CATENA_MEMBERS(body, out, x, t)

  Variable forward() { return F::softmax_cross_entropy(out(F::mean(body(x), {.axis = {2, 3}})), t); }
};

L::Deconvolution2D doubling(int in, int out) { return {in, out, {.ksize = 4, .stride = 2, .pad = 1}}; }

struct ImageGenerator : Chain {
  Sequential body{L::Deconvolution2D(100, 256, {.ksize = 4}),
                  L::BatchNormalization(256),
                  F::relu,
                  doubling(256, 128),
                  L::BatchNormalization(128),
                  F::relu,
                  doubling(128, 64),
                  L::BatchNormalization(64),
                  F::relu,
                  doubling(64, 3),
                  F::tanh};
  Array z = random::normal({32, 100, 1, 1});
  Array t = random::normal({32, 3, 32, 32});
  CATENA_MEMBERS(body, z, t)

  Variable forward() { return F::mean_squared_error(body(z), t); }
};

// Pads by reflection, and normalizes each channel of each image.
Sequential style_layer(int in, int out, int stride = 1) {
  const auto reflect = [](const Variable& x) {
    return F::pad(x, {{0, 0}, {0, 0}, {1, 1}, {1, 1}}, {.mode = F::PadMode::reflect});
  };
  return Sequential(reflect, L::Convolution2D(in, out, {.ksize = 3, .stride = stride}), L::GroupNormalization(out, out),
                    F::relu);
}

struct StyleTransfer : Chain {
  Sequential down{style_layer(3, 32), style_layer(32, 64, 2)};
  Sequential residual{style_layer(64, 64), style_layer(64, 64)};
  Sequential up{style_layer(64, 32), same_size(32, 3)};
  Array x = random::normal({2, 3, 96, 96});
  CATENA_MEMBERS(down, residual, up, x)

  Variable forward() {
    const Variable h = down(x);
    return F::mean_absolute_error(up(F::resize_images(h + residual(h), 96, {.mode = F::ResizeMode::nearest})), x);
  }
};

Sequential volume_stage(int in, int out) {
  return Sequential(L::Convolution3D(in, out, {.ksize = 3, .pad = 1}), L::BatchNormalization(out), F::relu,
                    [](const Variable& x) { return F::max_pooling_3d(x, {.ksize = 2}); });
}

struct VolumeClassifier : Chain {
  Sequential body{volume_stage(1, 16), volume_stage(16, 32), volume_stage(32, 64)};
  L::Linear out{512, 4};
  Array x = random::normal({4, 1, 32, 32, 32});
  Array t = random::randint(0, 4, {4});
  CATENA_MEMBERS(body, out, x, t)

  Variable forward() { return F::softmax_cross_entropy(out(F::average_pooling_3d(body(x), {.ksize = 2})), t); }
};

struct MixerBlock : Chain {
  L::LayerNormalization first_norm{128}, second_norm{128};
  L::Linear across_in{64, 128}, across_out{128, 64}, within_in{128, 512}, within_out{512, 128};
  CATENA_MEMBERS(first_norm, second_norm, across_in, across_out, within_in, within_out)

  Variable forward(const Variable& x) {
    const Variable h = x + F::swapaxes(across_out(F::gelu(across_in(F::swapaxes(first_norm(x), 1, 2), 2)), 2), 1, 2);
    return h + within_out(F::gelu(within_in(second_norm(h), 2)), 2);
  }
};

struct Mixer : Chain {
  L::Linear patches{48, 128};
  Sequential blocks = repeated(4, [] { return MixerBlock(); });
  L::Linear out{128, 10};
  Array x = random::normal({32, 64, 48});
  Array t = random::randint(0, 10, {32});
  CATENA_MEMBERS(patches, blocks, out, x, t)

  Variable forward() { return F::softmax_cross_entropy(out(F::mean(blocks(patches(x, 2)), {.axis = 1})), t); }
};

}  // namespace

std::vector<NamedWorkload> image_models() {
  return {{"unet", with_adam<UNet>},
          {"mobilenet", with_adam<MobileNet>},
          {"generator", with_adam<ImageGenerator>},
          {"style_transfer", with_adam<StyleTransfer>},
          {"volumes", with_adam<VolumeClassifier>},
          {"mixer", with_adam<Mixer>}};
}

}  // namespace bench
