#pragma once

// What the manual's snippets take for granted. They are compiled and not linked.
#include <catena/capture/static_graph.hpp>
#include <catena/core/autocast.hpp>
#include <catena/distributed.hpp>
#include <catena/pretrained.hpp>
#include <catena/profiling/timeline.hpp>
#include <iostream>

#include "functions/common.hpp"
#include "functions/elementwise.hpp"
#include "functions/fused.hpp"
#include "kernels/layers/products.hpp"

namespace catena::functions {
Variable products_by_parts(const Variable& x, bool only_last);
}

namespace manual {

using namespace catena;

struct Network : Chain {
  CATENA_MEMBERS()
  Variable forward(const Variable& x, const L::AttentionInputs& inputs = {});
  Variable forward(const Variable& x, const Array& t);
  Variable operator()(const Variable& x, const L::AttentionInputs& inputs);

  L::Convolution2D conv{1, {.ksize = 1}};
};
using Window = std::vector<std::pair<Array, Array>>;

extern Network model, net, block, decoder, discriminator, generator, critic, average;
extern Optimizer optimizer;
extern Trainer trainer;
extern FunctionUpdater updater;
extern Dataset train, test;
extern distributed::Communicator ranks;
extern distributions::Independent prior;
extern Array x, t, indices, values, weights, counts;
extern Variable h, mu, s;
extern Variables xs;
extern std::vector<Window> windows;
extern DLManagedTensor* tensor;
extern float* pixels;
extern int height, width;
extern std::shared_ptr<void> image;
extern Array images;

Array my_op(const Array& a, const Array& b);
Variable critic_loss(const Array& real);
Variable generator_loss();

}  // namespace manual
