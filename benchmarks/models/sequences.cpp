#include "models.hpp"

namespace bench {
namespace {

struct GatedLayer : Chain {
  explicit GatedLayer(int dilation) : dilated(48, 96, {.ksize = 2, .dilate = dilation}), history(dilation) {}

  L::Convolution1D dilated;
  L::Convolution1D mix{48, 48, {.ksize = 1}};
  int history;
  CATENA_MEMBERS(dilated, mix)

  Variable forward(const Variable& x) {
    const std::vector<Variable> halves = F::split_axis(dilated(F::pad(x, {{0, 0}, {0, 0}, {history, 0}})), 2, 1);
    return x + mix(F::tanh(halves[0]) * F::sigmoid(halves[1]));
  }
};

struct WaveNet : Chain {
  WaveNet() {
    for (int dilation = 1; dilation <= 128; dilation *= 2) body.append(GatedLayer(dilation));
    body.append(L::Convolution1D(48, 64, {.ksize = 1}));
  }

  Sequential body{L::Convolution1D(1, 48, {.ksize = 1})};
  Array x = random::normal({2, 1, 4000});
  Array t = random::randint(0, 64, {2, 4000});
  CATENA_MEMBERS(body, x, t)

  Variable forward() { return F::softmax_cross_entropy(body(x), t); }
};

struct Tagger : Chain {
  L::EmbedID embed{5000, 128};
  L::NStepBiGRU gru{2, 128, 128};
  L::Linear out{256, 20};
  Array x = random::randint(0, 5000, {32, 40});
  Array t = random::randint(0, 20, {32 * 40});
  CATENA_MEMBERS(embed, gru, out, x, t)

  Variable forward() { return F::softmax_cross_entropy(out(F::concat(gru(F::separate(embed(x))).second, 0)), t); }
};

struct SpeechRecognizer : Chain {
  L::Convolution1D features{80, 128, {.ksize = 5, .stride = 2, .pad = 2}};
  L::NStepBiLSTM lstm{2, 128, 128};
  L::Linear out{256, 30};
  Array x = random::normal({8, 80, 300});
  Array t = random::randint(1, 30, {8, 40});
  CATENA_MEMBERS(features, lstm, out, x, t)

  Variable forward() {
    const std::vector<Variable> ys = std::get<2>(lstm(F::separate(F::swapaxes(F::gelu(features(x)), 1, 2))));
    return F::connectionist_temporal_classification(F::separate(out(F::stack(ys), 2), 1), t, 0);
  }
};

struct TextClassifier : Chain {
  L::EmbedID embed{10000, 128};
  ChainList filters{L::Convolution1D(128, 100, {.ksize = 3}), L::Convolution1D(128, 100, {.ksize = 4}),
                    L::Convolution1D(128, 100, {.ksize = 5})};
  L::Linear out{300, 5};
  Array x = random::randint(0, 10000, {50, 60});
  Array t = random::randint(0, 5, {50});
  CATENA_MEMBERS(embed, filters, out, x, t)

  Variable forward() {
    const Variable words = F::swapaxes(embed(x), 1, 2);
    Variables strongest;
    for (int i = 0; i < filters.size(); ++i) strongest.push_back(F::max(F::relu(filters.call(i, words)), {.axis = 2}));
    return F::softmax_cross_entropy(out(F::dropout(F::concat(strongest))), t);
  }
};

}  // namespace

std::vector<NamedWorkload> sequence_models() {
  return {{"wavenet", with_adam<WaveNet>},
          {"gru_tagger", with_adam<Tagger>},
          {"speech", with_adam<SpeechRecognizer>},
          {"text_cnn", with_adam<TextClassifier>}};
}

}  // namespace bench
