#pragma once

#include <catena/links/link.hpp>
#include <functional>

namespace catena::optimizers {

/// Options for LBFGS.
struct LBFGSOptions {
  /// The first step length that each iteration tries.
  double lr = 1;
  /// The most iterations in one call of `update`.
  int max_iter = 20;
  /// `update` stops once no element of the gradient is larger than this.
  double tolerance_grad = 1e-7;
  /// `update` stops once an iteration changes the loss, or every parameter, by less than this.
  double tolerance_change = 1e-9;
  /// The number of past steps that estimate the curvature. Each takes the memory of two copies of the parameters.
  int history_size = 100;
  /// Whether to search for a step length that meets the strong Wolfe conditions. Without the search, the loss may rise.
  bool line_search = true;
};

/// The limited-memory BFGS method, for a loss that is computed on all data and has no noise. It often finishes what
/// Adam has begun, and gains most in float64. It treats all parameters as one vector and evaluates the loss several
/// times in a step, so it is no Optimizer: use it in a loop or in a FunctionUpdater.
///
///     optimizers::LBFGS lbfgs(model);
///     for (int i = 0; i < 50; ++i) lbfgs.update([&] { return F::mean_squared_error(model(x), t); });
class LBFGS {
 public:
  explicit LBFGS(Link& target, const LBFGSOptions& options = {});

  /// Takes up to `max_iter` iterations, and returns the loss after them, without a graph. If `lossfun` throws, the
  /// parameters keep the values of the last finished iteration.
  Variable update(const std::function<Variable()>& lossfun);
  /// The number of iterations so far.
  std::int64_t t() const noexcept { return t_; }
  /// Saves or loads that count and the past steps. The link is not included.
  void serialize(Serializer& serializer);

 private:
  Array direction_for(const Array& gradient) const;

  LinkRef target_;
  LBFGSOptions options_;
  std::int64_t t_ = 0;
  // The past steps, oldest first, and how each changed the gradient.
  std::vector<Array> steps_;
  std::vector<Array> changes_;
};

}  // namespace catena::optimizers
