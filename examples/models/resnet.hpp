#pragma once

#include <catena/catena.hpp>

namespace examples {

using namespace catena;

inline L::Convolution2D plain_convolution(int in, int out, int ksize, int stride = 1) {
  return {in,
          out,
          {.ksize = ksize, .stride = stride, .pad = ksize / 2, .nobias = true, .initialW = initializers::HeNormal()}};
}

inline L::BatchNormalization batch_norm(int channels) { return L::BatchNormalization(channels, {.eps = 1e-5}); }

struct ResidualBlock : Chain {
  ResidualBlock(int in, int out, int stride)
      : conv1(plain_convolution(in, out, 3, stride)),
        bn1(batch_norm(out)),
        conv2(plain_convolution(out, out, 3)),
        bn2(batch_norm(out)) {
    if (in != out || stride != 1) downsample.emplace(plain_convolution(in, out, 1, stride), batch_norm(out));
  }

  L::Convolution2D conv1;
  L::BatchNormalization bn1;
  L::Convolution2D conv2;
  L::BatchNormalization bn2;
  std::optional<Sequential> downsample;
  CATENA_MEMBERS(conv1, bn1, conv2, bn2, downsample)

  Variable forward(const Variable& x) {
    return F::relu(bn2(conv2(F::relu(bn1(conv1(x))))) + (downsample ? (*downsample)(x) : x));
  }
};

inline Sequential residual_stage(int blocks, int in, int out) {
  Sequential stage(ResidualBlock(in, out, in == out ? 1 : 2));
  while (stage.size() < blocks) stage.append(ResidualBlock(out, out, 1));
  return stage;
}

/// The ResNet for CIFAR's images of 32 x 32 pixels.
struct ResNet20 : Chain {
  explicit ResNet20(int classes = 10) : fc(64, classes) {}

  L::Convolution2D conv1 = plain_convolution(3, 16, 3);
  L::BatchNormalization bn1 = batch_norm(16);
  Sequential layer1 = residual_stage(3, 16, 16), layer2 = residual_stage(3, 16, 32), layer3 = residual_stage(3, 32, 64);
  L::Linear fc;
  CATENA_MEMBERS(conv1, bn1, layer1, layer2, layer3, fc)

  Variable forward(const Variable& x) {
    return fc(F::mean(layer3(layer2(layer1(F::relu(bn1(conv1(x)))))), {.axis = {2, 3}}));
  }
};

}  // namespace examples
