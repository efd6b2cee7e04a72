#pragma once

#include "support/support.hpp"

// Ports of the models in fixtures/from_*.
namespace catena::tests {

inline std::string file_fixture(const std::string& name) { return test_file("serializers/fixtures/" + name); }

inline L::Classifier<Sequential> ported_classifier() {
  return L::Classifier(Sequential(L::Linear(4, 5, {.nobias = true}), L::BatchNormalization(5), F::tanh, L::Linear(5, 6),
                                  F::tanh, L::Linear(6, 3)));
}

inline Sequential equal_layers(int leading_functions) {
  Sequential layers;
  for (int i = 0; i < leading_functions; ++i) layers.append(F::tanh);
  for (int i = 0; i < 5; ++i) {
    layers.append(L::Linear(4, 4));
    layers.append(F::tanh);
  }
  return layers;
}

struct Vision : Chain {
  Sequential features{L::Convolution2D(2, {.ksize = 3}), L::BatchNormalization({.eps = 1e-5}), F::relu,
                      L::Convolution2D(2, {.ksize = 3}), F::relu};
  L::Linear fc{3};
  CATENA_MEMBERS(features, fc)

  Variable forward(const Variable& x) { return fc(features(x)); }
};

struct RedNet : Chain {
  L::Linear l1{2};
  L::BatchNormalization bn{2};
  CATENA_MEMBERS(l1, bn)
};

struct Note {
  void serialize(Serializer& s) {
    s("text", text);
    s("none", none);
  }

  std::string text;
  Array none;
};

inline std::map<std::string, Array> table_in_each_dtype() {
  std::map<std::string, Array> arrays{{"scalar", full({}, 2.5, Dtype::float64)}, {"empty", zeros({0, 3})}};
  for (const Dtype dtype : all_dtypes)
    arrays["table/" + std::string(to_string(dtype))] =
        arange(6).reshape({2, 3}).astype(dtype).to("native:1").transpose();
  return arrays;
}

template <class Model>
Values evaluated(Model& model, const Array& x) {
  const EvalMode evaluating;
  return values(model(x));
}

}  // namespace catena::tests
