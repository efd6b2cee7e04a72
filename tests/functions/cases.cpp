// The table of cases that have a reference in C++, which is tried on more extremes than the fixtures of peer_cases.cpp.
#include "functions/cases.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>

#include "support/exact_angles.hpp"

namespace catena::tests {
namespace {

namespace ref = reference;
using ref::Dense;
using ref::Position;
using X = const Variables&;
using R = const std::vector<Dense>&;
using V = const Variable&;
using Cases = std::vector<Case>;

// 3 x 7 leaves a tail after the vectors of every target.
Case unary(std::string name, const std::function<Variable(V)>& function, const std::function<double(double)>& expected,
           double low = -2, double high = 2) {
  return {std::move(name),
          {{{n, 7}, low, high}},
          [=](X x) { return function(x[0]); },
          [=](R x) { return ref::each(x[0], expected); },
          true};
}

void add_binary(Cases& cases, const std::string& name, const std::function<Variable(V, V)>& function,
                const std::function<double(double, double)>& expected, double low = -2) {
  const auto call = [=](X x) { return function(x[0], x[1]); };
  const auto compute = [=](R x) { return ref::each(x[0], x[1], expected); };
  cases.push_back({name, {{{n, 7}, low}, {{n, 7}, low}}, call, compute, true});
  cases.push_back({name + "_broadcast", {{{n, 1, 5}, low}, {{4, 1}, low}}, call, compute});
  cases.push_back({name + "_zero_dimensional", {{{}, low}, {{n, 2}, low}}, call, compute});
}

void add_elementwise(Cases& cases) {
  cases.insert(
      cases.end(),
      {unary(
           "negative", [](V x) { return -x; }, [](double x) { return -x; }),
       unary(
           "add_scalar", [](V x) { return 0.25 + x + 1; }, [](double x) { return x + 1.25; }),
       unary(
           "subtract_scalar", [](V x) { return x - 2; }, [](double x) { return x - 2; }),
       unary(
           "subtract_from_scalar", [](V x) { return 2 - x; }, [](double x) { return 2 - x; }),
       unary(
           "multiply_scalar", [](V x) { return -3 * x; }, [](double x) { return -3 * x; }),
       unary(
           "divide_by_scalar", [](V x) { return x / 3; }, [](double x) { return x / 3; }),
       unary(
           "divide_scalar", [](V x) { return 3 / x; }, [](double x) { return 3 / x; }, 0.5),
       unary(
           "pow_square", [](V x) { return F::pow(x, 2); }, [](double x) { return x * x; }),
       unary(
           "pow_cube", [](V x) { return F::pow(x, 3); }, [](double x) { return std::pow(x, 3); }),
       unary(
           "pow_zero", [](V x) { return F::pow(x, 0); }, [](double x) { return std::pow(x, 0); }),
       unary(
           "pow_fraction", [](V x) { return F::pow(x, -1.5); }, [](double x) { return std::pow(x, -1.5); }, 0.5),
       unary(
           "pow_of_scalar", [](V x) { return F::pow(3, x); }, [](double x) { return std::pow(3, x); }),
       unary("exp", F::exp, [](double x) { return std::exp(x); }),
       unary(
           "log", F::log, [](double x) { return std::log(x); }, 0.5),
       unary(
           "sqrt", F::sqrt, [](double x) { return std::sqrt(x); }, 0.5),
       unary("identity", F::identity, [](double x) { return x; }),
       unary(
           "cast", [](V x) { return F::cast(F::cast(x, Dtype::float64), x.dtype()); }, [](double x) { return x; }),
       unary(
           "copy", [](V x) { return F::copy(F::copy(x, "cpu"), x.device()); }, [](double x) { return x; }),
       unary("relu", F::relu, [](double x) { return std::max(x, 0.0); }),
       unary(
           "leaky_relu", [](V x) { return F::leaky_relu(x); }, [](double x) { return x < 0 ? 0.2 * x : x; }),
       unary("sigmoid", F::sigmoid, [](double x) { return 1 / (1 + std::exp(-x)); }),
       unary("tanh", F::tanh, [](double x) { return std::tanh(x); })});
  add_binary(cases, "add", [](V a, V b) { return a + b; }, std::plus<>());
  add_binary(cases, "subtract", [](V a, V b) { return a - b; }, std::minus<>());
  add_binary(cases, "multiply", [](V a, V b) { return a * b; }, std::multiplies<>());
  add_binary(cases, "divide", [](V a, V b) { return a / b; }, std::divides<>(), 0.5);
  add_binary(
      cases, "pow", [](V a, V b) { return F::pow(a, b); }, [](double a, double b) { return std::pow(a, b); }, 0.5);

  // The mask is read off a row of ones; behaviour_test.cpp checks the mask itself.
  const auto dropout = [](V x) {
    random::seed(5);
    return F::dropout(x, 0.75);
  };
  cases.push_back(
      {"dropout",
       {{{n, 7}}},
       [=](X x) { return dropout(x[0]); },
       [=](R x) { return ref::each(x[0], Dense(dropout(ones(x[0].shape)).array()), std::multiplies<>()); }});
}

// clang-format off
#define ELEMENTWISE(name, low, high, call, expected) \
  unary(#name, [](V x) { return call; }, [](double x) { return expected; }, low, high)

void add_math(Cases& cases) {
  cases.insert(cases.end(), {
      ELEMENTWISE(absolute, -2, 2, F::absolute(x), std::abs(x)),
      ELEMENTWISE(square, -2, 2, F::square(x), x * x),
      ELEMENTWISE(rsqrt, 0.5, 2, F::rsqrt(x), 1 / std::sqrt(x)),
      ELEMENTWISE(expm1, -2, 2, F::expm1(x), std::expm1(x)),
      ELEMENTWISE(log1p, -0.5, 2, F::log1p(x), std::log1p(x)),
      ELEMENTWISE(log2, 0.5, 2, F::log2(x), std::log2(x)),
      ELEMENTWISE(log10, 0.5, 2, F::log10(x), std::log10(x)),
      ELEMENTWISE(erf, -2, 2, F::erf(x), std::erf(x)),
      ELEMENTWISE(erfc, -2, 2, F::erfc(x), std::erfc(x)),
      ELEMENTWISE(floor, -2, 2, F::floor(x), std::floor(x)),
      ELEMENTWISE(ceil, -2, 2, F::ceil(x), std::ceil(x)),
      ELEMENTWISE(sign, -2, 2, F::sign(x), x == 0 || std::isnan(x) ? x : std::copysign(1, x)),
      ELEMENTWISE(clip, -2, 2, F::clip(x, -0.5, 1), std::clamp(x, -0.5, 1.0)),
      ELEMENTWISE(sin, -2, 2, F::sin(x), static_cast<double>(exact_sin(x))),
      ELEMENTWISE(cos, -2, 2, F::cos(x), static_cast<double>(exact_cos(x))),
      ELEMENTWISE(tan, -1, 1, F::tan(x), static_cast<double>(exact_tan(x))),
      ELEMENTWISE(arcsin, -0.8, 0.8, F::arcsin(x), std::asin(x)),
      ELEMENTWISE(arccos, -0.8, 0.8, F::arccos(x), std::acos(x)),
      ELEMENTWISE(arctan, -2, 2, F::arctan(x), std::atan(x)),
      ELEMENTWISE(sinh, -2, 2, F::sinh(x), std::sinh(x)),
      ELEMENTWISE(cosh, -2, 2, F::cosh(x), std::cosh(x)),
      ELEMENTWISE(arctanh, -0.8, 0.8, F::arctanh(x), std::atanh(x)),
      ELEMENTWISE(relu6, -2, 8, F::relu6(x), std::clamp(x, 0.0, 6.0)),
      ELEMENTWISE(clipped_relu, -2, 2, F::clipped_relu(x, 1), std::clamp(x, 0.0, 1.0)),
      ELEMENTWISE(hard_sigmoid, -4, 4, F::hard_sigmoid(x), std::clamp(x / 5 + 0.5, 0.0, 1.0)),
      ELEMENTWISE(elu, -2, 2, F::elu(x), x > 0 ? x : std::expm1(x)),
      ELEMENTWISE(selu, -2, 2, F::selu(x, {2, 0.5}), x > 0 ? x / 2 : std::expm1(x)),
      ELEMENTWISE(softplus, -2, 2, F::softplus(x), x > 40 ? x : std::log1p(std::exp(x))),
      ELEMENTWISE(silu, -2, 2, F::silu(x), (x < 0 ? x * std::exp(x) / (1 + std::exp(x)) : x / (1 + std::exp(-x)))),
      ELEMENTWISE(gelu, -2, 2, F::gelu(x), x / 2 * (1 + std::erf(x / std::sqrt(2)))),
      ELEMENTWISE(gelu_tanh, -2, 2, F::gelu_tanh(x),
                  x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))))});
}
// clang-format on

void add_users_formulas(Cases& cases) {
  const ElementwiseFunction mish("mish", [](const Expr& x) { return x * tanh(where(x > 20, x, log(1 + exp(x)))); });
  cases.push_back(
      unary("formula_mish", mish, [](double x) { return x * std::tanh(x > 20 ? x : std::log(1 + std::exp(x))); }));

  // It has every primitive that mish has not.
  const ElementwiseFunction mixture("mixture", [](const Expr& a, const Expr& b, const Expr& c) {
    return where((a >= b) & !isnan(b), fma(-a, c, sqrt(abs(b))), pow(minimum(a, 2), minimum(b, 2)) - a / b);
  });
  const auto expected = [](double a, double b) {
    return a >= b ? std::sqrt(std::abs(b)) - a * 0.25 : std::pow(std::min(a, 2.0), std::min(b, 2.0)) - a / b;
  };
  cases.push_back({"formula_mixture",
                   {{{n, 1, 5}, 0.5}, {{4, 1}, 0.5}},
                   [=](X x) { return mixture(x[0], x[1], 0.25); },
                   [=](R x) { return ref::each(x[0], x[1], expected); }});
}

void add_reductions(Cases& cases) {
  const auto softmax = [](const Dense& x, int axis) {
    return ref::each(ref::log_softmax(x, axis), [](double v) { return std::exp(v); });
  };
  cases.insert(cases.end(),
               {{"sum_all",
                 {{{n, 7}}},
                 [](X x) { return F::sum(x[0]); },
                 [](R x) { return ref::reshaped(ref::sum(x[0], {0, 1}), {}); }},
                {"sum_outer_axes",
                 {{{n, 4, 5}}},
                 [](X x) { return F::sum(x[0], {.axis = {-1, 0}}); },
                 [](R x) { return ref::reshaped(ref::sum(x[0], {0, 2}), {4}); }},
                {"sum_keepdims",
                 {{{n, 2, 19}}},
                 [](X x) { return F::sum(x[0], {.axis = 1, .keepdims = true}); },
                 [](R x) { return ref::sum(x[0], {1}); }},
                {"sum_to",
                 {{{n, 4, 5}}},
                 [](X x) { return F::sum_to(x[0], {4, 1}); },
                 [](R x) { return ref::reshaped(ref::sum(x[0], {0, 2}), {4, 1}); }},
                {"mean_all",
                 {{{n, 7}}},
                 [](X x) { return F::mean(x[0]); },
                 [](R x) { return ref::reshaped(ref::mean(x[0], {0, 1}), {}); }},
                {"mean_axis",
                 {{{n, 19}}},
                 [](X x) { return F::mean(x[0], {.axis = 1, .keepdims = true}); },
                 [](R x) { return ref::mean(x[0], {1}); }},
                {"max_last_axis",
                 {{{n, 19}}},
                 [](X x) { return F::max(x[0], {.axis = 1, .keepdims = true}); },
                 [](R x) { return ref::max(x[0], {1}); }},
                {"max_outer_axes",
                 {{{5, n, 2, 6}}},
                 [](X x) { return F::max(x[0], {.axis = {0, 2}}); },
                 [](R x) { return ref::reshaped(ref::max(x[0], {0, 2}), {x[0].shape[1], 6}); }},
                {"softmax", {{{n, 19}}}, [](X x) { return F::softmax(x[0]); }, [=](R x) { return softmax(x[0], 1); }},
                {"softmax_inner_axis",
                 {{{n, 4, 3}}},
                 [](X x) { return F::softmax(x[0]); },
                 [=](R x) { return softmax(x[0], 1); }},
                {"log_softmax",
                 {{{2, n, 19}}},
                 [](X x) { return F::log_softmax(x[0], -1); },
                 [](R x) { return ref::log_softmax(x[0], 2); }},
                {"log_softmax_first_axis",
                 {{{n, 5}}},
                 [](X x) { return F::log_softmax(x[0], 0); },
                 [](R x) { return ref::log_softmax(x[0], 0); }}});
}

void add_manipulation(Cases& cases) {
  const auto concat = [](R x) {
    return Dense({x[0].shape[0], 8, 2}, [&](const Position& at) {
      const std::size_t which = at[1] < 3 ? 0 : 1 + static_cast<std::size_t>(at[1] > 3);
      return x[which]({at[0], at[1] - Position{0, 3, 4}[which], at[2]});
    });
  };
  const auto embed = [](R x) {
    return Dense({x[0].shape[0], 4, 6}, [&](const Position& at) {
      const auto id = static_cast<std::int64_t>(x[0]({at[0], at[1]}));
      return id == -1 ? 0 : x[1]({id, at[2]});
    });
  };
  cases.insert(
      cases.end(),
      {{"reshape",
        {{{n, 2, 6}}},
        [](X x) { return F::reshape(x[0], {-1, 4}); },
        [](R x) { return ref::reshaped(x[0], {x[0].shape[0] * 3, 4}); }},
       {"transpose",
        {{{n, 2, 4}}},
        [](X x) { return F::transpose(x[0]); },
        [](R x) { return ref::permuted(x[0], {2, 1, 0}); }},
       {"transpose_axes",
        {{{n, 2, 4}}},
        [](X x) { return F::transpose(x[0], {-1, 0, 1}); },
        [](R x) { return ref::permuted(x[0], {2, 0, 1}); }},
       {"squeeze",
        {{{1, n, 1, 2}}},
        [](X x) { return F::squeeze(x[0]); },
        [](R x) { return ref::reshaped(x[0], {x[0].shape[1], 2}); }},
       {"squeeze_axis",
        {{{1, n, 1}}},
        [](X x) { return F::squeeze(x[0], -1); },
        [](R x) { return ref::reshaped(x[0], {1, x[0].shape[1]}); }},
       {"rollaxis_back",
        {{{n, 2, 4, 5}}},
        [](X x) { return F::rollaxis(x[0], 3, 1); },
        [](R x) { return ref::permuted(x[0], {0, 3, 1, 2}); }},
       {"rollaxis_to_end",
        {{{n, 2, 4, 5}}},
        [](X x) { return F::rollaxis(x[0], 1, 4); },
        [](R x) { return ref::permuted(x[0], {0, 2, 3, 1}); }},
       {"broadcast_to",
        {{{n, 1}}},
        [](X x) { return F::broadcast_to(x[0], {2, x[0].shape()[0], 4}); },
        [](R x) { return Dense({2, x[0].shape[0], 4}, x[0]); }},
       {"concat", {{{n, 3, 2}}, {{n, 1, 2}}, {{n, 4, 2}}}, [](X x) { return F::concat(x); }, concat},
       {"select_item",
        {{{n, 5}}, {{n}, 0, 5, true}},
        [](X x) { return F::select_item(x[0], x[1]); },
        [](R x) {
          return Dense(x[1].shape, [&](const Position& at) { return x[0]({at[0], std::llround(x[1](at))}); });
        }},
       {"embed_id", {{{n, 4}, -1, 5, true}, {{5, 6}}}, [](X x) { return F::embed_id(x[0], x[1], -1); }, embed}});
}

void add_products(Cases& cases) {
  const auto flip = [](const Dense& x) { return ref::permuted(x, {1, 0}); };
  const auto matmul = [](X x) { return F::matmul(x[0], x[1]); };
  const auto product = [](R x) { return ref::matmul(x[0], x[1]); };
  cases.insert(cases.end(),
               {{"matmul", {{{n, 5}}, {{5, 7}}}, matmul, product},
                {"matmul_inner_size", {{{5, n}}, {{n, 6}}}, matmul, product},
                {"matmul_batched", {{{n, 1, 2, 4}}, {{2, 4, 3}}}, matmul, product},
                {"matmul_batch_by_matrix", {{{n, 2, 4}}, {{4, 3}}}, matmul, product},
                {"matmul_transa",
                 {{{5, n}}, {{5, 4}}},
                 [](X x) { return F::matmul(x[0], x[1], {.transa = true}); },
                 [=](R x) { return ref::matmul(flip(x[0]), x[1]); }},
                {"matmul_both_transposed",
                 {{{5, n}}, {{4, 5}}},
                 [](X x) { return F::matmul(x[0], x[1], {true, true}); },
                 [=](R x) { return ref::matmul(flip(x[0]), flip(x[1])); }},
                {"matmul_vectors",
                 {{{n}}, {{n}}},
                 matmul,
                 [](R x) { return ref::reshaped(ref::sum(ref::each(x[0], x[1], std::multiplies<>()), {0}), {}); }},
                {"matmul_vector_by_batch",
                 {{{4}}, {{n, 4, 2}}},
                 matmul,
                 [](R x) { return ref::reshaped(ref::matmul(ref::reshaped(x[0], {1, 4}), x[1]), {x[1].shape[0], 2}); }},
                {"linear",
                 {{{n, 19}}, {{5, 19}}, {{5}}},
                 [](X x) { return F::linear(x[0], x[1], x[2]); },
                 [=](R x) { return ref::each(ref::matmul(x[0], flip(x[1])), x[2], std::plus<>()); }},
                {"linear_flattening",
                 {{{n, 2, 3}}, {{4, 6}}},
                 [](X x) { return F::linear(x[0], x[1]); },
                 [=](R x) { return ref::matmul(ref::reshaped(x[0], {x[0].shape[0], 6}), flip(x[1])); }},
                {"linear_batch_axes",
                 {{{n, 2, 3}}, {{5, 3}}, {{5}}},
                 [](X x) { return F::linear(x[0], x[1], x[2], 2); },
                 [=](R x) { return ref::each(ref::matmul(x[0], flip(x[1])), x[2], std::plus<>()); }}});
}

Dense per_channel(const Dense& x) { return ref::reshaped(x, {x.shape[0], 1, 1}); }

void add_windows(Cases& cases) {
  const auto biased = [](const Dense& y, const Dense& b) { return ref::each(y, per_channel(b), std::plus<>()); };
  cases.insert(
      cases.end(),
      {{"convolution_2d",
        {{{n, 2, 4, 3}}, {{3, 2, 3, 3}}, {{3}}},
        [](X x) { return F::convolution_2d(x[0], x[1], x[2], {.pad = 1}); },
        [=](R x) { return biased(ref::convolution(x[0], x[1], {.pad = {1, 1}}, {4, 3}), x[2]); }},
       {"convolution_2d_per_axis",
        {{{n, 4, 5, 4}}, {{2, 2, 2, 2}}},
        [](X x) {
          return F::convolution_2d(x[0], x[1], {}, {.stride = {2, 1}, .pad = {0, 1}, .dilate = {1, 2}, .groups = 2});
        },
        [](R x) { return ref::convolution(x[0], x[1], {{}, {2, 1}, {0, 1}, {1, 2}, 2}, {2, 4}); }},
       {"convolution_2d_cover_all",
        {{{n, 1, 5, 5}}, {{2, 1, 2, 2}}},
        [](X x) { return F::convolution_2d(x[0], x[1], {}, {.stride = 2, .cover_all = true}); },
        [](R x) { return ref::convolution(x[0], x[1], {.stride = {2, 2}}, {3, 3}); }},
       {"deconvolution_2d",
        {{{n, 2, 3, 2}}, {{2, 3, 3, 3}}, {{3}}},
        [](X x) { return F::deconvolution_2d(x[0], x[1], x[2], {.stride = 2, .pad = 1}); },
        [=](R x) { return biased(ref::deconvolution(x[0], x[1], {.stride = {2, 2}, .pad = {1, 1}}, {5, 3}), x[2]); }},
       {"deconvolution_2d_outsize",
        {{{n, 4, 2, 2}}, {{4, 1, 2, 2}}},
        [](X x) {
          return F::deconvolution_2d(x[0], x[1], {}, {.stride = 3, .dilate = {1, 2}, .groups = 2, .outsize = {7, 6}});
        },
        [](R x) { return ref::deconvolution(x[0], x[1], {{}, {3, 3}, {0, 0}, {1, 2}, 2}, {7, 6}); }},
       {"max_pooling_2d",
        {{{n, 5, 3, 4}}},
        [](X x) { return F::max_pooling_2d(x[0], {.ksize = 2}); },
        [](R x) { return ref::max_pooling(x[0], {{2, 2}, {2, 2}}, {2, 2}); }},
       {"max_pooling_2d_overlapping",
        {{{n, 4, 4, 3}}},
        [](X x) { return F::max_pooling_2d(x[0], {.ksize = {3, 2}, .stride = {2, 1}, .pad = 1, .cover_all = false}); },
        [](R x) { return ref::max_pooling(x[0], {{3, 2}, {2, 1}, {1, 1}}, {2, 4}); }},
       {"max_pooling_2d_no_window_of_padding",
        {{{n, 1, 3, 3}}},
        [](X x) { return F::max_pooling_2d(x[0], {.ksize = 2, .pad = 1}); },
        [](R x) { return ref::max_pooling(x[0], {{2, 2}, {2, 2}, {1, 1}}, {2, 2}); }},
       {"average_pooling_2d",
        {{{n, 2, 5, 4}}},
        [](X x) { return F::average_pooling_2d(x[0], {.ksize = 2}); },
        [](R x) { return ref::average_pooling(x[0], {{2, 2}, {2, 2}}, {2, 2}); }},
       {"average_pooling_2d_overlapping",
        {{{n, 2, 4, 3}}},
        [](X x) { return F::average_pooling_2d(x[0], {.ksize = {3, 2}, .stride = {2, 1}, .pad = 1}); },
        [](R x) { return ref::average_pooling(x[0], {{3, 2}, {2, 1}, {1, 1}}, {2, 4}); }}});
}

void add_normalization(Cases& cases) {
  const auto affine = [](const Dense& x, const Dense& gamma, const Dense& beta) {
    return ref::each(ref::each(x, gamma, std::multiplies<>()), beta, std::plus<>());
  };
  const auto train = [](X x) { return F::batch_normalization(x[0], x[1], x[2]); };
  cases.insert(
      cases.end(),
      {{"batch_normalization",
        {{{6, n}}, {{n}}, {{n}}},
        train,
        [=](R x) { return affine(ref::batch_normalize(x[0], {0}, 2e-5), x[1], x[2]); }},
       {"batch_normalization_images",
        {{{2, n, 3, 6}}, {{n}}, {{n}}},
        train,
        [=](R x) { return affine(ref::batch_normalize(x[0], {0, 2, 3}, 2e-5), per_channel(x[1]), per_channel(x[2])); }},
       {"batch_normalization_axis",
        {{{2, 4, n}}},
        [](X x) { return F::batch_normalization(x[0], {}, {}, {.eps = 0.5, .axis = {0, 1}}); },
        [](R x) { return ref::batch_normalize(x[0], {0, 1}, 0.5); }},
       {"fixed_batch_normalization",
        {{{n, 2, 2, 3}}, {{2}}, {{2}}, {{2}}, {{2}, 0.5}},
        [](X x) { return F::fixed_batch_normalization(x[0], x[1], x[2], x[3], x[4]); },
        [=](R x) {
          return affine(ref::normalize(x[0], per_channel(x[3]), per_channel(x[4]), 2e-5), per_channel(x[1]),
                        per_channel(x[2]));
        }}});
}

// The sum of the elements, over `count` or at least 1.
Dense total_over(const Dense& x, double count) {
  double total = 0;
  for (const double value : x.data) total += value;
  return {{}, [&](const Position& /*at*/) { return total / std::max(count, 1.0); }};
}

double count_other_than(const Dense& t, double ignored) {
  return static_cast<double>(std::ranges::count_if(t.data, [&](double label) { return label != ignored; }));
}

void add_losses(Cases& cases) {
  const Input scores{{n, 3, 4}};
  const Input targets{{n, 4}, -1, 3, true};
  const std::vector<double> weights{0.5, 1, 2};
  const auto with = [](const F::SoftmaxCrossEntropyOptions& options) {
    return [=](X x) {
      F::SoftmaxCrossEntropyOptions there = options;
      if (options.class_weight.defined())
        there.class_weight = options.class_weight.astype(Dtype::float32).to(x[0].device());
      return F::softmax_cross_entropy(x[0], x[1], there);
    };
  };
  const auto hits = [](R x) {
    return Dense(x[1].shape, [&](const Position& at) {
      std::vector<double> row{x[0]({at[0], 0, at[1]}), x[0]({at[0], 1, at[1]}), x[0]({at[0], 2, at[1]})};
      auto best = std::ranges::find_if(row, [](double v) { return std::isnan(v); });
      if (best == row.end()) best = std::ranges::max_element(row);
      return static_cast<double>(best - row.begin()) == x[1](at) ? 1.0 : 0.0;
    });
  };
  cases.insert(
      cases.end(),
      {{"softmax_cross_entropy",
        {{{n, 19}}, {{n}, 0, 19, true}},
        with({}),
        [](R x) { return total_over(ref::cross_entropy(x[0], x[1], {}), count_other_than(x[1], -1)); }},
       {"softmax_cross_entropy_weighted",
        {scores, targets},
        with({.class_weight = make_array(weights)}),
        [=](R x) { return total_over(ref::cross_entropy(x[0], x[1], {weights}), count_other_than(x[1], -1)); }},
       {"softmax_cross_entropy_by_batch",
        {scores, targets},
        with({.normalize = false}),
        [](R x) { return total_over(ref::cross_entropy(x[0], x[1], {}), static_cast<double>(x[0].shape[0])); }},
       {"softmax_cross_entropy_each",
        {scores, targets},
        with({.reduce = F::Reduce::no}),
        [](R x) { return ref::cross_entropy(x[0], x[1], {}); }},
       {"softmax_cross_entropy_smoothed",
        {scores, targets},
        with({.class_weight = make_array(weights), .reduce = F::Reduce::sum, .label_smoothing = 0.25}),
        [=](R x) { return total_over(ref::cross_entropy(x[0], x[1], {weights, -1, 0.25}), 1); }},
       {"mean_squared_error",
        {{{n, 7}}, {{n, 7}}},
        [](X x) { return F::mean_squared_error(x[0], x[1]); },
        [](R x) {
          return ref::reshaped(
              ref::mean(ref::each(x[0], x[1], [](double a, double b) { return (a - b) * (a - b); }), {0, 1}), {});
        }},
       {"accuracy",
        {scores, targets},
        [](X x) { return F::cast(F::accuracy(x[0], x[1]), x[0].dtype()); },
        [=](R x) { return total_over(hits(x), static_cast<double>(x[1].data.size())); }},
       {"accuracy_ignoring",
        {scores, targets},
        [](X x) { return F::cast(F::accuracy(x[0], x[1], -1), x[0].dtype()); },
        [=](R x) { return total_over(hits(x), count_other_than(x[1], -1)); }}});
}

}  // namespace

// Shuffled points of a grid, so that no two are near a tie and none is near 0.
Arrays Case::sample(Dtype dtype, const Device& device, std::int64_t size) const {
  std::mt19937 engine(1);
  Arrays arrays;
  for (const Input& input : inputs) {
    Position shape = input.shape;
    std::ranges::replace(shape, n, size);
    std::vector<double> points(static_cast<std::size_t>(Shape(shape).total_size()));
    for (std::size_t i = 0; i < points.size(); ++i) {
      const double point =
          input.low + (input.high - input.low) * (static_cast<double>(i) + 0.3) / static_cast<double>(points.size());
      points[i] = input.is_index ? std::floor(point) : point;
    }
    // std::shuffle would give another order with each standard library.
    for (std::size_t left = points.size(); left > 1; --left) std::swap(points[left - 1], points[engine() % left]);
    arrays.push_back(make_array(points, shape).astype(input.is_index ? Dtype::int32 : dtype).to(device));
  }
  return arrays;
}

const std::vector<Case>& all_cases() {
  static const Cases table = [] {
    Cases cases;
    for (const auto add : {add_elementwise, add_math, add_users_formulas, add_reductions, add_manipulation,
                           add_products, add_windows, add_normalization, add_losses}) {
      add(cases);
    }
    return cases;
  }();
  return table;
}

}  // namespace catena::tests
