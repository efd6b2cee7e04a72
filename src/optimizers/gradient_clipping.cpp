// Scales all of a model's gradients so that their joint L2 norm is at most a threshold.
#include <algorithm>
#include <catena/core/arithmetic.hpp>
#include <catena/core/creation.hpp>
#include <catena/optimizers/gradient_hooks.hpp>
#include <cmath>

#include "kernels/elementwise.hpp"
#include "kernels/reduction.hpp"
#include "optimizers/missing_gradient.hpp"
#include "optimizers/ranges.hpp"

namespace catena::optimizers {
namespace {

using namespace detail;

// Every norm here is multiplied by this, so that the norm of finite elements cannot overflow.
constexpr double norm_unit = 0x1p-24;

double norm_of(const Array& x) {
  const auto squares = sum_of_squares(x).item<double>();
  return squares_are_in_range(squares) ? std::sqrt(squares) * norm_unit : l2_norm(x, norm_unit).item<double>();
}

std::string not_finite(const std::string& path) {
  return format("GradientClipping: the gradient of {} holds an infinity or NaN; no weight was changed", path);
}

// Reads the norm of each gradient on the host, and scales the gradients only if that is needed.
void clip_on_host(const Link& model, const std::vector<Parameter>& params, double threshold) {
  double norm = 0;
  for (const Parameter& param : params) {
    norm = std::hypot(norm, norm_of(param.grad()));
    if (std::isfinite(norm)) continue;
    for (const auto& [path, listed] : model.namedparams()) {
      if (listed.is(param)) throw GradientError(not_finite(path));
    }
  }
  const double limit = threshold * norm_unit;
  if (norm <= limit) return;
  for (const Parameter& param : params) {
    const Array& gradient = param.grad();
    if (std::isnormal(static_cast<float>(limit / norm))) {
      gradient *= limit / norm;
    } else {
      map_into(Formula::clip_by_norm, {&gradient}, {gradient, norm, limit});
    }
  }
}

using NamedParameters = std::vector<std::pair<std::string, Parameter>>;

Array norm_on_device(const NamedParameters& named, const Device& device) {
  std::vector<Operand> gradients;
  std::string messages;
  for (auto [path, param] : named) {
    gradients.emplace_back(param.grad());
    std::ranges::replace(path, '\n', ' ');
    messages += not_finite(path) + '\n';
  }
  if (const Array pieces = piece_norms(gradients, norm_unit, raise_as<GradientError>, messages); pieces.defined())
    return l2_norm(pieces);
  Array norm = zeros({}, Dtype::float32, device);
  for (const auto& [path, param] : named) {
    const Dtype dtype = accumulator_dtype(param.dtype());
    const Array largest = reduce_all(Reduction::max, map(Formula::absolute, {param.grad()}), dtype);
    require_finite(largest, raise_as<GradientError>, not_finite(path));
    const Array squares = reduce_all(Reduction::sum, map(Formula::relative_square, {param.grad(), largest}, dtype));
    norm = map(Formula::add_to_norm, {norm, largest, squares, norm_unit}, wider_of(norm.dtype(), dtype));
  }
  return norm;
}

// Keeps the norm on the device, so the host does not wait. The price is a second pass over each gradient.
void clip_on_device(const Link& model, const Device& device, double threshold) {
  NamedParameters named = model.namedparams();
  std::erase_if(named, [](const auto& entry) { return !is_trainable(entry.second) || entry.second.size() == 0; });
  const Array norm = norm_on_device(named, device);
  for (const auto& [path, param] : named) {
    const Array& gradient = param.grad();
    map_into(Formula::clip_by_norm, {&gradient}, {gradient, norm, threshold * norm_unit});
  }
}

}  // namespace

GradientClipping::GradientClipping(double threshold) : threshold_(not_negative(name, "the threshold", threshold)) {}

void GradientClipping::operator()(Optimizer& optimizer) const {
  const std::vector<Parameter> params = optimizer.params();
  const Device device = params.empty() ? Device() : params.front().device();
  if (!device.is_host() && std::ranges::all_of(params, [&](const Parameter& p) { return p.device() == device; })) {
    clip_on_device(optimizer.target(), device, threshold_);
  } else {
    clip_on_host(optimizer.target(), params, threshold_);
  }
}

}  // namespace catena::optimizers
