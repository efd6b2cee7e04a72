#pragma once

#include <catena/links/detail/call_with.hpp>
#include <catena/links/link.hpp>
#include <functional>
#include <variant>

namespace catena::links {

/// For Classifier.
struct ClassifierOptions {
  /// A loss or a metric of the prediction y and the label t.
  using Measure = std::function<Variable(const Variable& y, const Variable& t)>;

  /// By default softmax_cross_entropy.
  Measure lossfun = {};
  /// By default accuracy.
  Measure accfun = {};
  /// The label's position among the arguments, negative from the end, or its name if they come as NamedVariables.
  std::variant<int, std::string> label_key = -1;
  /// Whether `accfun` is called at all.
  bool compute_accuracy = true;
  /// For both default measures. Without it, the loss ignores -1 and the accuracy nothing.
  std::optional<std::int64_t> ignore_label = {};
};

/// The part of a Classifier that does not depend on the predictor's type.
class ClassifierBase : public Chain {
 public:
  /// They may be changed between calls.
  ClassifierOptions options;
  ///@{
  /// The results of the last call.
  Variable y;
  Variable loss;
  Variable accuracy;
  ///@}

  void visit(Visitor& visitor) override;

 protected:
  explicit ClassifierBase(ClassifierOptions settings) : options(std::move(settings)) {}

  /// These also let go of the last call's graph.
  Variable take_label(Variables& args);
  Variable take_label(NamedVariables& args);
  /// Computes and reports the results, and returns the loss.
  Variable measure(Variable prediction, const Variable& t);
};

/// Passes all arguments but the label to `predictor`, reports "loss" and "accuracy", and returns the loss.
template <std::derived_from<Link> Predictor>
class Classifier : public ClassifierBase {
 public:
  Classifier() : ClassifierBase({}) {}
  explicit Classifier(ClassifierOptions settings) : ClassifierBase(std::move(settings)) {}
  explicit Classifier(Predictor model, ClassifierOptions settings = {})
      : ClassifierBase(std::move(settings)), predictor(std::move(model)) {}

  /// Takes the inputs and the label.
  template <std::convertible_to<Variable>... Args>
  Variable forward(const Args&... args) {
    return forward(Variables{Variable(args)...});
  }
  Variable forward(Variables args) {
    const Variable t = take_label(args);
    return measure(detail::call_with(predictor, args), t);
  }
  Variable forward(NamedVariables args) {
    const Variable t = take_label(args);
    return measure(detail::call_with_named(predictor, args), t);
  }

  /// The model.
  Predictor predictor;
  CATENA_MEMBERS_WITH_BASE(ClassifierBase, predictor)
};

}  // namespace catena::links
