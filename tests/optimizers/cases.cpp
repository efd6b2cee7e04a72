// A new optimizer or hook gets a row here, and one in fixtures/from_chainer.py or from_pytorch.py.
#include "optimizers/cases.hpp"

namespace catena::tests {
namespace {

template <class Kind, class Options>
OptimizerCase with(const Options& options, const char* scheduled = "lr") {
  return {[options](Link& model) -> Optimizer { return Kind(model, options); }, scheduled};
}

OptimizerCase hooked(const OptimizerHook& hook) {
  return {[hook](Link& model) {
    Optimizer optimizer = optimizers::SGD(model, {.lr = 0.1});
    optimizer.add_hook(hook);
    return optimizer;
  }};
}

std::map<std::string, OptimizerCase> make_optimizer_cases() {
  using namespace optimizers;
  const MomentumSGDOptions momentum{.lr = 0.05, .momentum = 0.5};
  const AdamOptions adam{.alpha = 0.05, .beta1 = 0.8, .beta2 = 0.6, .eps = 0.01, .eta = 0.5};
  AdamOptions decaying = adam;
  decaying.weight_decay_rate = 0.1;
  const AdaBoundOptions bound{
      .alpha = 0.05, .beta1 = 0.8, .beta2 = 0.6, .final_lr = 0.08, .gamma = 0.3, .eps = 0.01, .eta = 0.5};
  return {{"SGD", with<SGD>(SGDOptions())},
          {"MomentumSGD", with<MomentumSGD>(MomentumSGDOptions())},
          {"MomentumSGD_options", with<MomentumSGD>(momentum)},
          {"CorrectedMomentumSGD", with<CorrectedMomentumSGD>(MomentumSGDOptions())},
          {"CorrectedMomentumSGD_options", with<CorrectedMomentumSGD>(momentum)},
          {"NesterovAG", with<NesterovAG>(MomentumSGDOptions())},
          {"NesterovAG_options", with<NesterovAG>(momentum)},
          {"Adam", with<Adam>(AdamOptions(), "alpha")},
          {"Adam_options", with<Adam>(decaying, "alpha")},
          {"AdamW", with<AdamW>(AdamOptions{.alpha = 0.05, .eps = 1e-30, .weight_decay = 0.5}, "alpha")},
          {"AMSGrad", with<AMSGrad>(AdamOptions(), "alpha")},
          {"AMSGrad_options", with<AMSGrad>(adam, "alpha")},
          {"AdaBound", with<AdaBound>(AdaBoundOptions(), "alpha")},
          {"AdaBound_options", with<AdaBound>(bound, "alpha")},
          {"AMSBound", with<AMSBound>(AdaBoundOptions(), "alpha")},
          {"AMSBound_options", with<AMSBound>(bound, "alpha")},
          {"AdaGrad", with<AdaGrad>(AdaGradOptions())},
          {"AdaGrad_options", with<AdaGrad>(AdaGradOptions{.lr = 0.1, .eps = 0.01})},
          {"AdaDelta", with<AdaDelta>(AdaDeltaOptions(), "rho")},
          {"AdaDelta_options", with<AdaDelta>(AdaDeltaOptions{.rho = 0.8, .eps = 0.01}, "rho")},
          {"RMSprop", with<RMSprop>(RMSpropOptions())},
          {"RMSprop_options",
           with<RMSprop>(RMSpropOptions{.lr = 0.05, .alpha = 0.8, .eps = 0.01, .eps_inside_sqrt = true})},
          {"RMSpropGraves", with<RMSpropGraves>(RMSpropGravesOptions())},
          {"RMSpropGraves_options",
           with<RMSpropGraves>(RMSpropGravesOptions{.lr = 0.02, .alpha = 0.8, .momentum = 0.5, .eps = 0.01})},
          {"SMORMS3", with<SMORMS3>(SMORMS3Options())},
          {"SMORMS3_options", with<SMORMS3>(SMORMS3Options{.lr = 0.1, .eps = 0.01})},
          {"MSVAG", with<MSVAG>(MSVAGOptions())},
          {"MSVAG_options", with<MSVAG>(MSVAGOptions{.lr = 0.2, .beta = 0.7, .eta = 0.5, .weight_decay_rate = 0.1})},
          {"WeightDecay", hooked(WeightDecay(0.25))},
          {"Lasso", hooked(Lasso(0.03))},
          {"GradientClipping", hooked(GradientClipping(1.5))},
          {"GradientHardClipping", hooked(GradientHardClipping(-0.25, 0.5))},
          {"GradientNoise", hooked(GradientNoise(0.01))},
          {"GradientLARS", hooked(GradientLARS())},
          {"GradientLARS_options", hooked(GradientLARS({.weight_decay = 0.25, .eps = 0.5}))},
          {"GradientLARS_below_threshold", hooked(GradientLARS({.threshold = 100, .weight_decay = 0.25}))}};
}

}  // namespace

const std::map<std::string, OptimizerCase>& optimizer_cases() {
  static const std::map<std::string, OptimizerCase> table = make_optimizer_cases();
  return table;
}

std::vector<std::string> optimizer_case_names() {
  std::vector<std::string> names;
  for (const auto& [name, row] : optimizer_cases()) names.push_back(name);
  return names;
}

}  // namespace catena::tests
