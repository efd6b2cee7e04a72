// L-BFGS, as in chapters 3 and 7 of Nocedal and Wright's "Numerical Optimization".
#include <catena/core/arithmetic.hpp>
#include <catena/core/creation.hpp>
#include <catena/optimizers/lbfgs.hpp>

#include "base/fail.hpp"
#include "kernels/elementwise.hpp"
#include "kernels/reduction.hpp"

namespace catena::optimizers {

using namespace detail;

namespace {

double dot(const Array& a, const Array& b) { return sum_of_products(a, b, 0).item<double>(); }

double largest_magnitude(const Array& x) {
  return reduce_all(Reduction::max, map(Formula::absolute, {x})).item<double>();
}

Array plus_multiple(const Array& x, double factor, const Array& y) {
  return map(Formula::multiply_add, {y, factor, x});
}

// The loss as a function of one vector of all trainable parameters.
class Objective {
 public:
  struct Point {
    Array place;
    Array gradient;
    Array loss;
    double value;
  };

  Objective(Link& model, const std::function<Variable()>& lossfun) : model_(model), lossfun_(lossfun) {}

  // The first evaluation also initializes lazy parameters.
  Point here() {
    const Array loss = evaluate();
    params_ = model_.params({.include_uninit = false});
    std::erase_if(params_, [](const Parameter& param) { return param.is_frozen() || param.size() == 0; });
    if (params_.empty()) fail<ValueError>("LBFGS: the link has no parameter to train");
    return {joined(false), joined(true), loss, loss.item<double>()};
  }

  Point at(const Array& place) const {
    move_to(place);
    const Array loss = evaluate();
    return {place, joined(true), loss, loss.item<double>()};
  }

  void move_to(const Array& place) const {
    for_each_part(place, [](const Parameter& param, const Array& values) { param.array().copy_from(values); });
  }

 private:
  Array evaluate() const {
    const Variable loss = lossfun_();
    model_.cleargrads();
    loss.backward();
    return loss.array();
  }

  void for_each_part(const Array& whole, const auto& body) const {
    for (std::int64_t start = 0; const Parameter& param : params_) {
      body(param, whole.slice(0, {start, start + param.size()}).reshape(param.shape()));
      start += param.size();
    }
  }

  Array joined(bool of_gradients) const {
    std::int64_t size = 0;
    Dtype dtype = Dtype::float32;
    for (const Parameter& param : params_) {
      size += param.size();
      dtype = wider_of(dtype, param.dtype());
    }
    Array whole = zeros({size}, dtype, params_[0].device());
    for_each_part(whole, [&](const Parameter& param, const Array& values) {
      if (!of_gradients || param.has_grad()) values.copy_from(of_gradients ? param.grad() : param.array());
    });
    return whole;
  }

  Link& model_;
  const std::function<Variable()>& lossfun_;
  std::vector<Parameter> params_;
};

struct Trial {
  double length;
  double slope;
  Objective::Point point;
};

// The minimum of the cubic through two trials, kept away from both. It is their middle if there is none.
double length_between(const Trial& a, const Trial& b) {
  const double width = b.length - a.length;
  const double bend = a.slope + b.slope - 3 * (b.point.value - a.point.value) / width;
  const double root = std::copysign(std::sqrt(bend * bend - a.slope * b.slope), width);
  const double share = 1 - (b.slope + root - bend) / (b.slope - a.slope + 2 * root);
  return a.length + width * (std::isfinite(share) ? std::clamp(share, 0.1, 0.9) : 0.5);
}

// Finds a point that meets the strong Wolfe conditions, or else the lowest that it has seen, which may be the start.
Objective::Point search_line(const Objective& objective, const Trial& start, const Array& direction, double length) {
  constexpr double least_decrease = 1e-4;
  constexpr double most_slope = 0.9;
  constexpr int most_trials = 25;
  Trial best = start;
  std::optional<Trial> beyond;  // once it is known, a minimum lies between it and the best
  for (int count = 0; count < most_trials; ++count) {
    const Objective::Point point = objective.at(plus_multiple(start.point.place, length, direction));
    const Trial trial{length, dot(point.gradient, direction), point};
    const bool is_lower =
        point.value <= start.point.value + least_decrease * length * start.slope && point.value < best.point.value;
    if (!is_lower || !std::isfinite(trial.slope)) {
      beyond = trial;
    } else if (std::abs(trial.slope) <= -most_slope * start.slope) {
      return point;
    } else {
      if (trial.slope * (length - best.length) > 0) beyond = best;
      best = trial;
    }
    length = beyond ? length_between(best, *beyond) : 4 * length;
  }
  objective.move_to(best.point.place);
  return best.point;
}

}  // namespace

LBFGS::LBFGS(Link& target, const LBFGSOptions& options) : target_(target), options_(options) {
  if (!(options.lr > 0) || options.max_iter < 1 || options.history_size < 1)
    fail<ValueError>("LBFGS: lr, max_iter and history_size must be positive");
  if (!(options.tolerance_grad >= 0 && options.tolerance_change >= 0))
    fail<ValueError>("LBFGS: a tolerance must not be negative");
}

// The two-loop recursion, which multiplies the gradient by the estimate of the inverse Hessian.
Array LBFGS::direction_for(const Array& gradient) const {
  Array direction = -gradient;
  std::vector<double> curvatures(steps_.size());
  std::vector<double> shares(steps_.size());
  for (std::size_t i = steps_.size(); i-- > 0;) {
    curvatures[i] = dot(steps_[i], changes_[i]);
    shares[i] = dot(steps_[i], direction) / curvatures[i];
    direction = plus_multiple(direction, -shares[i], changes_[i]);
  }
  if (!steps_.empty()) direction *= curvatures.back() / dot(changes_.back(), changes_.back());
  for (std::size_t i = 0; i < steps_.size(); ++i)
    direction = plus_multiple(direction, shares[i] - dot(changes_[i], direction) / curvatures[i], steps_[i]);
  return direction;
}

Variable LBFGS::update(const std::function<Variable()>& lossfun) {
  Objective objective(target_.get(), lossfun);
  Objective::Point point = objective.here();
  if (!std::isfinite(point.value + largest_magnitude(point.gradient)))
    fail<ValueError>("LBFGS: the loss or its gradient is NaN or infinite");
  for (std::vector<Array>* history : {&steps_, &changes_}) {
    // The model may have been moved or cast since, or some of it frozen.
    std::erase_if(*history, [&](const Array& past) { return past.shape() != point.place.shape(); });
    for (Array& past : *history) past = past.to(point.place.device()).astype(point.place.dtype());
  }
  for (int iteration = 0; iteration < options_.max_iter && largest_magnitude(point.gradient) > options_.tolerance_grad;
       ++iteration) {
    const Array direction = direction_for(point.gradient);
    const Trial start{0, dot(point.gradient, direction), point};
    const double caution =
        steps_.empty()
            ? std::min(1.0, 1 / reduce_all(Reduction::sum, map(Formula::absolute, {direction})).item<double>())
            : 1;
    try {
      point = options_.line_search ? search_line(objective, start, direction, options_.lr * caution)
                                   : objective.at(plus_multiple(point.place, options_.lr * caution, direction));
    } catch (...) {
      objective.move_to(start.point.place);
      throw;
    }
    ++t_;
    const Array step = point.place - start.point.place;
    const Array change = point.gradient - start.point.gradient;
    // Only a step along which the slope rose keeps the estimate positive definite.
    if (dot(step, change) > 1e-10 * dot(change, change)) {
      steps_.push_back(step);
      changes_.push_back(change);
    }
    for (std::vector<Array>* history : {&steps_, &changes_})
      history->erase(history->begin(),
                     history->end() - std::min<std::ptrdiff_t>(std::ssize(*history), options_.history_size));
    if (std::min(largest_magnitude(step), std::abs(point.value - start.point.value)) <= options_.tolerance_change)
      break;
  }
  return point.loss;
}

void LBFGS::serialize(Serializer& serializer) {
  serializer("t", t_);
  auto count = std::ssize(steps_);
  serializer("history", count);
  if (count < 0 || count > 1'000'000) fail<FileError>("LBFGS: the stored history has {} steps", count);
  for (const auto& [name, history] : {std::pair("steps", &steps_), std::pair("changes", &changes_)}) {
    if (serializer.is_loading()) history->assign(static_cast<std::size_t>(count), Array());
    for (int i = 0; Array & past : *history) serializer[name](std::to_string(i++), past);
  }
}

}  // namespace catena::optimizers
