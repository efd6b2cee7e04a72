#include <catena/optimizers/sgd.hpp>

#include "core/elementwise.hpp"
#include "optimizers/ranges.hpp"

namespace catena::optimizers {
namespace {

using namespace detail;

class SGDRule final : public UpdateRule {
  void update_core(const Parameter& param) override {
    const Array& p = param.array();
    map_into(Formula::multiply_add, {&p}, {param.grad(), -hyperparam("lr"), p});
  }
};

class MomentumSGDRule final : public UpdateRule {
  void init_state(const Parameter& param) override { add_state("v", param); }

  void update_core(const Parameter& param) override {
    const Array& p = param.array();
    const Array& v = state("v");
    map_into(Formula::momentum_sgd, {&p, &v}, {p, v, param.grad(), hyperparam("lr"), hyperparam("momentum")});
  }
};

}  // namespace

SGD::SGD(Link& target, const SGDOptions& options)
    : Optimizer(target, {{"lr", not_negative("SGD", "lr", options.lr)}}, [] { return std::make_unique<SGDRule>(); }) {}

MomentumSGD::MomentumSGD(Link& target, const MomentumSGDOptions& options)
    : Optimizer(target,
                {{"lr", not_negative("MomentumSGD", "lr", options.lr)},
                 {"momentum", not_negative("MomentumSGD", "momentum", options.momentum)}},
                [] { return std::make_unique<MomentumSGDRule>(); }) {}

}  // namespace catena::optimizers
