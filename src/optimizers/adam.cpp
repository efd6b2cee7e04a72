#include <catena/optimizers/adam.hpp>
#include <cmath>

#include "core/elementwise.hpp"
#include "optimizers/ranges.hpp"

namespace catena::optimizers {
namespace {

using namespace detail;

class AdamRule final : public UpdateRule {
  void init_state(const Parameter& param) override {
    add_state("m", param);
    add_state("v", param);
  }

  void update_core(const Parameter& param) override {
    const double beta1 = hyperparam("beta1");
    const double beta2 = hyperparam("beta2");
    const double eta = hyperparam("eta");
    const auto steps = static_cast<double>(t());
    const double alpha_t = hyperparam("alpha") * std::sqrt(1 - std::pow(beta2, steps)) / (1 - std::pow(beta1, steps));
    const Array& p = param.array();
    const Array& m = state("m");
    const Array& v = state("v");
    map_into(Formula::adam, {&p, &m, &v},
             {p, m, v, param.grad(), 1 - beta1, 1 - beta2, eta * alpha_t, hyperparam("eps"),
              1 - eta * hyperparam("weight_decay_rate")});
  }
};

}  // namespace

Adam::Adam(Link& target, const AdamOptions& options)
    : Optimizer(target,
                {{"alpha", not_negative("Adam", "alpha", options.alpha)},
                 {"beta1", below_one("Adam", "beta1", options.beta1)},
                 {"beta2", below_one("Adam", "beta2", options.beta2)},
                 {"eps", not_negative("Adam", "eps", options.eps)},
                 {"eta", not_negative("Adam", "eta", options.eta)},
                 {"weight_decay_rate", not_negative("Adam", "weight_decay_rate", options.weight_decay_rate)}},
                [] { return std::make_unique<AdamRule>(); }) {}

}  // namespace catena::optimizers
