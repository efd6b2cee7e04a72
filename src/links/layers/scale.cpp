#include <catena/functions/math.hpp>
#include <catena/links/scale.hpp>

#include "links/layers/layer_parts.hpp"
#include "links/model/define_link.hpp"

namespace catena::links {
namespace {

Variable own_or_given(std::string_view link, const Variable& own, const Variable& given) {
  if (own.defined() == given.defined()) {
    detail::fail<ValueError>("{}: it was made {} a shape, so it takes {}", link, own.defined() ? "with" : "without",
                             own.defined() ? "one input" : "two inputs");
  }
  return own.defined() ? own : given;
}

}  // namespace

Bias::Bias() : Bias(BiasOptions()) {}

Bias::Bias(const BiasOptions& options) : axis_(options.axis) {
  if (!options.shape.empty()) b = sized_parameter("b", 0, options.shape);
}

Variable Bias::forward(const Variable& x, const Variable& y) { return F::bias(x, own_or_given("Bias", b, y), axis_); }

Scale::Scale() : Scale(ScaleOptions()) {}

Scale::Scale(const ScaleOptions& options) : axis_(options.axis) {
  if (!options.W_shape.empty()) W = sized_parameter("W", 1, options.W_shape);
  if (!options.bias_term) return;
  const Shape& shape = options.bias_shape.empty() ? options.W_shape : options.bias_shape;
  if (shape.empty()) detail::fail<ValueError>("Scale: bias_term needs W_shape or bias_shape");
  bias.emplace(BiasOptions{options.axis, shape});
}

Variable Scale::forward(const Variable& x, const Variable& y) {
  const Variable scaled = F::scale(x, own_or_given("Scale", hooked(W), y), axis_);
  return bias ? (*bias)(scaled) : scaled;
}

CATENA_DEFINE_MEMBERS(Bias, b)
CATENA_DEFINE_MEMBERS(Scale, W, bias)

}  // namespace catena::links
