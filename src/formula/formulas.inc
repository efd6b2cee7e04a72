// Every elementwise formula, written once. A back end defines CATENA_FORMULA(name, domain, parameters, body) and a
// type T with the operations used here, then includes this file to get its kernels.
//
// The domain is `floats`; `numbers` if integers work too; or `decaying` for floats that shrink step by step, whose
// denormals may be flushed. Any parameter may be an array or a scalar at run time. A body returns one value or
// `results(...)`, and branches with `where`.

// clang-format off
#define CATENA_PRIMITIVE(name, arity, cost, onnx, slope, domain, value, gpu) \
  CATENA_FORMULA(name, domain, (CATENA_ARGUMENTS_##arity(T)), { return value; })
#include "formula/primitives.inc"

// The gradient of a / b with respect to b. Where gy / b overflows, the other order of the factors may not. That order
// also keeps the next derivative finite where a is 0.
CATENA_FORMULA(divisor_grad, floats, (T b, T a, T gy), {
  const T quotient = a / b;
  const T share = gy / b;
  return -where((abs(share) == T(HUGE_VAL)) | (a == T(0)), gy * (quotient / b), share * quotient);
})
#include "formula/compound_steps.inc"
CATENA_FORMULA(identity, floats, (T x), { return x; })  // NOLINT(performance-no-automatic-move)
// gy where x is the extreme value y, and zero elsewhere.
CATENA_FORMULA(extreme_grad, floats, (T x, T y, T gy), { return where(x == y, gy, T(0)); })

// Like the comparisons in primitives.inc, this gives 1 or 0.
CATENA_FORMULA(less_equal, numbers, (T a, T b), { return where(a == b, T(1), where(a < b, T(1), T(0))); })
// Counts a negative index from the end. An index that is out of range stays as it is, so that the error can quote it.
CATENA_FORMULA(wrap_index, numbers, (T index, T size), {
  return where(index < T(0), where(index < -size, index, index + size), index);
})
// weight * x, where a weight of zero gives zero even if x is infinite or NaN.
CATENA_FORMULA(weigh, floats, (T weight, T x), { return where(weight == T(0), T(0), weight * x); })
CATENA_FORMULA(quotient_times, floats, (T a, T b, T c), { return a / b * c; })
CATENA_FORMULA(divide_by_count, floats, (T x, T count), { return x / where(count < T(1), T(1), count); })

CATENA_FORMULA(inverse_stddev, floats, (T variance, T eps), { return T(1) / sqrt(variance + eps); })

// Activations. NAME_grad gives the gradient of the input from gy, the gradient of the output, and from the input x or
// the output y.
CATENA_FORMULA(relu, floats, (T x), { return where(x < T(0), T(0), x); })
CATENA_FORMULA(relu_grad, floats, (T y, T gy), { return where(T(0) < y, gy, T(0)); })
CATENA_FORMULA(leaky_relu_grad, floats, (T x, T gy, T slope), { return where(T(0) < x, gy, gy * slope); })
CATENA_FORMULA(tanh_grad, floats, (T y, T gy), { return gy * fma(-y, y, T(1)); })
CATENA_FORMULA(sigmoid_grad, floats, (T y, T gy), { return gy * y * (T(1) - y); })
CATENA_FORMULA(silu, floats, (T x), { return x * sigmoid(x); })
CATENA_FORMULA(silu_grad, floats, (T x, T gy), {
  const T share = sigmoid(x);
  return gy * fma(x * share, T(1) - share, share);
})
// The constants are 1 / sqrt(2) and 1 / sqrt(2 pi).
CATENA_FORMULA(gelu, floats, (T x), { return x * (T(0.5) * erfc(x * T(-0.7071067811865476))); })
CATENA_FORMULA(gelu_grad, floats, (T x, T gy), {
  const T z = x * T(-0.7071067811865476);
  return gy * fma(x * T(0.3989422804014327), exp(-(z * z)), T(0.5) * erfc(z));
})
// (1 + tanh(u)) / 2 is sigmoid(2 u), which keeps its digits where it is small. The constant is 2 sqrt(2 / pi).
CATENA_FORMULA(gelu_tanh, floats, (T x), {
  return x * sigmoid(x * fma(x * x, T(1.5957691216057308 * 0.044715), T(1.5957691216057308)));
})
CATENA_FORMULA(gelu_tanh_grad, floats, (T x, T gy), {
  const T share = sigmoid(x * fma(x * x, T(1.5957691216057308 * 0.044715), T(1.5957691216057308)));
  const T spread = x * share * (T(1) - share);
  return gy * fma(spread * x * x, T(3 * 1.5957691216057308 * 0.044715), fma(spread, T(1.5957691216057308), share));
})

// erfinv(x) to float32's precision, where x is v, or 1 - v for the complement. The ratio of the result to x is a rational
// function of sqrt(4 - log(1 - x^2)), fitted down to the smallest denormal. The relative error is below 6e-7.
CATENA_FORMULA(fitted_erfinv, floats, (T v, T complement), {
  const T rest = where(complement == T(0), (T(1) - v) * (T(1) + v), v * (T(2) - v));
  const T s = sqrt(T(4) - log(rest)) - T(2);
  const T high = fma(fma(fma(T(0.0342408784), s, T(0.142388891)), s, T(0.251369423)), s, T(0.525911166));
  const T above = fma(fma(fma(fma(high, s, T(0.780632148)), s, T(1.04988509)), s, T(0.883318012)), s, T(0.886227002));
  const T low = fma(fma(fma(T(0.0342029649), s, T(0.0758930147)), s, T(0.194985463)), s, T(0.168055733));
  const T below = fma(fma(fma(low, s, T(0.766937493)), s, T(-0.0504678157)), s, T(1));
  return where(complement == T(0), v, T(1) - v) * where(rest == T(0), T(HUGE_VAL), above / below);
})

// weight * exp(x - largest) - offset, where a weight of zero gives zero even if the power is NaN.
CATENA_FORMULA(weigh_exp, floats, (T x, T largest, T weight, T offset), {
  return where(weight == T(0), T(0), weight * exp(x - largest)) - offset;
})
// The next two are zero for a weight of zero too. `largest` and `total` are those of SoftmaxSums.
CATENA_FORMULA(cross_entropy, floats, (T weight, T score, T largest, T total), {
  return where(weight == T(0), T(0), weight * (log(total) - (score - largest)));
})
CATENA_FORMULA(share_of_total, floats, (T weight, T total), { return where(weight == T(0), T(0), weight / total); })
CATENA_FORMULA(dropout, floats, (T x, T is_kept, T scale), { return x * (is_kept * scale); })
// Adds Gumbel noise to a logit. The largest of such sums is a sample of the categorical distribution.
CATENA_FORMULA(add_gumbel, floats, (T logit, T uniform), { return logit - log(-log(uniform)); })
// The same for the uniform number 1 + bits / 2^63, where bits is negative. Its distance from 1 keeps all its digits,
// and that distance decides whether a rare class wins. The bound keeps the noise above minus infinity.
CATENA_FORMULA(add_fine_gumbel, floats, (T logit, T largest, T bits), {
  return logit - largest - log(-log1p(maximum(bits * T(0x1p-63), T(0x1p-24 - 1))));
})

CATENA_FORMULA(normalize, floats, (T x, T mean, T scale, T shift), { return fma(x - mean, scale, shift); })
CATENA_FORMULA(batch_normalization_grad, floats, (T x, T gy, T mean, T slope, T offset, T scale), {
  return (gy - fma(x - mean, slope, offset)) * scale;
})
CATENA_FORMULA(group_normalization_grad, floats, (T x, T gy, T gamma, T mean, T slope, T offset, T scale), {
  return (gy * gamma - fma(x - mean, slope, offset)) * scale;
})
CATENA_FORMULA(complex_product, floats, (T a_real, T a_imag, T b_real, T b_imag), {
  return results(fma(a_real, b_real, -(a_imag * b_imag)), fma(a_real, b_imag, a_imag * b_real));
})
CATENA_FORMULA(blend, floats, (T a, T a_share, T b, T b_share), { return fma(a, a_share, b * b_share); })

// One step of an LSTM cell, from the candidate a and the input, forget and output gates before their activations. The
// results are the new cell state and the hidden state.
CATENA_FORMULA(lstm, floats, (T a, T i, T f, T o, T c_prev), {
  const T c = fma(tanh(a), sigmoid(i), sigmoid(f) * c_prev);
  return results(c, sigmoid(o) * tanh(c));
})
CATENA_FORMULA(lstm_grad, floats, (T a, T i, T f, T o, T c_prev, T gc, T gh), {
  const T candidate = tanh(a);
  const T input = sigmoid(i);
  const T forget = sigmoid(f);
  const T output = sigmoid(o);
  const T squashed = tanh(fma(candidate, input, forget * c_prev));
  const T total = fma(gh * output, fma(-squashed, squashed, T(1)), gc);
  return results(total * input * fma(-candidate, candidate, T(1)), total * candidate * input * (T(1) - input),
                 total * c_prev * forget * (T(1) - forget), gh * squashed * output * (T(1) - output), total * forget);
})
// One step of a GRU. The reset gate r, the update gate z and the candidate n each have a term from the input, such as
// x_r, and one from the previous state, such as h_r.
CATENA_FORMULA(gru, floats, (T x_r, T x_z, T x_n, T h_r, T h_z, T h_n, T h_prev), {
  const T candidate = tanh(fma(sigmoid(x_r + h_r), h_n, x_n));
  return fma(sigmoid(x_z + h_z), h_prev - candidate, candidate);
})
CATENA_FORMULA(gru_grad, floats, (T x_r, T x_z, T x_n, T h_r, T h_z, T h_n, T h_prev, T gh), {
  const T reset = sigmoid(x_r + h_r);
  const T update = sigmoid(x_z + h_z);
  const T candidate = tanh(fma(reset, h_n, x_n));
  const T g_n = gh * (T(1) - update) * fma(-candidate, candidate, T(1));
  const T g_r = g_n * h_n * reset * (T(1) - reset);
  const T g_z = gh * (h_prev - candidate) * update * (T(1) - update);
  return results(g_r, g_z, g_n, g_r, g_z, g_n * reset, gh * update);
})
// One step of max pooling, where `tap` numbers the positions in the window. x replaces the best value so far if it is
// the first one, a larger one, or the first NaN.
CATENA_FORMULA(max_pooling_step, floats, (T best, T best_tap, T x, T tap), {
  const auto wins = (best_tap < T(0)) | (best < x) | (isnan(x) & (best == best));
  return results(where(wins, x, best), where(wins, tap, best_tap));
})
// clang-format on

#include "formula/update_formulas.inc"
