#pragma once

#include <catena/training/extension.hpp>
#include <optional>
#include <string>

namespace catena::extensions {

struct ShiftOptions {
  /// The value to start from; by default the optimizer's.
  std::optional<double> init = {};
  /// The value to stop at.
  std::optional<double> target = {};
  std::string optimizer = "main";
};

/// Multiplies a hyperparameter by `rate` each time it runs.
class ExponentialShift : public Extension {
 public:
  ExponentialShift(std::string hyperparam, double rate, ShiftOptions options = {});

  void initialize(Trainer& trainer) override;
  void operator()(Trainer& trainer) override;
  void serialize(Serializer& serializer) override;

 private:
  void apply(Trainer& trainer);

  std::string hyperparam_;
  double rate_;
  ShiftOptions options_;
  std::int64_t t_ = 0;
  double init_;  // NaN until training starts, as is the next
  double last_value_;
};

}  // namespace catena::extensions
