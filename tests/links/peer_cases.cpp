// The links that are trained beside Chainer's or PyTorch's. Each has its twin in a script under fixtures/.
#include "links/peer_cases.hpp"

namespace catena::tests {
namespace {

template <class Recurrent>
std::vector<Variable> carried_on(Recurrent& link, const Variables& xs) {
  if (link.h.defined()) link.h.unchain_backward();
  std::vector<Variable> ys;
  for (const Variable& x : xs) ys.push_back(link(x));
  return ys;
}

template <class Recurrent>
std::vector<Variable> step_by_step(Recurrent& link, const Variables& xs) {
  link.reset_state();
  return carried_on(link, xs);
}

Outputs two_steps(L::StatelessLSTM& link, const Variables& x) {
  const auto [c, h] = link({}, {}, x[0]);
  return link(c, h, x[1]);
}

template <class Tree>
auto small_tree(Tree& link, const Variables& x) {
  const Variable none;
  const auto [ca, ha] = link({none, none}, {none, none}, x[0]);
  const auto [cb, hb] = link({ca, none}, {ha, none}, none);
  return std::pair(link({ca, cb}, {ha, hb}, x[2]), link({cb, ca}, {hb, ha}, x[1]));
}

VariableSpan first_three(const Variables& x) { return VariableSpan(x).first(3); }
VariableSpan last_three(const Variables& x) { return VariableSpan(x).last(3); }

template <class Layer, class Hook>
Layer with_hook(Layer link, Hook hook) {
  link.add_hook(std::move(hook));
  return link;
}

}  // namespace

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses)
#define LINK_ROW(name, made, ...) \
  {#name, {[] { return std::shared_ptr<Link>(new auto(made)); }, \
           [](Link& base, const Variables& x) -> Outputs { \
             auto& link = static_cast<decltype(made)&>(base); \
             return __VA_ARGS__; \
           }}}
// NOLINTEND(bugprone-macro-parentheses)
#define PLAIN(name, made) LINK_ROW(name, made, link(x[0]))

const std::map<std::string, LinkCase>& link_cases() {
  using namespace link_hooks;
  static constexpr std::pair<const char*, LinkCase> rows[] = {
      PLAIN(Linear, L::Linear(4, 3)),
      PLAIN(Linear_nobias, L::Linear(3, {.nobias = true})),
      LINK_ROW(Bilinear, L::Bilinear(2, 3, 2), link(x[0], x[1])),
      LINK_ROW(Bilinear_nobias, L::Bilinear(2, 3, 2, {.nobias = true}), link(x[0], x[1])),
      PLAIN(Convolution1D, L::Convolution1D(2, {.ksize = 3, .stride = 2, .cover_all = true})),
      PLAIN(Convolution2D, L::Convolution2D(4, 2, {.ksize = {2, 3}, .pad = 1, .groups = 2})),
      PLAIN(Convolution3D, L::Convolution3D(1, 2, {.ksize = 2, .nobias = true})),
      PLAIN(ConvolutionND, L::ConvolutionND(4, 1, 2, {.ksize = 2})),
      PLAIN(DilatedConvolution2D, L::DilatedConvolution2D(1, 2, {.ksize = 2, .dilate = 2})),
      PLAIN(DepthwiseConvolution2D, L::DepthwiseConvolution2D(2, {.ksize = 2})),
      PLAIN(Deconvolution1D, L::Deconvolution1D(2, {.ksize = 3, .stride = 2})),
      PLAIN(Deconvolution2D, L::Deconvolution2D(4, 2, {.ksize = 2, .stride = 2, .groups = 2, .outsize = {5, 4}})),
      PLAIN(Deconvolution3D, L::Deconvolution3D(2, 1, {.ksize = 2, .nobias = true})),
      PLAIN(DeconvolutionND, L::DeconvolutionND(2, 2, 1, {.ksize = 3, .pad = 1})),
      PLAIN(EmbedID, L::EmbedID(4, 3, {.ignore_label = -1})),
      PLAIN(Bias, L::Bias({.shape = 3})),
      PLAIN(Scale, L::Scale({.W_shape = {3, 2}, .bias_term = true})),
      LINK_ROW(Scale_given, L::Scale({.bias_term = true, .bias_shape = 3}), link(x[0], x[1])),
      PLAIN(Highway, L::Highway(3)),
      PLAIN(Highway_options, L::Highway(3, {.nobias = true, .activate = F::tanh})),
      PLAIN(Maxout, L::Maxout(3, 2, 3)),
      PLAIN(PReLU, L::PReLU()),
      PLAIN(PReLU_shape, L::PReLU(4)),
      PLAIN(Swish, L::Swish()),
      PLAIN(BatchNormalization, L::BatchNormalization(3)),
      PLAIN(BatchNormalization_options,
            L::BatchNormalization({.decay = 0.5, .eps = 0.25, .use_beta = false, .axis = {0, 1}})),
      PLAIN(GroupNormalization, L::GroupNormalization(2)),
      PLAIN(LayerNormalization, L::LayerNormalization()),
      PLAIN(RMSNormalization, L::RMSNormalization(5)),

      LINK_ROW(LSTM, L::LSTM(2), step_by_step(link, x)),
      LINK_ROW(LSTM_truncated, L::LSTM(3, 2), carried_on(link, x)),
      LINK_ROW(StatelessLSTM, L::StatelessLSTM(3, 2), two_steps(link, x)),
      LINK_ROW(GRU, L::GRU(2), step_by_step(link, x)),
      LINK_ROW(GRU_truncated, L::GRU(3, 2), carried_on(link, x)),
      LINK_ROW(StatelessGRU, L::StatelessGRU(3, 2), link(x[0], x[1])),
      LINK_ROW(ChildSumTreeLSTM, L::ChildSumTreeLSTM(3, 2), std::pair(small_tree(link, x), link({}, {}, x[2]))),
      LINK_ROW(NaryTreeLSTM, L::NaryTreeLSTM(3, 2), small_tree(link, x)),
      LINK_ROW(NStepLSTM, L::NStepLSTM(2, 3, 2), link(x[3], x[4], first_three(x))),
      LINK_ROW(NStepBiLSTM, L::NStepBiLSTM(1, 3, 2), link({}, {}, x)),
      LINK_ROW(NStepGRU, L::NStepGRU(1, 2), link(x)),
      LINK_ROW(NStepBiGRU, L::NStepBiGRU(1, 3, 2), link(x[3], first_three(x))),
      LINK_ROW(NStepRNNTanh, L::NStepRNNTanh(1, 3, 2), link({}, x)),
      LINK_ROW(NStepBiRNNTanh, L::NStepBiRNNTanh(2, 3, 2), link(x[3], first_three(x))),
      LINK_ROW(NStepRNNReLU, L::NStepRNNReLU(2, 3, 4), link(x)),
      LINK_ROW(NStepBiRNNReLU, L::NStepBiRNNReLU(1, 3, 2), link({x[0], x[1], x[2]})),
      LINK_ROW(CRF1d, L::CRF1d(3), link(first_three(x), last_three(x))),
      LINK_ROW(CRF1d_transposed, L::CRF1d(3), std::pair(link(first_three(x), last_three(x), {.transpose = true}),
                                                        link.argmax(first_three(x), true).second)),

      LINK_ROW(Classifier, L::Classifier(L::Linear(4, 3)), link(x[0], x[1])),
      PLAIN(Sequential, Sequential(L::Linear(4, 3), F::tanh, L::Linear(3, 2))),
      PLAIN(SpectralNormalization, with_hook(L::Linear(3), SpectralNormalization())),
      PLAIN(SpectralNormalization_options,
            with_hook(L::Deconvolution2D(2, 3, {.ksize = 2}), SpectralNormalization({2, 0.125, true, 2}))),
      PLAIN(WeightStandardization,
            with_hook(L::Convolution2D(2, 2, {.ksize = 2}), WeightStandardization({.eps = 0.25}))),

      PLAIN(DeformableConvolution2D, L::DeformableConvolution2D(2, 2, {.ksize = 2, .pad = 1})),
      PLAIN(LocalConvolution2D, L::LocalConvolution2D({}, 2, {.ksize = 2})),
      PLAIN(MLPConvolution2D, L::MLPConvolution2D({}, {3, 2}, {2, 2, 1, F::tanh})),
      PLAIN(Inception, L::Inception({}, 1, 2, 1, 1, 2, 1)),
      PLAIN(InceptionBN, L::InceptionBN(2, 1, 1, 1, 1, 1, L::PoolType::avg, {.proj_pool = 1})),
      PLAIN(InceptionBN_strided, L::InceptionBN(2, 0, 1, 1, 1, 1, L::PoolType::max, {.stride = 2})),
      LINK_ROW(StatefulMGU, L::StatefulMGU(3, 2), step_by_step(link, x)),
      LINK_ROW(StatelessMGU, L::StatelessMGU(3, 2), link(x[0], x[1])),
      LINK_ROW(StatefulPeepholeLSTM, L::StatefulPeepholeLSTM(3, 2), step_by_step(link, x)),
      LINK_ROW(StatefulZoneoutLSTM, L::StatefulZoneoutLSTM(3, 2, {0, 0}), step_by_step(link, x)),
      PLAIN(BatchRenormalization, L::BatchRenormalization(3, {1.5, 0.25})),
      PLAIN(DecorrelatedBatchNormalization,
            Sequential(L::Scale({.W_shape = 4}), L::DecorrelatedBatchNormalization(4, {.groups = 2, .eps = 0.125}))),
      LINK_ROW(BinaryHierarchicalSoftmax, L::BinaryHierarchicalSoftmax(3, {{0, 1}, {2, 3}, {6, 4}, {5, 7}}), link(x[0], x[1])),
      LINK_ROW(BlackOut, L::BlackOut(3, {0, 0, 5, 0}, 2), link(x[0], x[1])),
      LINK_ROW(NegativeSampling, L::NegativeSampling(3, {0, 0, 5, 0}, 2), link(x[0], x[1])),
      LINK_ROW(SimplifiedDropconnect, L::SimplifiedDropconnect({}, 2, {.ratio = 0.25}), link(x[0], x[1])),

      PLAIN(MultiHeadAttention, L::MultiHeadAttention(4, 2, {.is_causal = true})),
      LINK_ROW(MultiHeadAttention_memory, L::MultiHeadAttention(4, 2, {.nobias = true}),
               link(x[0], {.mask = x[2], .memory = x[1]})),
      LINK_ROW(TransformerBlock, L::TransformerBlock(4, 2), link(x[0], {.mask = x[1]})),
      PLAIN(TransformerBlock_norm_first, L::TransformerBlock(4, 1, {
          .hidden_size = 3, .is_causal = true, .norm_first = true, .activation = F::gelu, .eps = 0.25, .nobias = true})),
      LINK_ROW(TransformerBlock_decoder, L::TransformerBlock(4, 2, {
                   .hidden_size = 3, .is_causal = true, .activation = F::silu, .eps = 0.25, .cross_attention = true}),
               link(x[0], {.memory = x[1], .memory_mask = x[2]})),
  };
  static const std::map<std::string, LinkCase> by_name(std::begin(rows), std::end(rows));
  return by_name;
}
// clang-format on

}  // namespace catena::tests
