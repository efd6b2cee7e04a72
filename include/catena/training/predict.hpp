#pragma once

#include <catena/data/dataset.hpp>
#include <catena/links/classifier.hpp>
#include <catena/training/batch_function.hpp>

namespace catena {

/// For `predict`.
struct PredictOptions {
  /// How many examples run at once.
  std::int64_t batch_size = 64;
  /// How many leading fields of an example are inputs. By default as few as the model takes, which leaves out a label.
  /// Named fields are all passed.
  std::optional<int> inputs = {};
  ///@{
  /// These two are as in BatchOptions. For a callable that is no link, the device is by default the CPU.
  Converter converter = {};
  std::optional<Device> device = {};
  ///@}
  /// If positive, that many threads fetch the examples ahead.
  int n_threads = 0;
};

namespace detail {

Array predict_all(const BatchFunction& function, Link* link, const Dataset& dataset, const PredictOptions& options,
                  int fewest_inputs);

/// 0 if it takes a list or a batch.
template <class Model, class... Inputs>
constexpr int fewest_inputs() {
  if constexpr (std::is_invocable_v<Model&, const Batch&> || sizeof...(Inputs) > most_spread_arguments) {
    return 0;
  } else if constexpr (sizeof...(Inputs) > 0 && std::is_invocable_v<Model&, const Inputs&...>) {
    return sizeof...(Inputs);
  } else {
    return fewest_inputs<Model, Inputs..., Array>();
  }
}

}  // namespace detail

/// Runs a link or any callable over a dataset in batches, under EvalMode and NoBackprop, and returns its results with a
/// row for each example, on the CPU. Of a Classifier it runs the predictor.
template <class Model>
Array predict(Model&& model, const Dataset& dataset, const PredictOptions& options = {}) {
  using Plain = std::remove_cvref_t<Model>;
  if constexpr (std::derived_from<Plain, links::ClassifierBase>) {
    return predict(model.predictor, dataset, options);
  } else {
    Link* link = nullptr;
    if constexpr (std::derived_from<Plain, Link>) link = &model;
    return detail::predict_all(BatchFunction(model), link, dataset, options, detail::fewest_inputs<Plain>());
  }
}

}  // namespace catena
