// Each link loads the state dict of its twin in torch.nn, gives its numbers, and writes it back.
#include "serializers/ported_models.hpp"

namespace catena::tests {
namespace {

class Twins : public testing::Test {
 protected:
  template <class Layer>
  void check(const std::string& name, Layer layer, const auto& call) {
    SCOPED_TRACE(name);
    const Layer fresh = clone(layer);
    const auto expect_numbers = [&](const std::string& file, const LoadOptions& options) {
      layer = clone(fresh);
      load(file, layer, options);
      EXPECT_TRUE(
          sums_are_close(values(call(layer)), values(load_array(path, {.path = name, .ignore = is_state})), 1e-5));
    };
    expect_numbers(path, {.path = name + "/state"});
    save(folder / "released.safetensors", layer, {.naming = Naming::pytorch});
    expect_numbers(folder / "released.safetensors", {});
    save(folder / "twin.safetensors", layer, {.twin_layout = true});
    expect_numbers(folder / "twin.safetensors", {});

    const auto written = load_arrays(folder / "twin.safetensors");
    const auto original = load_arrays(path, {.path = name + "/state"});
    EXPECT_EQ(written.size(), original.size() + (name == "unbiased_rnn" ? 2 : 0));
    for (const auto& [key, array] : original) {
      EXPECT_EQ(written.at(key).shape(), array.shape()) << key;
      const bool is_summed = name == "lstm_cell" && key.starts_with("bias");
      EXPECT_TRUE(is_summed || values(written.at(key)) == values(array)) << key;
    }
  }

  static bool is_state(const std::string& key) { return key != "y"; }
  static auto on(const Array& input) {
    return [input](auto& layer) { return layer(input); };
  }

  std::string path = file_fixture("pytorch/twins.pt");
  Array x = load_arrays(path).at("inputs.x");
  Array steps = load_arrays(path).at("inputs.steps");
  Array images = load_arrays(path).at("inputs.images");
  TemporaryFolder folder;
  EvalMode evaluating;
};

TEST_F(Twins, RecurrentLayers) {
  const auto run = [&](auto& layer) {
    return std::get<std::vector<Variable>>(layer(std::vector<Variable>{steps[0]}))[0];
  };
  check("lstm", L::NStepBiLSTM(2, 3), run);
  check("gru", L::NStepGRU(2, 4, 3), run);
  check("rnn", L::NStepBiRNNReLU(1, 4, 3), run);
  check("unbiased_rnn", L::NStepRNNTanh(1, 4, 3, {.initial_bias = 1}), run);
  const auto twice = [&](auto& cell) { return cell(x), cell(x); };
  check("lstm_cell", L::LSTM(3), twice);
  check("gru_cell", L::GRU(4, 3, {.reset_after = true}), twice);
  L::GRU other(4, 3);
  EXPECT_ERROR(FileError, load(path, other, {.path = "gru_cell/state"}), "reset_after");
  L::NStepLSTM wrong(2, 4, 3);
  EXPECT_ERROR(FileError, load(path, wrong, {.path = "gru/state"}), "weight_ih_l0", "4 equal parts");
}

TEST_F(Twins, TransformerLayers) {
  check("attention", L::MultiHeadAttention(4, 2), on(steps));
  check("encoder", L::TransformerBlock(4, 2, {.hidden_size = 6}), on(steps));
  check("decoder",
        L::TransformerBlock(4, 2, {.hidden_size = 6, .norm_first = true, .nobias = true, .cross_attention = true}),
        [&](auto& layer) { return layer(steps, {.memory = -steps}); });
}

TEST_F(Twins, OtherLayers) {
  check("prelu", L::PReLU(), on(x));
  check("prelu_channels", L::PReLU(Shape{4}), on(images));
  const auto on_two = [&](auto& layer) { return layer(x, x + 1); };
  check("bilinear", L::Bilinear(4, 4, 4), on_two);
  check("unbiased_bilinear", L::Bilinear(4, 4, 4, {.nobias = true}), on_two);
  check("depthwise", L::DepthwiseConvolution2D(2, {.ksize = 2}), on(images));
  check("convolution", L::Convolution1D(3, 2, {.ksize = 2}), on(steps));
  check("deconvolution", L::Deconvolution2D(4, 6, {.ksize = 2, .groups = 2}), on(images));
  check("batch_norm", L::BatchNormalization(4, {.eps = 1e-5}), on(images));
  check("group_norm", L::GroupNormalization(2, 4), on(images));
  check("rms_norm", L::RMSNormalization(4), on(steps));
  EXPECT_ERROR(FileError, save(folder / "terms.npz", L::Bilinear(2, 2, 2), {.twin_layout = true}), "V1");
}

TEST_F(Twins, OldBatchNormsLackTheirCount) {
  auto state = load_arrays(path, {.path = "batch_norm/state"});
  ASSERT_EQ(state.erase("num_batches_tracked"), 1U);
  save_arrays(folder / "old.safetensors", state);
  L::BatchNormalization norm(4);
  load(folder / "old.safetensors", norm);
  EXPECT_EQ(values(norm.gamma), values(state.at("weight")));
}

}  // namespace
}  // namespace catena::tests
