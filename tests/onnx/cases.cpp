#include "onnx/cases.hpp"

#include <catena/pretrained.hpp>
#include <limits>

namespace catena::tests {
namespace {

using In = const std::vector<Variable>&;
using Out = std::vector<Variable>;

auto normal_rows(const Ints& sizes) {
  return [sizes](std::int64_t batch) {
    Shape shape{batch};
    for (const std::int64_t size : sizes) shape.push_back(size);
    return std::vector{random::normal(shape)};
  };
}

// -1 is padding.
std::vector<Array> padded_words(std::int64_t batch) {
  return {random::randint(-1, 9, {batch, 5}, {.dtype = Dtype::int32})};
}

// With statistics and biases that are not the initial ones.
template <class Model>
ExportCase link_case(Model made, const std::function<std::vector<Array>(std::int64_t)>& inputs,
                     const std::vector<std::string>& operators) {
  const auto model = std::make_shared<Model>(std::move(made));
  (*model)(inputs(4)[0]);
  for (const Parameter& param : model->params())
    param.set_array(param.array() + random::normal(param.shape(), {.stddev = 0.1}));
  return {inputs,
          [model](In x) {
            Variables ys;
            detail::collect_variables(ys, (*model)(x[0]));
            return Out(ys.begin(), ys.end());
          },
          operators};
}

struct ResidualNet : Chain {
  L::Convolution2D stem{4, {.ksize = 3, .pad = 1}}, first{8, {.ksize = 3, .stride = 2, .pad = 1, .nobias = true}};
  L::Convolution2D second{8, {.ksize = 3, .pad = 1}}, shortcut{8, {.ksize = 1, .stride = 2}};
  L::BatchNormalization norm1, norm2;
  L::Linear out{3};
  CATENA_MEMBERS(stem, first, second, shortcut, norm1, norm2, out)

  Variable forward(const Variable& x) {
    const Variable h = F::max_pooling_2d(F::relu(stem(x)), {.ksize = 3, .stride = 2, .pad = 1});
    return out(F::mean(F::relu(norm2(second(F::relu(norm1(first(h))))) + shortcut(h)), {.axis = {2, 3}}));
  }
};

struct UnrolledCells : Chain {
  L::LSTM lstm{4};
  L::GRU gru{3};
  CATENA_MEMBERS(lstm, gru)

  Variable forward(const Variable& x) {
    lstm.reset_state();
    gru.reset_state();
    Out ys;
    for (const Variable& step : F::separate(x, 1)) ys.push_back(gru(lstm(step)));
    return F::stack(ys, 1);
  }
};

struct SequenceStacks : Chain {
  L::EmbedID embed{9, 3, {.ignore_label = -1}};
  L::NStepBiLSTM lstm{2, 4};
  L::NStepGRU gru{1, 4};
  CATENA_MEMBERS(embed, lstm, gru)

  Out forward(const Variable& words) {
    const auto [hy, cy, ys] = lstm(F::separate(embed(words)));
    const Variable all = F::stack(ys);
    Out rows;
    for (std::int64_t i = 0; i < all.shape()[0]; ++i) rows.push_back(all[i]);
    return {cy, all, F::stack(gru(hy[Slice{0, 1}], rows).second)[{Slice{}, -1}]};
  }
};

struct LanguageModel : Chain {
  LanguageModel() { out.W = embed.W; }

  L::EmbedID embed{9, 8, {.ignore_label = -1}}, position{16, 8};
  L::TransformerBlock first{8, 2, {.is_causal = true, .norm_first = true, .activation = F::gelu, .dropout = 0.1}};
  L::TransformerBlock second{8, 2, {.cross_attention = true}};
  L::Linear out{8, 9};
  CATENA_MEMBERS(embed, position, first, second, out)

  Variable forward(const Variable& words) {
    const Variable mask = F::reshape(words >= 0, {-1, 1, 1, words.shape()[1]});
    const Variable h = first(embed(words) + position(arange(words.shape()[1])), {.mask = mask});
    return out(second(h, {.memory = h[{Slice{}, Slice{1}}]}), 2);
  }
};

struct VisionTransformer : Chain {
  L::Convolution2D patches{8, {.ksize = 2, .stride = 2}};
  Parameter token{random::normal({1, 1, 8})};
  L::TransformerBlock block{8, 4, {.activation = F::gelu_tanh}};
  CATENA_MEMBERS(patches, token, block)

  Variable forward(const Variable& x) {
    const std::int64_t batch = x.shape()[0];
    const Variable h = F::swapaxes(F::reshape(patches(x), {batch, 8, -1}), 1, 2);
    return block(F::concat({F::broadcast_to(token, {batch, 1, 8}), h}, 1))[{Slice{}, 0}];
  }
};

ExportCase activations() {
  return {normal_rows({2, 4}),
          [](In in) -> Out {
            static const ElementwiseFunction own("own", [](const Expr& x, const Expr& unused) {
              static_cast<void>(unused);
              return where((!(x > 1)) & (x != 0), (x < -0.5).indicator, fma(x, x, 1));
            });
            const Variable& x = in[0];
            return {F::leaky_relu(x, 0.3),
                    F::elu(x),
                    F::selu(x),
                    F::softplus(x, 2),
                    F::relu6(x * 5),
                    F::hard_sigmoid(x),
                    F::silu(x),
                    F::prelu(x, floats({0.1F, 0.5F})),
                    F::crelu(x),
                    F::maxout(x, 2, 2),
                    F::log_softmax(x, -1),
                    F::clip(x, -0.5, 1),
                    own(x[{Ellipsis{}, Slice{0, 1}}], x),
                    F::forget([](const Variable& v) { return F::tanh(v); }, x)};
          },
          {"LeakyRelu", "LogSoftmax", "Where"}};
}

ExportCase arithmetic() {
  return {normal_rows({3}),
          [](In in) -> Out {
            const Variable& x = in[0];
            const Variable p = F::sigmoid(x) * 0.8 + 0.1;
            const Variable whole = F::cast(x * 3, Dtype::int8);
            return {-x + p - 1,
                    2 - x / p,
                    1 / p,
                    x / 4,
                    F::pow(p, x * 0.5),
                    F::pow(x, 2),
                    F::pow(2, x),
                    F::exp(x * 0.5),
                    F::log(p),
                    F::sqrt(p),
                    F::log2(p) + F::log10(p) + F::log1p(p),
                    F::erf(x) - F::erfc(p),
                    F::sin(x) + F::cos(p) + F::tan(p),
                    F::arcsin(p) - F::arccos(p) + F::arctan(x),
                    F::sinh(p) + 2 * F::cosh(p) + F::arctanh(p),
                    F::floor(x) + 2 * F::ceil(x),
                    F::sign(x),
                    F::fmod(x, p),
                    F::maximum(x, p) + F::absolute(x),
                    (x < p) & (x > 0),
                    (x <= 0) | ~(0.5 <= p),
                    (whole == 0) ^ (whole != 1),
                    whole < 0.5,
                    whole < 1000,
                    F::where(x > 0, x, p),
                    F::where(x > 0, 3, p),
                    F::where(x > 0, whole, -1)};
          },
          {"Pow", "Mod", "Xor", "Cast"}};
}

ExportCase reductions() {
  return {normal_rows({3, 4}),
          [](In in) -> Out {
            const Variable& x = in[0];
            return {F::sum(x),
                    F::sum(x > 0, {.axis = 1}),
                    F::mean(x, {0, true}),
                    F::max(x, {.axis = {1, 2}}),
                    F::min(x, {-1, true}),
                    F::logsumexp(x, {.axis = 1}),
                    F::argmax(x),
                    F::argmin(x, 1),
                    F::cumsum(x, 2),
                    F::var(x, {.axis = 2}),
                    F::prod(x, {.axis = 1}),
                    F::normalize(x),
                    F::einsum("bij,bkj->bik", {x, x}),
                    F::matmul(x, x, {.transa = true})};
          },
          {"ReduceSum", "ReduceLogSumExp", "ArgMin", "CumSum"}};
}

ExportCase indexing() {
  return {normal_rows({3, 4}),
          [](In in) -> Out {
            const Variable& x = in[0];
            const Variable rows = F::reshape(x, {-1, 4});
            return {x,
                    x[-1],
                    x[{Ellipsis{}, Slice{{}, {}, -2}, NewAxis{}}],
                    x[{Slice{1, x.shape()[0]}, 1, Slice{-3, -1}}],
                    F::flip(x, 0),
                    F::transpose(x),
                    F::transpose(x, {1, -1, 0}),
                    F::split_axis(x, {1, 3}, 2)[1],
                    F::concat({x, x, zeros(x.shape())}, 0),
                    F::tile(x, {2, 1, 2}),
                    F::repeat(x, 2, 1),
                    F::tril(x),
                    F::pad(x, {{0, 0}, {1, 2}, {0, 1}}, {.constant_values = 2}),
                    F::pad(x, {{0, 0}, {1, 1}, {2, 0}}, {F::PadMode::reflect}),
                    F::take(x, labels({2, 0, 0}), 2),
                    F::select_item(rows, F::argmax(rows, 1)),
                    F::take_along_axis(x, F::argmin(x, 2)[{Slice{}, Slice{0, 1}, NewAxis{}}], 2),
                    F::matmul(rows, rows, {.transb = true}),
                    x[{Slice{}, Slice{0, 0}}],
                    F::sort(floats({3, 1, 2, 0})) + x};
          },
          {"Slice", "Split", "Pad", "GatherElements", "Expand"}};
}

ExportCase windows() {
  const auto weights = [](const Shape& shape) { return random::normal(shape, {.stddev = 0.3}); };
  return {normal_rows({4, 7, 6}),
          [W = weights({6, 2, 3, 2}), b = weights({6}), D = weights({4, 3, 3, 3}),
           line = weights({2, 4, 3})](In in) -> Out {
            const Variable& x = in[0];
            return {F::convolution_2d(
                        x, W, b, {.stride = {3, 2}, .pad = {1, 0}, .dilate = {1, 2}, .groups = 2, .cover_all = true}),
                    F::deconvolution_2d(x, D, b, {.stride = 2, .pad = 1, .groups = 2, .outsize = {14, 11}}),
                    F::convolution_1d(F::reshape(x, {-1, 4, 42}), line),
                    F::convolution_3d(F::expand_dims(x, 1), F::expand_dims(D, 1)),
                    F::max_pooling_2d(x - 5, {.ksize = 2}),
                    F::max_pooling_2d(x, {.ksize = 2, .stride = 3, .pad = 1}),
                    F::average_pooling_2d(x, {.ksize = 3, .stride = 2, .pad = 1}),
                    F::average_pooling_2d(x, {.ksize = 3, .pad = 1, .count_include_pad = false}),
                    F::unpooling_2d(x, {.ksize = {2, 3}}),
                    F::unpooling_2d(x, {.ksize = 2, .cover_all = false}),
                    F::resize_images(x, {9, 4}),
                    F::depth2space(x, 2)};
          },
          {"Conv", "ConvTranspose", "MaxPool", "AveragePool"}};
}

ExportCase normalizations() {
  return {normal_rows({4, 4}),
          [gamma = random::normal({4}), var = random::uniform({4}, {0.5, 2})](In in) -> Out {
            const Variable& x = in[0];
            return {F::group_normalization(x, 2, gamma, var), F::rms_normalization(x, gamma),
                    F::local_response_normalization(x), F::fixed_batch_normalization(x, {}, {}, gamma, var),
                    F::fixed_batch_normalization(x, var, gamma, gamma, var, {.axis = {0, 1}})};
          },
          {"LayerNormalization", "BatchNormalization"}};
}

// Time comes first in one input, and another has no batch axis.
ExportCase other_batch_axes() {
  const auto inputs = [](std::int64_t batch) {
    const float hidden = -std::numeric_limits<float>::infinity();
    return std::vector{floats({0, hidden, 1, hidden, hidden, hidden, 0.5F, 0, 0}, {3, 3}),
                       random::normal({3, batch, 4})};
  };
  return {inputs,
          [](In in) -> Out {
            const Variable x = F::swapaxes(in[1], 0, 1);
            return {F::scaled_dot_product_attention(x, x, x, {.mask = in[0]})};
          },
          {"Softmax"},
          {.input_names = {"mask", "steps"}, .batch_axes = {std::nullopt, 1}}};
}

// In the cases with dynamic axes, the other sizes grow with the batch, so that each run has its own.
ExportCase any_length(ExportCase row) {
  row.inputs = [](std::int64_t batch) {
    return std::vector{random::randint(0, 9, {batch, 2 * batch + 2}, {.dtype = Dtype::int32})};
  };
  row.options.dynamic_axes = {{"length", 1}};
  row.free_sizes = {"batch", "length"};
  return row;
}

ExportCase published(const std::function<Out(const Variable&)>& model) {
  return any_length({{}, [model](In in) { return model(in[0]); }, {"Range"}});
}

// The window of this model is longer than the example.
ExportCase mistral() {
  pretrained::LlamaConfig config{9, 8, 2, 2};
  config.block.hidden_size = 8;
  config.block.initialW = initializers::Normal(0.3);
  config.block.n_kv_heads = 1;
  config.block.window = 12;
  return published(
      [model = std::make_shared<pretrained::Llama>(config)](const Variable& x) { return Out{(*model)(x)}; });
}

ExportCase bert() {
  pretrained::BertConfig config{9, 8, 1, 2};
  config.block.hidden_size = 8;
  config.block.initialW = initializers::Normal(0.3);
  const auto model = std::make_shared<pretrained::Bert>(config);
  return published(
      [model](const Variable& x) { return Out{(*model)(x, {.mask = x != 1}), model->embed(x, {.mask = x != 1})}; });
}

ExportCase adapted() {
  const auto model = std::make_shared<Sequential>(
      L::EmbedID(9, 32), [](const Variable& h) { return F::mean(h, {.axis = 1}); }, L::Linear(32, 3));

  lora::add(*model);
  for (const Parameter& param : model->params()) {
    if (param.requires_grad()) param.set_array(random::normal(param.shape(), {.stddev = 0.1}));
  }
  return any_length({{}, [model](In in) { return Out{(*model)(in[0])}; }, {"Gather", "Gemm"}});
}

ExportCase masks_of_any_length() {
  return any_length({{},
                     [](In in) -> Out {
                       const std::int64_t n = in[0].shape()[1];
                       const Variable x = F::cast(in[0], Dtype::float32);
                       const Variable pairs = F::expand_dims(x, 1) * F::expand_dims(x, 2);
                       return {pairs * F::tri(n),
                               F::where(F::tri(n, {.k = -1, .dtype = Dtype::bool_}), pairs, 3),
                               F::tril(pairs, 12),
                               F::diagonal(pairs, {.offset = 1, .axis1 = 1, .axis2 = 2}),
                               x + arange(3, 3 + 2 * n, 2, Dtype::float32),
                               F::flatten(pairs),
                               x[{Slice{}, Slice{{}, {}, 2}}],
                               F::top_k(x, 2).second,
                               F::sort(x),
                               F::roll(x, 1, 1)};
                     },
                     {"Range", "TopK"}});
}

ExportCase any_image_size() {
  return {[](std::int64_t batch) { return std::vector{random::normal({batch, 2, 8 + 3 * batch, 31 - 2 * batch})}; },
          [W = random::normal({2, 2, 3, 3}, {.stddev = 0.3})](In in) -> Out {
            const Variable h =
                F::max_pooling_2d(F::convolution_2d(in[0], W, {}, {.stride = 2, .pad = 1}), {.ksize = 2});
            const Variable wide = F::deconvolution_2d(h, W, {}, {.stride = 2});
            return {wide + zeros(wide.shape()),           F::mean(h, {.axis = {2, 3}}),
                    F::reshape(h, {h.shape()[0], 2, -1}), F::unpooling_2d(h, {.ksize = 2, .cover_all = false}),
                    F::group_normalization(h, 1, {}, {}), F::average_pooling_2d(in[0], {.ksize = 3, .stride = 2})};
          },
          {"Conv", "MaxPool", "ConvTranspose"},
          {.dynamic_axes = {{"height", 2}, {"width", -1}}},
          {"batch", "height", "width"}};
}

ExportCase fixed_batch() {
  return {[](std::int64_t /*batch*/) { return std::vector{random::normal({4, 3})}; },
          [](In in) -> Out { return {F::reshape(in[0], {2, 6}) / in[0].shape()[0] + arange(6, Dtype::float32)}; },
          {"Reshape"},
          {.dynamic_batch = false}};
}

}  // namespace

const std::map<std::string, std::function<ExportCase()>>& export_cases() {
  static const std::map<std::string, std::function<ExportCase()>> cases{
      {"mlp",
       [] {
         return link_case(Sequential(L::Linear(7), L::BatchNormalization(), F::relu, L::Linear(3, {.nobias = true}),
                                     [](const Variable& x) { return F::softmax(F::dropout(x)); }),
                          normal_rows({2, 3}), {"Gemm", "BatchNormalization", "Relu", "Softmax"});
       }},
      {"cnn",
       [] {
         return link_case(Sequential(
                              L::Convolution2D(4, {.ksize = 3}), F::relu,
                              [](const Variable& x) { return F::max_pooling_2d(x, {.ksize = 2}); }, L::Linear(3)),
                          normal_rows({1, 9, 9}), {"Conv", "MaxPool", "Gemm"});
       }},
      {"resnet",
       [] {
         return link_case(ResidualNet(), normal_rows({3, 12, 12}), {"Conv", "BatchNormalization", "Add", "ReduceMean"});
       }},
      {"unrolled_cells", [] { return link_case(UnrolledCells(), normal_rows({4, 3}), {"Sigmoid", "Tanh", "Expand"}); }},
      {"sequence_stacks", [] { return link_case(SequenceStacks(), padded_words, {"Gather", "Sigmoid", "Transpose"}); }},
      {"language_model",
       [] { return link_case(LanguageModel(), padded_words, {"LayerNormalization", "Softmax", "MatMul", "Exp"}); }},
      {"vision_transformer",
       [] { return link_case(VisionTransformer(), normal_rows({1, 4, 6}), {"Conv", "Expand", "Softmax"}); }},
      {"language_model_of_any_length", [] { return any_length(link_case(LanguageModel(), padded_words, {"Range"})); }},
      {"mistral", mistral},
      {"bert", bert},
      {"adapted", adapted},
      {"masks_of_any_length", masks_of_any_length},
      {"any_image_size", any_image_size},
      {"activations", activations},
      {"arithmetic", arithmetic},
      {"reductions", reductions},
      {"indexing", indexing},
      {"windows", windows},
      {"normalizations", normalizations},
      {"other_batch_axes", other_batch_axes},
      {"fixed_batch", fixed_batch}};
  return cases;
}

}  // namespace catena::tests
