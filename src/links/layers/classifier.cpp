#include <catena/core/reporter.hpp>
#include <catena/functions/evaluation.hpp>
#include <catena/functions/loss.hpp>
#include <catena/links/classifier.hpp>

#include "base/fail.hpp"
#include "kernels/elementwise.hpp"
#include "kernels/reduction.hpp"

namespace catena::links {

using namespace detail;

namespace {

// Counts the labels that are not ignored. The reporter weights each batch's mean by that count.
Array count_labels(const Variable& t, std::optional<std::int64_t> ignored) {
  if (!ignored || ReportScope::current() == nullptr) return {};
  return reduce_all(Reduction::sum, map(Formula::not_equal, {t.array(), Scalar(*ignored)}, Dtype::int64));
}

}  // namespace

ClassifierBase::ClassifierBase(ClassifierOptions settings) : options(std::move(settings)) {}

void ClassifierBase::visit(Visitor& visitor) {
  visitor.transient("y", y);
  visitor.transient("loss", loss);
  visitor.transient("accuracy", accuracy);
}

Variable ClassifierBase::take_label(Variables& args) {
  y = loss = accuracy = Variable();
  const int* key = std::get_if<int>(&options.label_key);
  if (key == nullptr) {
    fail<ValueError>("Classifier: label_key is '{}' but the inputs have no names",
                     std::get<std::string>(options.label_key));
  }
  if (*key < -args.size() || *key >= args.size()) {
    fail<IndexError>("Classifier: label_key is {} but there are {} inputs", *key, args.size());
  }
  Variable* label = args.begin() + (*key < 0 ? *key + args.size() : *key);
  std::rotate(label, label + 1, args.end());
  Variable t = std::move(args.back());
  args.pop_back();
  return t;
}

Variable ClassifierBase::take_label(NamedVariables& args) {
  y = loss = accuracy = Variable();
  const std::string* key = std::get_if<std::string>(&options.label_key);
  if (key == nullptr) fail<ValueError>("Classifier: the inputs have names, so label_key must be one of them");
  const auto label = args.extract(*key);
  if (label.empty()) fail<IndexError>("Classifier: label_key is '{}' but no input has that name", *key);
  return label.mapped();
}

Variable ClassifierBase::measure(Variable prediction, const Variable& t) {
  y = std::move(prediction);
  const std::int64_t ignored = options.ignore_label.value_or(-1);
  loss = options.lossfun ? options.lossfun(y, t) : functions::softmax_cross_entropy(y, t, {.ignore_label = ignored});
  report("loss", loss.array(), this, count_labels(t, options.lossfun ? options.ignore_label : ignored));
  if (options.compute_accuracy) {
    accuracy = options.accfun ? options.accfun(y, t) : functions::accuracy(y, t, options.ignore_label);
    report("accuracy", accuracy.array(), this, count_labels(t, options.ignore_label));
  }
  return loss;
}

}  // namespace catena::links
