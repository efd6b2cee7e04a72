#pragma once

#include <catena/links/detail/call_with.hpp>
#include <catena/links/link.hpp>
#include <functional>
#include <variant>

namespace catena::links {

/// Options for Classifier.
struct ClassifierOptions {
  /// A loss or a metric of the prediction y and the label t.
  using Measure = std::function<Variable(const Variable& y, const Variable& t)>;

  /// The loss function. The default is `F::softmax_cross_entropy`.
  Measure lossfun = {};
  /// The metric that is reported as "accuracy". The default is `F::accuracy`.
  Measure accfun = {};
  /// Which argument is the label: its position, where a negative one counts from the end, or its name if the arguments
  /// come as NamedVariables.
  std::variant<int, std::string> label_key = -1;
  /// Whether the accuracy is computed and reported.
  bool compute_accuracy = true;
  /// A label that the default loss and the default accuracy skip. If it is unset, the loss skips -1 and the accuracy
  /// skips nothing.
  std::optional<std::int64_t> ignore_label = {};
};

/// The part of a Classifier that does not depend on the predictor's type.
class ClassifierBase : public Chain {
 public:
  /// The classifier's options, which may be changed between calls.
  ClassifierOptions options;
  ///@{
  /// The prediction, the loss and the accuracy of the last call.
  Variable y;
  Variable loss;
  Variable accuracy;
  ///@}

  void visit(Visitor& visitor) override;

 protected:
  explicit ClassifierBase(ClassifierOptions settings);

  /// Removes the label from `args` and returns it. It also drops the last call's results, and with them their graph.
  Variable take_label(Variables& args);
  Variable take_label(NamedVariables& args);
  /// Computes the loss and the accuracy of `prediction` against the label t, reports them, and returns the loss.
  Variable measure(Variable prediction, const Variable& t);
};

/// Wraps a model with a loss function. A call passes all arguments except the label to `predictor`, reports "loss" and
/// "accuracy", and returns the loss.
///
///     L::Classifier model(Sequential(L::Linear(100), F::relu, L::Linear(10)));
///     Variable loss = model(x, t);
template <std::derived_from<Link> Predictor>
class Classifier : public ClassifierBase {
 public:
  Classifier() : ClassifierBase({}) {}
  explicit Classifier(ClassifierOptions settings) : ClassifierBase(std::move(settings)) {}
  explicit Classifier(Predictor model, ClassifierOptions settings = {})
      : ClassifierBase(std::move(settings)), predictor(std::move(model)) {}

  /// Returns the loss for the predictor's inputs and the label, which by default comes last. With the default loss, the
  /// predictor returns logits (batch, classes), and the label holds integers (batch,).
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

  /// The wrapped model, which computes the prediction.
  Predictor predictor;
  CATENA_MEMBERS_WITH_BASE(ClassifierBase, predictor)
};

}  // namespace catena::links
