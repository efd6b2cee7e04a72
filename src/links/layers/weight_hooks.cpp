#include <atomic>
#include <catena/functions/matmul.hpp>
#include <catena/functions/normalization.hpp>
#include <catena/links/convolution.hpp>
#include <catena/links/link_hooks.hpp>
#include <cmath>

#include "functions/common.hpp"
#include "kernels/random/journal.hpp"
#include "kernels/reduction.hpp"
#include "links/layers/layer_parts.hpp"
#include "links/model/lazy_shapes.hpp"

namespace catena::link_hooks {

using namespace functions;

namespace {

// Runs power iteration in float64 until the estimate stops growing.
double largest_singular_value(const Array& weights) {
  const Array matrix = weights.to(Device()).astype(Dtype::float64);
  Generator generator(0);
  const JournalScope once;
  Array v = random::normal({matrix.shape()[1]}, {.dtype = Dtype::float64, .generator = &generator});
  double estimate = 0;
  for (int step = 0; step < 1000; ++step) {
    const Variable image = functions::exact_matmul(matrix, normalize(v, {.eps = 1e-300, .axis = 0}));
    const double previous = std::exchange(estimate, std::sqrt(sum_of_squares(image.array()).item<double>()));
    if (!(estimate > previous)) break;
    v = functions::exact_matmul(image, matrix).array();
  }
  return estimate;
}

}  // namespace

WeightHook::WeightHook(std::string weight_name) : weight_name_(std::move(weight_name)) {}

Parameter WeightHook::find_weight(const Link& link) const {
  for (const auto& [path, param] : link.namedparams()) {
    if (std::string_view(path).substr(1) == weight_name_) return param;
  }
  fail<ValueError>("{}: {} has no parameter '{}'", class_name(typeid(*this)), class_name(typeid(link)), weight_name_);
}

void WeightHook::added(Link& link) {
  if (weight_name_.find('/') != std::string::npos) {
    fail<ValueError>("{}: '{}' belongs to a child; add the hook to that", class_name(typeid(*this)), weight_name_);
  }
  find_weight(link);
}

Variable WeightHook::transform(Link& link, const Parameter& weight, const Variable& value) {
  if (!find_weight(link).is(weight)) return value;
  check_min_ndim(class_name(typeid(*this)), weight_name_, value.array(), 2);
  std::atomic_ref(was_used_).store(true, std::memory_order_relaxed);  // several threads may run one model
  return transform_weight(value);
}

void WeightHook::forward_postprocess(const LinkCall& call) {
  if (std::atomic_ref(was_used_).load(std::memory_order_relaxed)) return;
  fail<ValueError>("{0}: the hook had no effect; the forward of {1} must use hooked({2}) in the place of {2}",
                   class_name(typeid(*this)), class_name(typeid(call.link)), weight_name_);
}

SpectralNormalization::SpectralNormalization() : SpectralNormalization(SpectralNormalizationOptions()) {}

SpectralNormalization::SpectralNormalization(const SpectralNormalizationOptions& options)
    : WeightHook(options.weight_name), options_(options) {
  constexpr const char* name = "SpectralNormalization";
  check_positive(name, "n_power_iteration", options.n_power_iteration);
  check_not_negative(name, "eps", options.eps);
  check_positive(name, "factor", options.factor);
}

void SpectralNormalization::added(Link& link) {
  WeightHook::added(link);
  const Parameter weight = find_weight(link);
  output_axis_ = dynamic_cast<links::DeconvolutionND*>(&link) != nullptr ? 1 : 0;
  if (options_.use_gamma) {
    if (std::ranges::any_of(link.namedparams(), [](const auto& entry) { return entry.first == "/gamma"; })) {
      fail<ValueError>("SpectralNormalization: use_gamma needs the name 'gamma', which the link has already");
    }
    gamma = make_parameter({}, weight.device(), weight.dtype());
    gamma.set_name("gamma");
    links::expect_shape(gamma, {Ints()});
  }
  const std::optional<Ints>& sizes = body_of(weight).shape_rule.sizes;
  outputs_ = sizes && sizes->size() > output_axis_ ? (*sizes)[output_axis_] : any_size;
  if (!weight.is_initialized()) return;
  check_min_ndim("SpectralNormalization", weight_name(), weight.array(), 2);
  prepare(weight);
}

void SpectralNormalization::visit(Visitor& visitor) {
  LazyShapes::declare(visitor, &u, {outputs_});
  visitor.accumulated(weight_name() + "_u", u);
  visitor("gamma", gamma);
}

Variable SpectralNormalization::as_matrix(const Variable& weight) const {
  return reshape(widened(output_axis_ == 0 ? weight : swapaxes(weight, 0, 1)), {weight.shape()[output_axis_], -1});
}

void SpectralNormalization::prepare(const Variable& weight) {
  const NoBackprop no_graph;
  if (!u.defined())
    u = generate_as(initializers::Normal(1), {weight.shape()[output_axis_]}, weight.device(),
                    accumulator_dtype(weight.dtype()));
  if (gamma.is_none() || gamma.is_initialized()) return;
  gamma.set_array(full({}, largest_singular_value(as_matrix(weight).array()), weight.dtype(), weight.device()));
}

Variable SpectralNormalization::transform_weight(const Variable& weight) {
  prepare(weight);
  const Variable matrix = as_matrix(weight);
  const Arrays vectors = Journal::arrays([&] {
    const NoBackprop no_graph;
    Variable left = widened(u);
    Variable right;
    for (int step = 0; step < options_.n_power_iteration; ++step) {
      right = normalize(functions::exact_matmul(left, matrix), {options_.eps, 0});
      left = normalize(functions::exact_matmul(matrix, right), {options_.eps, 0});
    }
    if (is_training()) u.copy_from(left.array());
    return Arrays{left.array(), right.array()};
  });
  Variable factor = options_.factor / sum(functions::exact_matmul(matrix, vectors[1]) * vectors[0]);
  if (!gamma.is_none()) factor *= widened(gamma);
  return as_dtype(widened(weight) * factor, weight.dtype());
}

WeightStandardization::WeightStandardization() : WeightStandardization(WeightStandardizationOptions()) {}

WeightStandardization::WeightStandardization(const WeightStandardizationOptions& options)
    : WeightHook(options.weight_name), eps_(options.eps) {
  check_not_negative("WeightStandardization", "eps", eps_);
}

Variable WeightStandardization::transform_weight(const Variable& weight) {
  return standardized("weight_standardization", weight, part(iota(weight.ndim()), 1, weight.ndim()), eps_);
}

}  // namespace catena::link_hooks
