// Rarer relatives of common layers: the randomized ReLU, DropConnect and the S-LSTM.
#include <catena/core/random.hpp>
#include <catena/functions/activation.hpp>
#include <catena/functions/comparison.hpp>
#include <catena/functions/matmul.hpp>
#include <catena/functions/noise.hpp>
#include <catena/functions/recurrent.hpp>

#include "functions/elementwise.hpp"

namespace catena::functions {

Variable rrelu(const Variable& x, double lower, double upper) {
  check_floating("rrelu", "x", x.array());
  if (!(0 <= lower && lower < upper && upper < 1))
    fail<ValueError>("rrelu: [{}, {}) is no range of slopes within [0, 1)", lower, upper);
  const auto formula = [](E v, E slope) { return where(v < 0, slope * v, v); };
  if (!is_training()) return elementwise("rrelu", formula, x, (lower + upper) / 2);
  const Array slopes = random::uniform(x.shape(), {lower, upper, accumulator_dtype(x.dtype()), x.device()});
  return as_dtype(elementwise("rrelu", formula, widened(x), slopes), x.dtype());
}

Variable simplified_dropconnect(const Variable& x, const Variable& W, const Variable& b,
                                const DropconnectOptions& options) {
  if (is_autocasting())
    return in_16_bits([&](const auto&... narrow) { return simplified_dropconnect(narrow..., options); }, x, W, b);
  constexpr const char* name = "simplified_dropconnect";
  check_floats(name, {{"x", x}, {"W", W}, {"b", b}});
  check_dropout_ratio(name, options.ratio);
  check_min_ndim(name, "x", x.array(), 2);
  check_ndim(name, "W", W.array(), 2);
  const Shape each = {x.shape()[0], W.shape()[0], product(sizes_from(x, 1))};
  check_shape(name, "W", W.array(), part(each, 1, 3));
  if (handle_of(b)) check_shape(name, "b", b.array(), {each[1]});
  if (!is_training() && !handle_of(options.mask)) return linear(x, W, b);

  Variable weights = widened(W);
  if (const Variable& mask = options.mask; handle_of(mask)) {
    check_shape(name, "the mask", mask.array(), mask.ndim() == 2 ? W.shape() : each);
    check_same_device(name, "W", W.array(), "the mask", mask.array());
    if (mask.dtype() != Dtype::bool_) fail<DtypeError>("{}: the mask is {} but must be bool", name, mask.dtype());
    weights = dropout_by(broadcast_to(weights, mask.shape()), mask.array(), is_training() ? options.ratio : 0);
  } else {
    weights = dropout(options.use_batchwise_mask ? broadcast_to(weights, each) : weights, options.ratio);
  }
  if (weights.ndim() == 2) return as_dtype(linear(widened(x), weights, widened(b)), x.dtype());
  const Variable y = squeeze(matmul(weights, reshape(widened(x), {each[0], each[2], 1})), 2);
  return as_dtype(handle_of(b) ? y + widened(b) : y, x.dtype());
}

std::pair<Variable, Variable> slstm(const Variable& c_prev1, const Variable& c_prev2, const Variable& x1,
                                    const Variable& x2) {
  constexpr const char* name = "slstm";
  check_floats(name, {{"c_prev1", c_prev1}, {"c_prev2", c_prev2}, {"x1", x1}, {"x2", x2}});
  check_min_ndim(name, "c_prev1", c_prev1.array(), 2);
  check_shape(name, "c_prev2", c_prev2.array(), c_prev1.shape());
  const auto gates_of = [&](const char* input, const Variable& x) {
    const Shape rest = sizes_from(c_prev1, 2);
    check_shape(name, input, x.array(), join({c_prev1.shape()[0], 4 * c_prev1.shape()[1]}, rest));
    return separate(reshape(widened(x), join(join(part(c_prev1.shape(), 0, 2), 4), rest)), 2);
  };
  const std::vector<Variable> left = gates_of("x1", x1);
  const std::vector<Variable> right = gates_of("x2", x2);
  const auto child = [](E a, E i, E f, E cell) { return tanh(a) * sigmoid(i) + sigmoid(f) * cell; };
  const Variable c = elementwise(name, child, left[0], left[1], left[2], widened(c_prev1)) +
                     elementwise(name, child, right[0], right[1], right[2], widened(c_prev2));
  const Variable h =
      elementwise(name, [](E cell, E o1, E o2) { return sigmoid(o1 + o2) * tanh(cell); }, c, left[3], right[3]);
  return {as_dtype(c, x1.dtype()), as_dtype(h, x1.dtype())};
}

}  // namespace catena::functions
