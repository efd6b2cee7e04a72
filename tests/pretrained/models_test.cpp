// The fixtures are tiny models that transformers made. scripts/pretrained-check runs the same tests on published ones.
#include <catena/pretrained.hpp>
#include <cstdlib>
#include <iostream>
#include <nlohmann/json.hpp>

#include "support/support.hpp"

namespace catena::tests {
namespace {

using Named = std::map<std::string, Array>;

std::string tiny(const std::string& name) { return test_file("pretrained/fixtures/" + name); }

// Names that start with a slash are published models.
class Folder : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    const char* const downloads = std::getenv("CATENA_PRETRAINED");
    is_published = GetParam().starts_with('/');
    if (is_published && downloads == nullptr) GTEST_SKIP() << "scripts/pretrained-check downloads the weights";
    folder = is_published ? downloads + GetParam() : tiny(GetParam());
    expected = load_arrays(folder + "/expected.safetensors");
  }

  void expect_output(const Variable& ours, const std::string& key = "y") const {
    const Array& theirs = expected.at(key);
    ASSERT_EQ(ours.shape(), theirs.shape());
    const auto error = (F::max(F::absolute(ours - theirs)) / F::max(F::absolute(theirs))).item<double>();
    EXPECT_LT(error, 1e-4) << key;
    if (is_published) std::cout << folder << ", " << key << ": the error is " << error << " of the largest value\n";
  }

  // Saved in its twin's layout, a model has every weight of the file that transformers wrote.
  void expect_same_file(const Link& model) const {
    if (is_published) return;
    const TemporaryFolder out;
    save(out / "model.safetensors", model, {.twin_layout = true});
    const Named written = load_arrays(out / "model.safetensors");
    const std::string file = folder + "/model.safetensors";
    for (const auto& [key, array] : load_arrays(std::filesystem::exists(file) ? file : file + ".index.json")) {
      ASSERT_TRUE(written.contains(key)) << key;
      EXPECT_EQ(values(written.at(key)), values(array)) << key;
    }
  }

  bool is_published = false;
  std::string folder;
  Named expected;
  EvalMode evaluating;
  NoBackprop no_graph;
};

using LanguageFolder = Folder;
using AdapterFolder = Folder;
using BertFolder = Folder;
using ImageFolder = Folder;

TEST_P(LanguageFolder, LogitsAndGreedyTokensAgree) {
  const auto model = pretrained::load_language_model(folder);
  const Array& x = expected.at("x");
  expect_output((*model)(x));
  std::vector<L::KeyValueCache> caches;
  const Variable start = (*model)(x.slice(1, {0, 7}), {.caches = &caches});
  expect_output(F::concat({start, (*model)(x.slice(1, {7}), {.caches = &caches})}, 1));
  const auto written = expected.at("written").to_vector<std::int32_t>();
  const auto prompt = expected.at("prompt").to_vector<std::int32_t>();
  EXPECT_EQ(generate(*model, prompt, {.max_tokens = std::ssize(written)}), written);
  // In a batch with a longer prompt, this one is padded.
  EXPECT_EQ(generate_batch(*model, {TokenIds(prompt.size() + 3, 5), prompt}, {.max_tokens = std::ssize(written)})[1],
            written);
  expect_same_file(*model);
}

TEST_P(AdapterFolder, PeftsAdapterGivesItsLogitsAndIsWrittenBack) {
  const auto model = pretrained::load_language_model(folder);
  const Array& x = expected.at("x");
  const TemporaryFolder temporary;
  const std::string written = is_published ? folder + "/written" : temporary.path();
  lora::load(folder + "/adapter", *model);
  expect_output((*model)(x), "adapted");
  lora::save(written, *model);
  lora::remove(*model);
  expect_output((*model)(x));
  lora::load(written, *model);
  expect_output((*model)(x), "adapted");
  lora::merge(*model);
  expect_output((*model)(x), "adapted");
  save(written + "/merged/model.safetensors", *model, {.twin_layout = true});
}

TEST_P(BertFolder, OutputsAndEmbeddingsAgree) {
  pretrained::Bert model = pretrained::Bert::load(folder);
  const pretrained::BertInputs inputs{expected.at("mask"), expected.at("types")};
  expect_output(model(expected.at("x"), inputs));
  expect_output(model.embed(expected.at("x"), inputs), "embedded");
  expect_same_file(model);
}

TEST_P(ImageFolder, LogitsAgree) {
  if (folder.find("resnet") != std::string::npos) {
    expect_output(pretrained::ResNet::load(folder)(expected.at("x")));
    return;
  }
  pretrained::ViT model = pretrained::ViT::load(folder);
  expect_output(model(expected.at("x")));
  expect_same_file(model);
}

INSTANTIATE_TEST_SUITE_P(Tiny, LanguageFolder, testing::Values("llama", "mistral", "qwen2", "qwen3", "gpt2"));
INSTANTIATE_TEST_SUITE_P(Tiny, AdapterFolder, testing::Values("llama", "gpt2"));
INSTANTIATE_TEST_SUITE_P(Tiny, BertFolder,
                         testing::Values("bert", "bert_masked", "bert_sequence", "roberta_masked", "roberta_sequence",
                                         "roberta_token"));
INSTANTIATE_TEST_SUITE_P(Tiny, ImageFolder, testing::Values("vit"));
INSTANTIATE_TEST_SUITE_P(Published, LanguageFolder, testing::Values("/SmolLM2-135M-Instruct", "/gpt2"));
INSTANTIATE_TEST_SUITE_P(Published, AdapterFolder, testing::Values("/SmolLM2-135M-Instruct", "/gpt2"));
INSTANTIATE_TEST_SUITE_P(Published, BertFolder,
                         testing::Values("/all-MiniLM-L6-v2", "/roberta-base", "/bert-base-NER"));
INSTANTIATE_TEST_SUITE_P(Published, ImageFolder,
                         testing::Values("/vit-base-patch16-224", "/resnet18.a1_in1k", "/resnet50.a1_in1k",
                                         "/resnet-50"));

// The counts are those in torchvision's documentation.
TEST(Pretrained, EachResNetHasItsPublishedSize) {
  for (const auto& [depth, count] :
       {std::pair(18, 11689512), {34, 21797672}, {50, 25557032}, {101, 44549160}, {152, 60192808}})
    EXPECT_EQ(pretrained::ResNet(depth).count_params(), count);
  EXPECT_EQ(pretrained::ResNet(18, 3)(zeros({2, 3, 33, 32})).shape(), (Shape{2, 3}));
  EXPECT_ERROR(ValueError, pretrained::ResNet(20), "20");
}

TEST(Pretrained, ASettingThatIsNotImplementedIsAnError) {
  const TemporaryFolder folder;
  const auto with = [&](const std::string& name, const std::string& place, const nlohmann::json& value) {
    auto config = nlohmann::json::parse(read_file(tiny(name) + "/config.json"));
    config[nlohmann::json::json_pointer(place)] = value;
    write_file(folder / "config.json", config.dump());
    write_file(folder / "model.safetensors", read_file(tiny(name) + "/model.safetensors"));
    return folder.path();
  };
  using pretrained::Bert, pretrained::Gpt2, pretrained::Llama;
  EXPECT_ERROR(FileError, Llama::load(with("llama", "/rope_parameters/rope_type", "yarn")), "config.json", "rope_type",
               "yarn");
  EXPECT_ERROR(FileError, Llama::load(with("llama", "/hidden_act", "mish")), "hidden_act", "mish");
  EXPECT_ERROR(FileError, Llama::load(with("llama", "/model_type", "gemma")), "gemma", "'mistral'");
  EXPECT_ERROR(FileError, Llama::load(with("llama", "/num_hidden_layers", 1)), "only in the file", "model.layers.1.");
  EXPECT_ERROR(FileError, Llama::load(with("llama", "/num_hidden_layers", 2000000000)), "num_hidden_layers");
  EXPECT_ERROR(FileError, Llama::load(with("llama", "/hidden_size", 8.5)), "hidden_size", "integer");
  EXPECT_ERROR(FileError, Llama::load(with("qwen2", "/use_sliding_window", true)), "use_sliding_window");
  EXPECT_ERROR(FileError, Gpt2::load(with("gpt2", "/scale_attn_by_inverse_layer_idx", true)),
               "scale_attn_by_inverse_layer_idx");
  EXPECT_ERROR(FileError, Bert::load(with("bert", "/position_embedding_type", "relative_key")), "relative_key");
  EXPECT_ERROR(FileError, Bert::load(with("bert", "/is_decoder", true)), "is_decoder");
  EXPECT_ERROR(FileError, Llama::load(with("llama", "/novel", 2)), "'novel'", "ignored_settings");
  EXPECT_EQ(Llama::load(folder.path(), {.ignored_settings = {"novel"}}).blocks.size(), 2U);
  EXPECT_EQ(pretrained::stop_tokens(with("llama", "/eos_token_id", {4, 5})), (TokenIds{4, 5}));
}

TEST(Pretrained, LoadingInFewerBitsEqualsConvertingAfterwards) {
  const Array x = labels({5, 6, 7}).reshape({1, 3});
  const EvalMode evaluating;
  for (const std::string name : {"llama", "mistral", "gpt2"}) {
    const auto model = pretrained::load_language_model(tiny(name));
    quantize(*model, {.bits = 4});
    EXPECT_EQ(values((*pretrained::load_language_model(tiny(name), {.quantize = QuantizeOptions{.bits = 4}}))(x)),
              values((*model)(x)));
    const auto narrow = pretrained::load_language_model(tiny(name));
    narrow->to(Dtype::bfloat16);
    EXPECT_EQ(values((*pretrained::load_language_model(tiny(name), {.dtype = Dtype::bfloat16}))(x)),
              values((*narrow)(x)));
  }
  pretrained::Llama fresh = clone(pretrained::Llama::load(tiny("llama")), CloneMode::init);
  EXPECT_NEAR(F::stddev(fresh.tokens.W).item<double>(), 0.02, 0.004);
}

TEST(Pretrained, AModelIsAnOrdinaryLink) {
  pretrained::Bert model = pretrained::Bert::load(tiny("roberta_masked"));
  model.set_classifier(pretrained::BertHead::sequence, {"no", "yes"});
  const Array x = make_array<std::int32_t>({5, 6, 7, 8, 9, 10}, {2, 3});
  optimizers::Adam optimizer(model, {.alpha = 0.03});
  for (int step = 0; step < 60; ++step) {
    model.cleargrads();
    F::softmax_cross_entropy(model(x), labels({1, 0})).backward();
    optimizer.update();
  }
  const EvalMode evaluating;
  EXPECT_EQ(values(F::argmax(model(x), 1)), (Values{1, 0}));
  const TemporaryFolder folder;
  for (const SaveOptions& options : {SaveOptions(), {.naming = Naming::pytorch}, {.twin_layout = true}}) {
    save(folder / "model.safetensors", model, options);
    pretrained::Bert copy = clone(model, CloneMode::init);
    load(folder / "model.safetensors", copy);
    EXPECT_EQ(values(copy(x)), values(model(x)));
  }
}

}  // namespace
}  // namespace catena::tests
