// Sweeps functions over zeros, ties, infinities, and tiny and huge values. Wherever PyTorch has a finite value, first
// gradient or second gradient, Catena has to have the right one. fixtures/extremes.py describes the data.
#include <catena/catena.hpp>
#include <cmath>
#include <map>
#include <sstream>

#include "support/support.hpp"

namespace catena::tests {
namespace {

namespace sweep {

namespace D = distributions;
using Function = Variable (*)(const Variable& a, const Variable& b);
constexpr F::Reduce each = F::Reduce::no;

// 0, 1, ... period - 1, 0, 1, ...
Array cycle(const Shape& shape, int period, Dtype dtype, const Device& device) {
  Values list;
  for (std::int64_t i = 0; i < shape.total_size(); ++i) list.push_back(static_cast<double>(i % period));
  return make_array(list).reshape(shape).astype(dtype).to(device);
}

Variable classes(const Variable& a) { return cycle({a.shape()[0]}, 3, Dtype::int32, a.device()); }
Variable bits(const Variable& a) { return cycle(a.shape(), 2, a.dtype(), a.device()); }
Variable square_of(const Variable& plain) { return plain.array()[Slice{0, 7}]; }

Variable pow_in_formula(const Variable& a, const Variable& b) {
  static const ElementwiseFunction power("power", [](const Expr& u, const Expr& v) { return pow(u, v); });
  return power(a, b);
}

Variable ctc(const Variable& a, const Variable& plain) {
  const Array targets = labels({1, 2}).broadcast_to({a.shape()[0], 2}).to(a.device());
  return F::connectionist_temporal_classification({plain, a, plain}, targets, 0, {.reduce = each});
}

// clang-format off
#define SWEPT(name, ...) \
  {#name, [](const Variable& a, [[maybe_unused]] const Variable& b) -> Variable { return __VA_ARGS__; }}
#define OF_ONE(name) SWEPT(name, F::name(a))
#define OF_TWO(name) SWEPT(name, F::name(a, b))
#define OF_ROWS(name) SWEPT(name, F::name(a, {.axis = 1}))

const std::map<std::string, Function>& table() {
  static const std::map<std::string, Function> functions{
      OF_ONE(absolute), OF_ONE(square), OF_ONE(sqrt), OF_ONE(rsqrt), OF_ONE(exp), OF_ONE(expm1), OF_ONE(log),
      OF_ONE(log1p), OF_ONE(log2), OF_ONE(log10), OF_ONE(erf), OF_ONE(erfc), OF_ONE(floor), OF_ONE(ceil), OF_ONE(sign),
      OF_ONE(sin), OF_ONE(cos), OF_ONE(tan), OF_ONE(arcsin), OF_ONE(arccos), OF_ONE(arctan), OF_ONE(sinh), OF_ONE(cosh),
      OF_ONE(arctanh), OF_ONE(tanh), OF_ONE(sigmoid), OF_ONE(relu), OF_ONE(relu6), OF_ONE(elu), OF_ONE(selu),
      OF_ONE(silu), OF_ONE(gelu), OF_ONE(gelu_tanh), OF_ONE(softplus), OF_ONE(leaky_relu), OF_ONE(hard_sigmoid),
      OF_ONE(softmax), OF_ONE(log_softmax), OF_ONE(normalize), OF_ONE(local_response_normalization),
      OF_TWO(pow), OF_TWO(arctan2), OF_TWO(maximum), OF_TWO(minimum), OF_TWO(squared_error), OF_TWO(absolute_error),
      OF_ROWS(sum), OF_ROWS(mean), OF_ROWS(var), OF_ROWS(prod), OF_ROWS(logsumexp),
      {"pow_in_formula", pow_in_formula}, {"ctc", ctc},
      SWEPT(clip, F::clip(a, 0, 2)),
      SWEPT(reciprocal, 3 / a),
      SWEPT(zero_over, 0 / a),
      SWEPT(multiply, a * b),
      SWEPT(divide, a / b),
      SWEPT(powers_of, F::stack({F::pow(a, 0), F::pow(a, 1), F::pow(a, 2), F::pow(a, 3), F::pow(a, 0.5), F::pow(a, -1),
                                 F::pow(a, 1.5)})),
      SWEPT(to_the_power, F::stack({F::pow(0, a), F::pow(1, a), F::pow(2, a), F::pow(0.5, a)})),
      SWEPT(swish, F::swish(F::expand_dims(a, 0), b)),
      SWEPT(lstm, F::lstm(F::expand_dims(a, 1), F::stack({b, b, b, b}, 1)).second),
      OF_ROWS(max), OF_ONE(batch_l2_norm_squared),
      SWEPT(prelu, F::prelu(F::expand_dims(a, 0), b)),
      SWEPT(linear_interpolate, F::linear_interpolate(a, b, bits(a))),
      SWEPT(average, F::average(a, {.axis = 1, .weights = b})),
      SWEPT(max_pooling, F::max_pooling_1d(F::expand_dims(a, 1), {.ksize = 3, .stride = 2})),
      SWEPT(average_pooling, F::average_pooling_1d(F::expand_dims(a, 1), {.ksize = 3, .stride = 2, .pad = 1})),
      SWEPT(resize_images, F::resize_images(F::reshape(a, {-1, 1, 1, 7}), {1, 13})),
      SWEPT(cumsum, F::cumsum(a, 1)),
      SWEPT(cumprod, F::cumprod(a, 1)),
      SWEPT(layer_normalization, F::layer_normalization(a, {}, {}, 1e-5)),
      SWEPT(rms_normalization, F::rms_normalization(a, {}, 1e-5)),
      SWEPT(group_normalization, F::group_normalization(a, 1, {}, {}, 1e-5)),
      SWEPT(batch_normalization, F::transpose(F::batch_normalization(F::transpose(a), {}, {}, {.eps = 1e-5}))),
      SWEPT(attention, F::scaled_dot_product_attention(b, square_of(b), square_of(b), {.mask = a})),
      SWEPT(sigmoid_cross_entropy, F::sigmoid_cross_entropy(a, bits(a), {.reduce = each})),
      SWEPT(softmax_cross_entropy, F::softmax_cross_entropy(a, classes(a), {.reduce = each})),
      SWEPT(label_smoothing, F::softmax_cross_entropy(a, classes(a), {.reduce = each, .label_smoothing = 0.25})),
      SWEPT(soft_targets, F::softmax_cross_entropy(a, b, {.reduce = each})),
      SWEPT(distillation,
            F::softmax_cross_entropy(a, b, {.reduce = each, .soft_target_loss = F::SoftTargetLoss::kl_divergence})),
      SWEPT(huber_loss, F::huber_loss(a, b, 1.5, each)),
      SWEPT(hinge, F::hinge(a, classes(a), {.reduce = each})),
      SWEPT(contrastive, F::contrastive(a, b, classes(a) == 1, {.reduce = each})),
      SWEPT(triplet, F::triplet(b, a, zeros_like(a.array()), {.reduce = each})),
      SWEPT(gaussian_nll, F::gaussian_nll(ones_like(a.array()), a, b, each)),
      SWEPT(gaussian_kl_divergence, F::gaussian_kl_divergence(a, b, each)),
      SWEPT(crf1d, F::crf1d(square_of(b), {a, b}, {classes(a), classes(a)}, each)),
      SWEPT(Normal_log_prob, D::Normal(a, F::absolute(b)).log_prob(ones_like(a.array()))),
      SWEPT(Normal_kl, kl_divergence(D::Normal(a, {.log_scale = b}), D::Normal(bits(a), {.log_scale = bits(a)}))),
      SWEPT(Bernoulli_log_prob, D::Bernoulli({.logit = a}).log_prob(bits(a))),
      SWEPT(Bernoulli_entropy, D::Bernoulli({.logit = a}).entropy()),
      SWEPT(Bernoulli_kl, kl_divergence(D::Bernoulli({.logit = a}), D::Bernoulli({.logit = b}))),
      SWEPT(Categorical_log_prob, D::Categorical({.logit = a}).log_prob(classes(a))),
      SWEPT(Categorical_entropy, D::Categorical({.logit = a}).entropy()),
      SWEPT(Categorical_kl, kl_divergence(D::Categorical({.logit = a}), D::Categorical({.logit = b}))),
      SWEPT(chances_entropy, D::Categorical(a).entropy()),
      SWEPT(chances_kl, kl_divergence(D::Categorical(a), D::Categorical(b))),
  };
  return functions;
}
#undef SWEPT
#undef OF_ONE
#undef OF_TWO
#undef OF_ROWS
// clang-format on

const std::map<std::string, Array>& fixture() {
  static const auto entries = load_arrays(test_file("functions/fixtures/extremes.npz"));
  return entries;
}

// Of the sum of the ys, whose elements count 0.5, 1, 1.5, 0.5... times.
Variables weighted_gradients(const Variables& ys, const Variables& xs, bool with_graph) {
  Variables reached;
  GradOptions options{.enable_double_backprop = with_graph};
  for (const Variable& y : ys) {
    if (!y.requires_grad()) continue;
    reached.push_back(y);
    options.grad_outputs.push_back((cycle(y.shape(), 3, y.dtype(), y.device()) + 1) / 2);
  }
  const Variables found = reached.empty() ? Variables() : grad(reached, xs, options);
  Variables gradients;
  for (int i = 0; i < xs.size(); ++i) {
    gradients.push_back(!found.empty() && found[i].defined() ? found[i] : Variable(zeros_like(xs[i].array())));
  }
  return gradients;
}

// Compares `parts` with `wanted` from `first` on, and returns where they end.
std::size_t compare(const char* what, const Variables& parts, const Variables& xs, const Values& wanted,
                    std::size_t first) {
  // At a saturated point, a gradient is a difference of numbers near 1, here and in PyTorch.
  const Dtype dtype = xs[0].dtype();
  const double wide_floor = dtype == Dtype::float64 ? 1e-9 : 0.05;
  const Tolerance limit(std::max(4 * tolerance(dtype), 2e-6), itemsize(dtype) == 2 ? 0.25 : wide_floor);
  std::ostringstream faults;
  for (int part = 0; part < parts.size(); ++part) {
    const Values own = values(parts[part]);
    for (std::size_t i = 0; i < own.size(); ++i, ++first) {
      if (std::isnan(wanted.at(first)) || is_close({own[i]}, {wanted[first]}, limit)) continue;
      faults << "\n  " << what << ' ' << part << " [" << i << "] is " << own[i] << ", not " << wanted[first];
      for (const Variable& x : xs) {
        if (x.size() == parts[part].size()) faults << ", at " << values(x)[i];
      }
    }
  }
  EXPECT_TRUE(faults.str().empty()) << faults.str();
  return first;
}

std::vector<std::string> names() {
  std::vector<std::string> list;
  for (const auto& [name, function] : table()) list.push_back(name);
  return list;
}

}  // namespace sweep

class ExtremeCase : public testing::TestWithParam<std::string> {
 protected:
  static const auto& entry() { return *sweep::fixture().lower_bound(GetParam() + '/'); }

  static Variables inputs(int row, Dtype dtype) {
    Variables xs;
    std::istringstream names(entry().first.substr(GetParam().size() + 1));
    for (std::string name; std::getline(names, name, '+');) {
      xs.push_back(leaf(sweep::fixture().at("inputs/" + name)[row].astype(dtype).to(tested_device())));
    }
    return xs;
  }
};

TEST_P(ExtremeCase, FiniteWherePyTorchIs) {
  ASSERT_TRUE(entry().first.starts_with(GetParam() + '/'));
  for (int row = 0; const Dtype dtype : floating_dtypes) {
    SCOPED_TRACE(dtype);
    const Values wanted = values(entry().second[row]);
    const Variables xs = inputs(row++, dtype);
    const auto call = [&] { return sweep::table().at(GetParam())(xs[0], xs[xs.size() - 1]); };
    const std::size_t first = sweep::compare("value", {call()}, xs, wanted, 0);
    const std::size_t second =
        sweep::compare("gradient", sweep::weighted_gradients({call()}, xs, false), xs, wanted, first);
    const Variables with_graph = sweep::weighted_gradients({call()}, xs, true);
    sweep::compare("gradient with a graph", with_graph, xs, wanted, first);
    EXPECT_EQ(sweep::compare("second gradient", sweep::weighted_gradients(with_graph, xs, false), xs, wanted, second),
              wanted.size());
  }
}

INSTANTIATE_TEST_SUITE_P(Sweep, ExtremeCase, testing::ValuesIn(sweep::names()),
                         [](const auto& row) { return row.param; });

}  // namespace
}  // namespace catena::tests
