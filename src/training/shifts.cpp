#include <algorithm>
#include <catena/training/shifts.hpp>
#include <catena/training/trainer.hpp>
#include <cmath>
#include <limits>

#include "core/fail.hpp"

namespace catena::extensions {

ExponentialShift::ExponentialShift(std::string hyperparam, double rate, ShiftOptions options)
    : hyperparam_(std::move(hyperparam)),
      rate_(rate),
      options_(std::move(options)),
      init_(std::numeric_limits<double>::quiet_NaN()),
      last_value_(init_) {
  if (!std::isfinite(rate) || rate < 0) {
    detail::fail<ValueError>("ExponentialShift: the rate is {} but must be finite and not negative", rate);
  }
}

void ExponentialShift::initialize(Trainer& trainer) {
  if (!std::isnan(init_)) return;  // it was loaded, and so was the optimizer's present value
  init_ = options_.init.value_or(trainer.updater().optimizer(options_.optimizer).hyperparam(hyperparam_));
  apply(trainer);
}

void ExponentialShift::operator()(Trainer& trainer) {
  ++t_;
  apply(trainer);
}

void ExponentialShift::apply(Trainer& trainer) {
  last_value_ = init_ * std::pow(rate_, static_cast<double>(t_));
  if (options_.target && t_ > 0) {
    const double beyond = std::abs(last_value_) - std::abs(*options_.target);
    if (rate_ > 1 ? beyond > 0 : beyond < 0) last_value_ = *options_.target;
  }
  trainer.updater().optimizer(options_.optimizer).set_hyperparam(hyperparam_, last_value_);
}

void ExponentialShift::serialize(Serializer& serializer) {
  serializer("_t", t_);
  if (!serializer.foreign_file_lacks("_init")) serializer("_init", init_);
  serializer("_last_value", last_value_);
}

}  // namespace catena::extensions
