// Models of the kinds that people really train, written as a user would write them. docs/performance.md describes them,
// and peers/ has their twins.
#pragma once

#include <catena/catena.hpp>

#include "../workloads.hpp"

namespace bench {

using namespace catena;

/// Trains a model with Adam. The model holds its own batch, and calling it gives the loss.
template <class Model>
Workload with_adam(const Device& device) {
  const auto model = std::make_shared<Model>();
  model->to(device);
  const auto loss = [model] { return (*model)(); };
  const auto step = [loss, optimizer = optimizers::Adam(*model)]() mutable { return optimizer.update(loss); };
  return {model, step, {}, loss, step};
}

inline Sequential repeated(int count, const auto& make_layer) {
  Sequential layers;
  while (layers.size() < count) layers.append(make_layer());
  return layers;
}

std::vector<NamedWorkload> transformer_models();
std::vector<NamedWorkload> image_models();
std::vector<NamedWorkload> sequence_models();
std::vector<NamedWorkload> other_models();
std::vector<NamedWorkload> decoding_workloads();
std::vector<NamedWorkload> full_size_models();

}  // namespace bench
