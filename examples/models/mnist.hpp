#pragma once

#include <catena/catena.hpp>

namespace examples {

using namespace catena;

/// Every layer takes its input size from the first batch.
inline Sequential make_mlp(int width = 1000, int classes = 10) {
  return Sequential(L::Linear(width), F::relu, L::Linear(width), F::relu, L::Linear(classes));
}

struct ConvBlock : Chain {
  explicit ConvBlock(int channels) : conv(channels, {.ksize = 3, .pad = 1, .nobias = true}) {}

  L::Convolution2D conv;
  L::BatchNormalization norm;
  CATENA_MEMBERS(conv, norm)

  Variable forward(const Variable& x) { return F::max_pooling_2d(F::relu(norm(conv(x))), {.ksize = 2}); }
};

inline Sequential make_cnn() {
  return Sequential(ConvBlock(32), ConvBlock(64), L::Linear(128), F::relu, L::Linear(10));
}

}  // namespace examples
