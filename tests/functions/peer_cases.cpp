// The table of cases that are compared with Chainer or PyTorch. Each has its twin in a script under fixtures/.
#include "functions/peer_cases.hpp"

#include <set>

namespace catena::tests {
namespace {

namespace D = distributions;

constexpr F::Reduce each = F::Reduce::no;

VariableSpan some(const Variables& x, std::size_t first, std::size_t count) {
  return VariableSpan(x).subspan(first, count);
}

// Every other run of `count` inputs.
F::NStepWeights lists(const Variables& x, int first, int count) {
  F::NStepWeights found;
  for (; first < x.size(); first += 2 * count) found.emplace_back(x.begin() + first, x.begin() + first + count);
  return found;
}

// Chainer was given the random numbers of this seed.
Variable seeded(const Variable& x) {
  random::seed(5);
  return x;
}

Variable padded(const Variable& x, F::PadMode mode) { return F::pad(x, {{0, 1}, {7, 2}}, {mode}); }

Outputs parts_of(const F::ClassificationSummary& all) { return {all.precision, all.recall, all.fbeta, all.support}; }

Outputs measures(const D::Distribution& p, const D::Distribution& q, const Variable& x) {
  return {p.log_prob(x), p.prob(x), p.entropy(), D::kl_divergence(p, q)};
}

template <class Family>
Outputs moments(const Family& p, const Variable& x) {
  return {p.log_prob(x), p.entropy(), p.mean(), p.variance()};
}

template <class Family>
Outputs moments(const Family& p, const Family& q, const Variable& x) {
  Outputs all = moments(p, x);
  all.push_back(D::kl_divergence(p, q));
  return all;
}

template <class Family>
Outputs count_moments(const Family& p, const Family& q, const Variable& x) {
  return {p.log_prob(x), p.mean(), p.variance(), D::kl_divergence(p, q)};
}

Outputs vector_moments(const D::MultivariateNormal& p, const D::MultivariateNormal& q, const Variable& x) {
  return {p.log_prob(x), p.entropy(), p.mean(), D::kl_divergence(p, q)};
}

Outputs quantiles(const auto& p, const Variable& x, const Variable& chance) { return {p.cdf(x), p.icdf(chance)}; }

// A wrong input passes unchanged, so that the tested function gets to refuse it.
Variable symmetric(const Variable& a) {
  const bool suits = a.ndim() >= 2 && a.shape()[-1] == a.shape()[-2] && is_floating(a.dtype());
  return suits ? (a + F::swapaxes(a, -1, -2)) / 2 : a;
}

Variable curved(const Variable& a) { return a.ndim() > 0 ? F::cumsum(F::sin(a), -1) * a : a; }
constexpr F::DerivativeOptions twice{.enable_double_backprop = true};

Outputs magnitudes(const F::SvdResult& all) { return {F::absolute(all.u), all.s, F::absolute(all.vh)}; }
Outputs magnitudes(const std::pair<Variable, Variable>& all) { return {all.first, F::absolute(all.second)}; }
Outputs parts_of(const F::UniqueResult& all) { return {all.values, all.indices, all.inverse, all.counts}; }

Outputs pooled_and_restored(const Variable& x) {
  Variable indexes;
  const Variable pooled = F::max_pooling_2d(x, {.ksize = 2, .return_indices = &indexes});
  return {indexes,
          F::upsampling_2d(pooled, indexes, {.ksize = 2, .stride = 2, .outsize = {x.shape()[2], x.shape()[3]}})};
}

Outputs both_grids(const Variables& x) {
  Outputs all = F::meshgrid(x);
  for (const Variable& grid : F::meshgrid(x, F::Indexing::ij)) all.push_back(grid);
  return all;
}

}  // namespace

bool runs_on_the_host(const std::string& name) {
  static const std::set<std::string> functions{"Beta",
                                               "Chisquare",
                                               "Dirichlet",
                                               "Gamma",
                                               "Gumbel",
                                               "MultivariateNormal",
                                               "Poisson",
                                               "batch_det",
                                               "batch_inv",
                                               "bitwise_and",
                                               "cholesky",
                                               "decorrelated_batch_normalization",
                                               "det",
                                               "digamma",
                                               "eigh",
                                               "erfcinv",
                                               "erfinv",
                                               "inv",
                                               "left_shift",
                                               "lgamma",
                                               "lstsq",
                                               "ndtri",
                                               "pinv",
                                               "polygamma",
                                               "qr",
                                               "searchsorted",
                                               "segment_max",
                                               "slogdet",
                                               "solve",
                                               "solve_triangular",
                                               "svd",
                                               "zeta",
                                               "roi_max_align_2d",
                                               "roi_max_pooling_2d",
                                               "roi_pooling_2d"};
  return functions.contains(name.substr(0, name.find("__"))) || name == "Normal__quantiles" ||
         name == "remainder__integers" || name == "floor_divide__integers";
}

// clang-format off
#define ROW(name, ...) {#name, [](const Variables& x) -> Outputs { return __VA_ARGS__; }}
#define UNARY(name) ROW(name, F::name(x[0]))
#define BINARY(name) ROW(name, F::name(x[0], x[1]))
#define TERNARY(name) ROW(name, F::name(x[0], x[1], x[2]))
#define OF_LIST(name) ROW(name, F::name(x))

const std::map<std::string, PeerFunction>& peer_cases() {
  static constexpr std::pair<const char*, PeerFunction> rows[] = {
      UNARY(absolute), UNARY(square), UNARY(exp), UNARY(expm1), UNARY(erf), UNARY(erfc), UNARY(floor), UNARY(ceil),
      UNARY(sign), UNARY(sin), UNARY(cos), UNARY(sinh), UNARY(cosh), UNARY(arctan), UNARY(identity), UNARY(relu),
      UNARY(relu6), UNARY(leaky_relu), UNARY(clipped_relu), UNARY(sigmoid), UNARY(tanh), UNARY(elu), UNARY(selu),
      UNARY(hard_sigmoid), UNARY(softplus), UNARY(crelu), UNARY(softmax), UNARY(log_softmax), UNARY(flatten),
      UNARY(transpose), UNARY(sum), UNARY(mean), UNARY(max), UNARY(min), UNARY(prod), UNARY(logsumexp), UNARY(average),
      UNARY(cumsum), UNARY(cumprod), UNARY(argmax), UNARY(argmin), UNARY(batch_l2_norm_squared), UNARY(normalize),
      UNARY(separate), UNARY(sqrt), UNARY(rsqrt), UNARY(log), UNARY(log1p), UNARY(log2), UNARY(log10), UNARY(tan),
      UNARY(arcsin), UNARY(arccos), UNARY(arctanh), UNARY(silu), UNARY(gelu), UNARY(gelu_tanh), UNARY(var), UNARY(sort),
      UNARY(diagonal), UNARY(local_response_normalization),
      BINARY(maximum), BINARY(minimum), BINARY(arctan2), BINARY(fmod), BINARY(squared_error), BINARY(absolute_error),
      BINARY(mean_squared_error), BINARY(mean_absolute_error), BINARY(bias), BINARY(scale), BINARY(prelu),
      BINARY(swish), BINARY(select_item), BINARY(permutate), BINARY(matmul), BINARY(batch_matmul), BINARY(tensordot),
      BINARY(softmax_cross_entropy), BINARY(sigmoid_cross_entropy), BINARY(hinge), BINARY(bernoulli_nll),
      BINARY(gaussian_kl_divergence), BINARY(accuracy), BINARY(binary_accuracy), BINARY(precision), BINARY(recall),
      BINARY(f1_score), BINARY(r2_score), BINARY(lstm), BINARY(rms_normalization), BINARY(deconvolution_nd),
      TERNARY(where), TERNARY(linear_interpolate), TERNARY(linear), TERNARY(convolution_2d), TERNARY(deconvolution_2d),
      TERNARY(batch_normalization), TERNARY(layer_normalization), TERNARY(contrastive), TERNARY(triplet),
      TERNARY(gaussian_nll), TERNARY(scaled_dot_product_attention),
      OF_LIST(add), OF_LIST(broadcast), OF_LIST(concat), OF_LIST(stack), OF_LIST(hstack), OF_LIST(vstack),
      OF_LIST(dstack), OF_LIST(pad_sequence), OF_LIST(transpose_sequence),

      ROW(add__operator, x[0] + x[1]),
      ROW(subtract, x[0] - x[1]),
      ROW(multiply, x[0] * x[1]),
      ROW(divide, x[0] / x[1]),
      ROW(divide__scalars, {-x[0], x[0] + 2, 2 - x[0], x[0] * 3, 3 / x[0], x[0] / 4}),
      ROW(pow, {F::pow(x[0], x[1]), F::pow(x[0], 1.5), F::pow(3, x[1])}),
      ROW(equal, {x[0] == x[1], x[0] != x[1], x[0] < x[1], x[0] <= x[1], x[0] > x[1], x[0] >= x[1]}),
      ROW(equal__scalar, {1 == x[0], 1 != x[0], x[0] < 1, x[0] <= 1, x[0] > 1, x[0] >= 1}),
      ROW(logical_and, {x[0] & x[1], x[0] | x[1], x[0] ^ x[1], ~x[0]}),
      ROW(where__broadcast, {F::where(x[0], x[1], x[2]), F::where(x[0], x[1], 2), F::where(x[0], 2, x[2])}),
      ROW(clip, F::clip(x[0], -0.5, 1)),
      ROW(clip__kinks,
          {F::clip(x[0], -1, 1), F::absolute(x[0]), F::maximum(x[0], x[0] * 0), F::minimum(x[0], x[0] * 0)}),
      ROW(relu__kinks, {F::relu(x[0]), F::relu6(x[0]), F::hard_sigmoid(x[0]), F::elu(x[0], 0.5), F::softplus(x[0])}),
      ROW(prelu__kinks, {F::prelu(x[0], x[1]), F::leaky_relu(x[0]), F::selu(x[0])}),
      ROW(max__kinks, {F::max(x[0], {.axis = 1}), F::min(x[0], {.axis = 1}), F::argmax(x[0], 1), F::argmin(x[0], 1)}),
      ROW(bias__axis, F::bias(x[0], x[1], 0)),
      ROW(scale__axis, F::scale(x[0], x[1], 2)),
      ROW(cast, F::cast(F::cast(x[0], Dtype::float64), x[0].dtype())),
      ROW(copy, F::copy(F::copy(x[0], "cpu"), x[0].device())),

      ROW(leaky_relu__slope, F::leaky_relu(x[0], 0.75)),
      ROW(clipped_relu__z, F::clipped_relu(x[0], 0.75)),
      ROW(crelu__axis, F::crelu(x[0], -1)),
      ROW(elu__alpha, F::elu(x[0], 0.25)),
      ROW(selu__options, F::selu(x[0], {.alpha = 0.5, .scale = 2})),
      ROW(softplus__beta, F::softplus(x[0], 2.5)),
      ROW(softmax__axis, F::softmax(x[0], 2)),
      ROW(log_softmax__axis, F::log_softmax(x[0], 0)),
      ROW(prelu__shared, F::prelu(x[0], x[1])),
      ROW(maxout, F::maxout(x[0], 3)),
      ROW(maxout__axis, F::maxout(x[0], 2, 2)),

      ROW(sum__axes, F::sum(x[0], {.axis = {0, -1}, .keepdims = true})),
      ROW(mean__axis, F::mean(x[0], {.axis = 1})),
      ROW(max__axes, F::max(x[0], {.axis = {0, 2}, .keepdims = true})),
      ROW(min__axis, F::min(x[0], {.axis = -1})),
      ROW(prod__axes, F::prod(x[0], {.axis = {0, 2}, .keepdims = true})),
      ROW(prod__zeros, F::prod(x[0], {.axis = 1})),
      ROW(logsumexp__axes, F::logsumexp(x[0], {.axis = {0, 2}})),
      ROW(average__weights, F::average(x[0], {.axis = 1, .weights = x[1], .keepdims = true})),
      ROW(average__all_weights, F::average(x[0], {.weights = x[1]})),
      ROW(var__options, F::var(x[0], {.axis = {0, 2}, .keepdims = true, .ddof = 1})),
      ROW(argmax__axis, F::argmax(x[0], 1)),
      ROW(argmin__axis, F::argmin(x[0], -1)),
      ROW(cumsum__axis, F::cumsum(x[0], 1)),
      ROW(cumprod__axis, F::cumprod(x[0], 1)),
      ROW(cumprod__zeros, F::cumprod(x[0], 1)),
      ROW(sum_to, F::sum_to(x[0], {4, 1})),
      ROW(sort__options, F::sort(x[0], {.axis = 0, .descending = true})),
      ROW(argsort, F::argsort(x[0], {.axis = 1})),
      ROW(argsort__ties, {F::argsort(x[0]), F::argsort(x[0], {.descending = true})}),
      ROW(top_k, F::top_k(x[0], 3)),
      ROW(top_k__smallest, F::top_k(x[0], 2, {.axis = 0, .largest = false})),

      ROW(reshape, F::reshape(x[0], {-1, 4})),
      ROW(transpose__axes, F::transpose(x[0], {2, 0, 1})),
      ROW(squeeze, {F::squeeze(x[0]), F::squeeze(x[0], 2)}),
      ROW(rollaxis, F::rollaxis(x[0], 3, 1)),
      ROW(moveaxis, F::moveaxis(x[0], {0, -1}, {2, 0})),
      ROW(swapaxes, F::swapaxes(x[0], 0, -1)),
      ROW(expand_dims, {F::expand_dims(x[0], 1), F::expand_dims(x[0], -1)}),
      ROW(flip, F::flip(x[0], 1)),
      ROW(broadcast_to, F::broadcast_to(x[0], {2, 3, 4})),
      ROW(concat__axis, F::concat(x, 0)),
      ROW(stack__axis, F::stack(x, -1)),
      ROW(hstack__vectors, F::hstack(x)),
      ROW(vstack__vectors, F::vstack(x)),
      ROW(dstack__matrices, F::dstack(x)),
      ROW(dstack__vectors, F::dstack(x)),
      ROW(split_axis, F::split_axis(x[0], 3, 1)),
      ROW(split_axis__indices, F::split_axis(x[0], {1, 1, 4}, -1)),
      ROW(split_axis__unused, F::split_axis(x[0], {2}, 1)[1]),
      ROW(separate__axis, F::separate(x[0], 1)),
      ROW(pad, F::pad(x[0], {{0, 1}, {2, 1}}, {.constant_values = 1.5})),
      ROW(pad__all_axes, F::pad(x[0], {{1, 1}})),
      ROW(pad__modes,
          {padded(x[0], F::PadMode::edge), padded(x[0], F::PadMode::reflect), padded(x[0],
              F::PadMode::symmetric), padded(x[0], F::PadMode::wrap)}),
      ROW(tile, {F::tile(x[0], 2), F::tile(x[0], {2, 1, 3})}),
      ROW(repeat, {F::repeat(x[0], 2), F::repeat(x[0], 3, 0), F::repeat(x[0], {2, 0, 1}, 1)}),
      ROW(pad_sequence__options, F::pad_sequence(x, {.length = 4, .padding = -1})),

      ROW(get_item, {x[0][{Slice{}, 1}], x[0][{Ellipsis{}, NewAxis{}, Slice{.step = -2}}], x[0][{Slice{1}, -1, 3}]}),
      ROW(get_item__array, x[0][{Slice{}, x[1], Slice{1}}]),
      ROW(get_item__arrays, F::get_item(x[0], {Slice{}, x[1], x[2]})),
      ROW(get_item__apart, x[0][{Slice{}, x[1], Slice{}, x[2]}]),
      ROW(get_item__position, x[0][{1, Slice{}, x[1]}]),
      ROW(get_item__mask, x[0][x[1]]),
      ROW(get_item__inner_mask, x[0][{Ellipsis{}, x[1].array()}]),
      ROW(scatter_add, F::scatter_add(x[0], {Slice{}, x[1]}, x[2])),
      ROW(scatter_add__slice, F::scatter_add(x[0], {Slice{}, Slice{1, 3}}, x[1])),
      ROW(embed_id, F::embed_id(x[0], x[1], -1)),
      ROW(take, F::take(x[0], x[1], 1)),
      ROW(take_along_axis, F::take_along_axis(x[0], x[1], 1)),
      ROW(take_along_axis__broadcast, F::take_along_axis(x[0], x[1], -1)),
      ROW(permutate__inv, F::permutate(x[0], x[1], {.axis = 1, .inv = true})),
      ROW(diagonal__options, {F::diagonal(x[0], {1, 2, 0}), F::diagonal(x[0], {-2, 2, 0})}),
      ROW(tril, {F::tril(x[0]), F::tril(x[0], 1), F::tril(x[0], -9)}),
      ROW(triu, {F::triu(x[0]), F::triu(x[0], -1)}),

      ROW(matmul__transposed, F::matmul(x[0], x[1], {.transa = true, .transb = true})),
      ROW(batch_matmul__transposed, F::batch_matmul(x[0], x[1], {.transa = true})),
      ROW(linear__batch_axes, F::linear(x[0], x[1], {}, 2)),
      ROW(bilinear, F::bilinear(x[0], x[1], x[2], x[3], x[4], x[5])),
      ROW(bilinear__plain, F::bilinear(x[0], x[1], x[2])),
      ROW(tensordot__axes, F::tensordot(x[0], x[1], {2, 0}, {0, 1})),
      ROW(tensordot__outer, F::tensordot(x[0], x[1], 0)),
      ROW(einsum, F::einsum("bij,bkj->kbi", x[0], x[1])),
      ROW(einsum__implicit, F::einsum("ji,ja", x)),
      ROW(einsum__three, F::einsum("ij, jkm, kl -> li", x)),
      ROW(einsum__diagonal, F::einsum("iji,j->i", x)),
      ROW(einsum__trace, F::einsum("ii", x[0])),
      ROW(einsum__ellipsis, F::einsum("...ij,...j->i...", x)),
      ROW(einsum__broadcast, F::einsum("...i,...i", x)),
      ROW(scaled_dot_product_attention__causal,
          F::scaled_dot_product_attention(x[0], x[1], x[2], {.is_causal = true, .scale = 0.25})),
      ROW(scaled_dot_product_attention__added, F::scaled_dot_product_attention(x[0], x[1], x[2], {.mask = x[3]})),
      ROW(scaled_dot_product_attention__masked,
          F::scaled_dot_product_attention(x[0], x[1], x[2], {.mask = x[3], .is_causal = true, .causal_offset = 1})),

      ROW(scaled_dot_product_attention__window, F::scaled_dot_product_attention(x[0], x[1], x[2], {.is_causal = true, .causal_offset = 1, .window = 2})),
      ROW(rotary_embedding, F::rotary_embedding(x[0], x[1], {.base = 100})),
      ROW(rotary_embedding__interleaved, F::rotary_embedding(x[0], x[1], {.base = 100, .interleaved = true})),

      ROW(convolution_1d, F::convolution_1d(x[0], x[1], x[2], {.stride = 2, .pad = 1})),
      ROW(convolution_2d__options, F::convolution_2d(x[0], x[1], {}, {{2, 1}, {0, 1}, {1, 2}, 2, true})),
      ROW(convolution_3d, F::convolution_3d(x[0], x[1], x[2], {.pad = {1, 0, 0}, .groups = 2})),
      ROW(convolution_nd, F::convolution_nd(x[0], x[1], {}, {.dilate = {1, 1, 1, 2}})),
      ROW(dilated_convolution_2d, F::dilated_convolution_2d(x[0], x[1], x[2], {.pad = 1, .dilate = 2})),
      ROW(depthwise_convolution_2d, F::depthwise_convolution_2d(x[0], x[1], x[2], {.stride = 2, .pad = 1})),
      ROW(deconvolution_1d, F::deconvolution_1d(x[0], x[1], x[2], {.stride = 2, .pad = 1})),
      ROW(deconvolution_2d__options, F::deconvolution_2d(x[0], x[1], {}, {{2, 1}, {0, 1}, {1, 2}, 2, {5, 3}})),
      ROW(deconvolution_3d, F::deconvolution_3d(x[0], x[1], x[2], {.stride = {2, 1, 1}})),
      ROW(max_pooling_1d, F::max_pooling_1d(x[0], {.ksize = 2})),
      ROW(max_pooling_2d, F::max_pooling_2d(x[0], {{3, 2}, {2, 1}, 1, false})),
      ROW(max_pooling_3d, F::max_pooling_3d(x[0], {.ksize = 2})),
      ROW(max_pooling_nd, F::max_pooling_nd(x[0], {.ksize = 2, .stride = 1})),
      ROW(average_pooling_1d, F::average_pooling_1d(x[0], {3, 2, 1})),
      ROW(average_pooling_2d, F::average_pooling_2d(x[0], {.ksize = 2})),
      ROW(average_pooling_3d, F::average_pooling_3d(x[0], {.ksize = {2, 1, 2}, .stride = 1})),
      ROW(average_pooling_nd, F::average_pooling_nd(x[0], {3, 2, 1, false})),
      ROW(unpooling_1d, F::unpooling_1d(x[0], {3, 2, 1})),
      ROW(unpooling_2d, F::unpooling_2d(x[0], {.ksize = 2})),
      ROW(unpooling_2d__outsize, F::unpooling_2d(x[0], {{3, 2}, 2, {1, 0}, {4, 4}})),
      ROW(unpooling_3d, F::unpooling_3d(x[0], {.ksize = 2, .cover_all = false})),
      ROW(unpooling_nd, F::unpooling_nd(x[0], {.ksize = 2, .stride = 1})),
      ROW(im2col, F::im2col(x[0], {.ksize = 2})),
      ROW(im2col__options, F::im2col(x[0], {2, 2, {1, 0}, {1, 2}, true})),
      ROW(depth2space, F::depth2space(x[0], 2)),
      ROW(space2depth, F::space2depth(x[0], 2)),
      ROW(resize_images, F::resize_images(x[0], {4, 2})),
      ROW(resize_images__edges, F::resize_images(x[0], {5, 3}, {.align_corners = false})),
      ROW(resize_images__nearest, F::resize_images(x[0], {5, 3}, {.mode = F::ResizeMode::nearest})),

      ROW(batch_normalization__axis, F::batch_normalization(x[0], x[1], x[2], {.eps = 0.5, .axis = {0, 1}})),
      ROW(fixed_batch_normalization, F::fixed_batch_normalization(x[0], x[1], x[2], x[3], x[4])),
      ROW(layer_normalization__eps, F::layer_normalization(x[0], x[1], x[2], 0.5)),
      ROW(layer_normalization__rank, F::layer_normalization(x[0], x[1], {})),
      ROW(rms_normalization__plain, F::rms_normalization(x[0], {}, 0.5)),
      ROW(group_normalization, F::group_normalization(x[0], 2, x[1], x[2])),
      ROW(group_normalization__eps, F::group_normalization(x[0], 1, x[1], x[2], 0.5)),
      ROW(normalize__options, F::normalize(x[0], {.eps = 0.25, .axis = {0, 2}})),
      ROW(local_response_normalization__options, F::local_response_normalization(x[0], {4, 1, 0.25, 0.5})),

      ROW(softmax_cross_entropy__by_batch, F::softmax_cross_entropy(x[0], x[1], {.normalize = false})),
      ROW(softmax_cross_entropy__weights,
          F::softmax_cross_entropy(x[0], x[1], {.class_weight = x[2].array(), .reduce = each})),
      ROW(softmax_cross_entropy__ignoring, F::softmax_cross_entropy(x[0], x[1], {.ignore_label = 1})),
      ROW(softmax_cross_entropy__smoothed, F::softmax_cross_entropy(x[0], x[1], {.label_smoothing = 0.25})),
      ROW(softmax_cross_entropy__soft, F::softmax_cross_entropy(x[0], x[1])),
      ROW(softmax_cross_entropy__kl,
          F::softmax_cross_entropy(x[0], x[1], {.reduce = each, .soft_target_loss = F::SoftTargetLoss::kl_divergence})),
      ROW(softmax_cross_entropy__soft_smoothed,
          F::softmax_cross_entropy(x[0], x[1], {.class_weight = x[2].array(), .reduce = F::Reduce::sum,
              .label_smoothing = 0.25})),
      ROW(sigmoid_cross_entropy__by_batch, F::sigmoid_cross_entropy(x[0], x[1], {.normalize = false})),
      ROW(sigmoid_cross_entropy__each, F::sigmoid_cross_entropy(x[0], x[1], {.reduce = each})),
      ROW(sigmoid_cross_entropy__soft, F::sigmoid_cross_entropy(x[0], x[1])),
      ROW(hinge__l2, F::hinge(x[0], x[1], {F::HingeNorm::l2, each})),
      ROW(huber_loss, F::huber_loss(x[0], x[1], 0.9)),
      ROW(huber_loss__each, F::huber_loss(x[0], x[1], 1.3, each)),
      ROW(contrastive__options, F::contrastive(x[0], x[1], x[2], {2, each})),
      ROW(triplet__options, F::triplet(x[0], x[1], x[2], {1, each})),
      ROW(bernoulli_nll__each, F::bernoulli_nll(x[0], x[1], each)),
      ROW(gaussian_nll__mean, F::gaussian_nll(x[0], x[1], x[2], F::Reduce::mean)),
      ROW(gaussian_kl_divergence__each, F::gaussian_kl_divergence(x[0], x[1], each)),
      ROW(crf1d, F::crf1d(x[0], some(x, 1, 4), some(x, 5, 4))),
      ROW(crf1d__each, F::crf1d(x[0], some(x, 1, 4), some(x, 5, 4), each)),
      ROW(argmax_crf1d, F::argmax_crf1d(x[0], some(x, 1, 4))),
      ROW(connectionist_temporal_classification, F::connectionist_temporal_classification(some(x, 1, 6), x[0], 0)),
      ROW(connectionist_temporal_classification__lengths,
          F::connectionist_temporal_classification(some(x, 3, 6), x[0], 3, {x[1], x[2], each})),
      ROW(connectionist_temporal_classification__extremes,
          F::connectionist_temporal_classification(some(x, 1, 5), x[0], 0, {.reduce = each})),
      ROW(accuracy__ignoring, F::accuracy(x[0], x[1], -1)),
      ROW(classification_summary, parts_of(F::classification_summary(x[0], x[1]))),
      ROW(classification_summary__options, parts_of(F::classification_summary(x[0], x[1], {4, 2, 1}))),
      ROW(r2_score__raw, F::r2_score(x[0], x[1], F::Multioutput::raw_values)),

      ROW(dropout, F::dropout(seeded(x[0]))),
      ROW(dropout__ratio, F::dropout(seeded(x[0]), 0.25)),
      ROW(zoneout, F::zoneout(seeded(x[0]), x[1], 0.25)),
      ROW(gaussian, F::gaussian(seeded(x[0]), x[1])),
      ROW(gumbel_softmax, F::gumbel_softmax(seeded(x[0]))),
      ROW(gumbel_softmax__options, F::gumbel_softmax(seeded(x[0]), {.tau = 2, .axis = 0})),

      ROW(lstm__fewer_rows, F::lstm(x[0], x[1])),
      ROW(lstm__output_only, F::lstm(x[0], x[1]).second),
      ROW(lstm__cell_only, F::lstm(x[0], x[1]).first),
      ROW(tree_lstm, F::tree_lstm({x[0], x[1]}, x[2])),
      ROW(n_step_lstm, F::n_step_lstm(2, 0, x[3], x[4], lists(x, 5, 8), lists(x, 13, 8), some(x, 0, 3))),
      ROW(n_step_bilstm, F::n_step_bilstm(1, 0, x[3], x[4], lists(x, 5, 8), lists(x, 13, 8), some(x, 0, 3))),
      ROW(n_step_gru, F::n_step_gru(2, 0, x[3], lists(x, 4, 6), lists(x, 10, 6), some(x, 0, 3))),
      ROW(n_step_bigru, F::n_step_bigru(1, 0, x[3], lists(x, 4, 6), lists(x, 10, 6), some(x, 0, 3))),
      ROW(n_step_rnn, F::n_step_rnn(1, 0, x[3], lists(x, 4, 2), lists(x, 6, 2), some(x, 0, 3))),
      ROW(n_step_rnn__relu,
          F::n_step_rnn(2, 0, x[3], lists(x, 4, 2), lists(x, 6, 2), some(x, 0, 3), F::RnnActivation::relu)),
      ROW(n_step_birnn, F::n_step_birnn(2, 0, x[3], lists(x, 4, 2), lists(x, 6, 2), some(x, 0, 3))),

      ROW(Normal, measures(D::Normal(x[0], x[1]), D::Normal(x[2], x[3]), x[4])),
      ROW(Normal__independent,
          measures(D::Independent(D::Normal(x[0], {.log_scale = x[1]})), D::Independent(D::Normal(x[2],
              {.log_scale = x[3]})), x[4])),
      ROW(Bernoulli, measures(D::Bernoulli(x[0]), D::Bernoulli(x[1]), x[2])),
      ROW(Bernoulli__logit, measures(D::Bernoulli({.logit = x[0]}), D::Bernoulli({.logit = x[1]}), x[2])),
      ROW(Categorical, measures(D::Categorical(x[0]), D::Categorical(x[1]), x[2])),
      ROW(Categorical__logit, measures(D::Categorical({.logit = x[0]}), D::Categorical({.logit = x[1]}), x[2])),
      ROW(Beta, moments(D::Beta(x[0], x[1]), D::Beta(x[2], x[3]), x[4])),
      ROW(Cauchy, {D::Cauchy(x[0], x[1]).log_prob(x[2]), D::Cauchy(x[0], x[1]).entropy()}),
      ROW(Chisquare, moments(D::Chisquare(x[0]), x[1])),
      ROW(Dirichlet, moments(D::Dirichlet(x[0]), D::Dirichlet(x[1]), x[2])),
      ROW(Exponential, moments(D::Exponential(x[0]), D::Exponential(x[1]), x[2])),
      ROW(Gamma, moments(D::Gamma(x[0], x[1]), D::Gamma(x[2], x[3]), x[4])),
      ROW(Geometric, count_moments(D::Geometric(x[0]), D::Geometric(x[1]), x[2])),
      ROW(Gumbel, moments(D::Gumbel(x[0], x[1]), D::Gumbel(x[2], x[3]), x[4])),
      ROW(Laplace, moments(D::Laplace(x[0], x[1]), D::Laplace(x[2], x[3]), x[4])),
      ROW(LogNormal, moments(D::LogNormal(x[0], x[1]), D::LogNormal(x[2], x[3]), x[4])),
      ROW(MultivariateNormal, vector_moments({x[0], x[1]}, {x[2], x[3]}, x[4])),
      ROW(OneHotCategorical, count_moments(D::OneHotCategorical(x[0]), D::OneHotCategorical(x[1]), x[2])),
      ROW(Pareto, moments(D::Pareto(x[0], x[1]), D::Pareto(x[2], x[3]), x[4])),
      ROW(Poisson, count_moments(D::Poisson(x[0]), D::Poisson(x[1]), x[2])),
      ROW(Uniform, moments(D::Uniform(x[0], x[1]), D::Uniform(x[2], x[3]), x[4])),
      ROW(Cauchy__quantiles, quantiles(D::Cauchy(x[0], x[1]), x[2], x[3])),
      ROW(Exponential__quantiles, quantiles(D::Exponential(x[0]), x[1], x[2])),
      ROW(Laplace__quantiles, quantiles(D::Laplace(x[0], x[1]), x[2], x[3])),
      ROW(Normal__quantiles, quantiles(D::Normal(x[0], x[1]), x[2], x[3])),
      ROW(Uniform__quantiles, quantiles(D::Uniform(x[0], x[1]), x[2], x[3])),

      UNARY(fix), UNARY(round), UNARY(arcsinh), UNARY(arccosh), UNARY(fliplr), UNARY(flipud), UNARY(nonzero),
      BINARY(remainder), BINARY(floor_divide), UNARY(hard_swish), UNARY(mish),
      ROW(floor_divide__integers, {F::floor_divide(x[0], x[1]), F::floor_divide(x[0], -4)}),
      ROW(logcumsumexp, F::logcumsumexp(x[0], 1)),
      ROW(put_along_axis, {F::put_along_axis(x[0], x[1], x[2], 1, F::Combine::multiply), F::put_along_axis(x[0], x[1], x[2], 1, F::Combine::maximum),
                           F::put_along_axis(x[0], x[1], x[2], 1, F::Combine::minimum)}),
      ROW(put_along_axis__add, F::put_along_axis(x[0], x[1], x[2], 0, F::Combine::add)),
      ROW(put_along_axis__replace, F::put_along_axis(x[0], x[1], x[2], 1)),
      ROW(grid_sample, {F::grid_sample(x[0], x[1]), F::grid_sample(x[0], x[1], {F::GridMode::cubic, F::GridPadding::reflection})}),
      ROW(grid_sample__volume, {F::grid_sample(x[0], x[1], {F::GridMode::linear, F::GridPadding::border, true}),
                                F::grid_sample(x[0], x[1], {F::GridMode::nearest, F::GridPadding::border, true})}),
      ROW(round__kinks, F::round(x[0])),
      ROW(isnan, {F::isnan(x[0]), F::isinf(x[0]), F::isfinite(x[0])}),
      ROW(all, {F::all(x[0]), F::all(x[0], {1}), F::all(x[0], {0, true})}),
      ROW(any, {F::any(x[0]), F::any(x[0], {1}), F::any(x[0], {0, true})}),
      ROW(remainder__integers, {F::remainder(x[0], x[1]), F::remainder(x[0], -4), F::maximum(x[0], x[1]), F::minimum(x[0], x[1])}),
      ROW(maximum__scalar, {F::maximum(x[0], 0.5), F::maximum(-1, x[0])}),
      ROW(minimum__scalar, {F::minimum(x[0], 0.5), F::minimum(-1, x[0])}),
      ROW(bitwise_and, {F::bitwise_and(x[0], x[1]), F::bitwise_or(x[0], x[1]), F::bitwise_xor(x[0], x[1]),
                        F::bitwise_and(x[0], 6)}),
      ROW(left_shift, {F::left_shift(x[0], x[1]), F::right_shift(x[0], x[1]), F::right_shift(x[0], 2)}),
      ROW(roll, {F::roll(x[0], 5), F::roll(x[0], {1, -6}, {1, 2})}),
      ROW(as_strided, F::as_strided(x[0], {3, 2, 2}, {2, -1, 0}, 3)),
      ROW(stddev, {F::stddev(x[0]), F::stddev(x[0], {.axis = 1, .keepdims = true, .ddof = 1})}),
      ROW(median, {F::median(x[0]), F::median(x[0], {0}), F::median(x[0], {1, true})}),
      ROW(norm, {F::norm(x[0]), F::norm(x[0], {1, 1}), F::norm(x[0], {3, 1}), F::norm(x[0], {0, 1}),
                 F::norm(x[0], {HUGE_VAL, 1})}),
      ROW(one_hot, F::one_hot(x[0], 5)),
      ROW(unique__kinks, parts_of(F::unique(x[0]))),
      ROW(searchsorted, {F::searchsorted(x[0], x[1]), F::searchsorted(x[0], x[1], F::Side::right)}),
      ROW(bincount, {F::bincount(x[0]), F::bincount(x[0], {x[1], 7})}),
      ROW(meshgrid, both_grids(x)),
      ROW(diag, {F::diag(x[0]), F::diag(x[0], -2)}),
      ROW(diag__matrix, F::diag(x[0], 1)),

      UNARY(lgamma), UNARY(digamma), UNARY(erfinv), UNARY(erfcinv), UNARY(erfcx), UNARY(ndtr), UNARY(ndtri),
      UNARY(log_ndtr), BINARY(polygamma),
      ROW(zeta, F::zeta(2.5, x[0])),

      UNARY(inv), UNARY(batch_inv), UNARY(det), UNARY(batch_det), UNARY(slogdet), UNARY(qr), UNARY(pinv), BINARY(solve),
      BINARY(lstsq),
      ROW(solve__vector, F::solve(x[0], x[1])),
      ROW(solve_triangular, {F::solve_triangular(x[0], x[1]), F::solve_triangular(x[0], x[1], {true, true, true})}),
      ROW(cholesky, F::cholesky(symmetric(x[0]))),
      ROW(cholesky__batch, F::cholesky(symmetric(x[0]))),
      ROW(eigh, magnitudes(F::eigh(symmetric(x[0])))),
      ROW(qr__wide, F::qr(x[0])),
      ROW(svd, magnitudes(F::svd(x[0]))),
      ROW(svd__wide, magnitudes(F::svd(x[0]))),
      ROW(pinv__wide, F::pinv(x[0])),

      UNARY(rfft),
      ROW(rfft__even, std::pair(F::rfft(x[0]), F::rfft(x[0]).second)),
      ROW(fft, F::fft({x[0], x[1]})),
      ROW(ifft, F::ifft({x[0], x[1]})),
      ROW(irfft, {F::irfft({x[0], x[1]}), F::irfft({x[0], x[1]}, 9), F::irfft({x[0], x[1]}, 4)}),
      ROW(stft, F::stft(x[0], 8, {3, x[1]})),

      ROW(jacobian, F::jacobian(curved, x[0], twice)),
      ROW(hessian, F::hessian([](const Variable& a) { return F::sum(curved(a)); }, x[0], twice)),
      ROW(jvp, F::jvp(curved, x[0], x[1], twice)),

      ROW(sparse_matmul, F::sparse_matmul({x[0], x[1], x[2], {3, 4}}, x[3])),
      ROW(sparse_matmul__right, F::sparse_matmul(x[3], {x[0], x[1], x[2], {3, 4}}, {true, true})),
      ROW(segment_sum, F::segment_sum(x[0], x[1], 4)),
      ROW(segment_max, F::segment_max(x[0], x[1], 4)),

      UNARY(shift), BINARY(spatial_transformer_sampler), TERNARY(local_convolution_2d),
      ROW(shift__options, F::shift(x[0], {{1, 3}, 2})),
      ROW(roi_pooling_2d, F::roi_pooling_2d(x[0], x[1], 2, 3, 0.5)),
      ROW(roi_max_pooling_2d, F::roi_max_pooling_2d(x[0], x[1], x[2], {2, 3}, 0.5)),
      ROW(roi_average_pooling_2d, F::roi_average_pooling_2d(x[0], x[1], x[2], {2, 3}, 0.5)),
      ROW(roi_max_align_2d, F::roi_max_align_2d(x[0], x[1], x[2], {2, 3}, 0.5)),
      ROW(roi_average_align_2d, F::roi_average_align_2d(x[0], x[1], x[2], {2, 3}, 0.5)),
      ROW(roi_average_align_2d__ratio, F::roi_average_align_2d(x[0], x[1], x[2], 2, 0.5, {1, 2})),
      ROW(spatial_pyramid_pooling_2d, F::spatial_pyramid_pooling_2d(x[0], 2)),
      ROW(max_pooling_2d__indices, pooled_and_restored(x[0])),
      ROW(spatial_transformer_grid, F::spatial_transformer_grid(x[0], {3, 5})),
      ROW(deformable_convolution_2d_sampler, F::deformable_convolution_2d_sampler(x[0], x[1], x[2], x[3], {2, 1})),

      ROW(rrelu, F::rrelu(seeded(x[0]))),
      ROW(slstm, F::slstm(x[0], x[1], x[2], x[3])),
      ROW(simplified_dropconnect, F::simplified_dropconnect(x[0], x[1], x[2], {0.25, x[3]})),
      ROW(batch_renormalization, F::batch_renormalization(x[0], x[1], x[2], 1.5, 0.25,
          {.running_mean = x[3].array(), .running_var = x[4].array()})),
      ROW(fixed_batch_normalization__alias, F::fixed_batch_renormalization(x[0], x[1], x[2], x[3], x[4])),
      ROW(decorrelated_batch_normalization, F::decorrelated_batch_normalization(x[0], {.groups = 2})),
      ROW(fixed_decorrelated_batch_normalization, F::fixed_decorrelated_batch_normalization(x[0], x[1], x[2], 2)),
      ROW(negative_sampling, F::negative_sampling(x[0], x[1], x[2], [&](const Shape&) { return x[3].array(); }, 2, {each})),
      ROW(black_out, F::black_out(x[0], x[1], x[2], x[3])),
      ROW(cross_covariance, {F::cross_covariance(x[0], x[1]), F::cross_covariance(x[0], x[1], F::CovarianceReduce::no)}),
      ROW(decov, {F::decov(x[0]), F::decov(x[0], F::CovarianceReduce::no)}),
      ROW(discriminative_margin_based_clustering_loss,
          F::discriminative_margin_based_clustering_loss(x[0], x[1], 0.3, 1.45, 3)),
  };
  static const std::map<std::string, PeerFunction> by_name(std::begin(rows), std::end(rows));
  return by_name;
}
// clang-format on

}  // namespace catena::tests
