// tests/pretrained compares adapters and their files with PEFT's.
#include <catena/adapters/lora.hpp>

#include "support/support.hpp"

namespace catena::tests {
namespace {

struct Adapted : Chain {
  Adapted() { out.W = words.W; }
  L::EmbedID words{5, 4};
  L::Linear first{4, 6}, second{6, 4}, out{4, 5};
  CATENA_MEMBERS(words, first, second, out)
  Variable forward(const Variable& x) { return out(second(F::tanh(first(words(x))))); }
};

std::vector<std::string> trainable(const Link& model) {
  std::vector<std::string> names;
  for (const auto& [name, parameter] : model.namedparams()) {
    if (!parameter.is_frozen()) names.push_back(name);
  }
  return names;
}

class Lora : public testing::Test {
 protected:
  void train() {
    optimizers::Adam optimizer(model, {.alpha = 0.05});
    for (int step = 0; step < 100; ++step) {
      model.cleargrads();
      F::softmax_cross_entropy(model(x), labels({1, 2, 3})).backward();
      optimizer.update();
    }
  }

  Adapted model;
  Array x = labels({0, 1, 2});
  Values original = values(model(x));
  TemporaryFolder folder;
};

TEST_F(Lora, TrainsOnlyTheAdaptersOfUntiedLayers) {
  lora::add(model, {.rank = 3});
  EXPECT_EQ(trainable(model),
            (std::vector<std::string>{"/first/lora_A", "/first/lora_B", "/second/lora_A", "/second/lora_B"}));
  EXPECT_EQ(values(model(x)), original);
  train();
  EXPECT_EQ(values(F::argmax(model(x), 1)), (Values{1, 2, 3}));
  EXPECT_EQ(values(clone(model)(x)), values(model(x)));
  lora::remove(model);
  EXPECT_EQ(values(model(x)), original);
}

TEST_F(Lora, MergingIntoATiedWeightLeavesItsOtherUseAlone) {
  lora::add(model, {.targets = {"out"}});
  train();
  const Values adapted = values(model(x));
  const Values embedding = values(model.words.W);
  lora::merge(model);
  EXPECT_TRUE(sums_are_close(values(model(x)), adapted, 1e-5));
  EXPECT_EQ(values(model.words.W), embedding);
  EXPECT_EQ(model.params().size(), 7U);
}

TEST_F(Lora, BadTargetsChangeNothing) {
  EXPECT_ERROR(ValueError, lora::add(model, {.targets = {"first", "irst"}}), "'irst'");
  EXPECT_ERROR(ValueError, lora::add(model, {.rank = 0}), "rank");
  EXPECT_ERROR(ValueError, lora::save(folder.path(), model), "no adapter");
  EXPECT_EQ(trainable(model).size(), 6U);
  lora::add(model, {.targets = {"second"}});
  EXPECT_ERROR(ValueError, lora::add(model), "/second", "has an adapter");
  EXPECT_EQ(trainable(model).size(), 2U);
  L::Linear lazy(3);
  EXPECT_ERROR(ValueError, lora::add(lazy), "lazy");
}

TEST_F(Lora, AFolderThatDoesNotFitChangesNothing) {
  Adapted other;
  lora::add(other, {.rank = 2});
  lora::save(folder.path(), other);
  const std::string weights = folder / "adapter_model.safetensors";
  const auto whole = load_arrays(weights);
  const auto with = [&](const std::string& key, const Array& array) {
    auto changed = whole;
    changed["base_model.model." + key] = array;
    std::erase_if(changed, [](const auto& entry) { return !entry.second.defined(); });
    save_arrays(weights, changed);
    lora::load(folder.path(), model);
  };
  EXPECT_ERROR(FileError, with("first.lora_B.weight", {}), "only one", "/first");
  EXPECT_ERROR(FileError, with("first.lora_B.weight", zeros({6, 3})), "first");
  EXPECT_ERROR(FileError, with("third.lora_A.weight", zeros({2, 4})), "third");
  EXPECT_ERROR(FileError, with("out.weight", zeros({5, 4})), "out.weight");
  write_file(folder / "adapter_config.json", R"({"peft_type": "LORA", "use_dora": true})");
  EXPECT_ERROR(FileError, lora::load(folder.path(), model), "use_dora");
  EXPECT_EQ(trainable(model).size(), 6U);
  EXPECT_EQ(values(model(x)), original);
}

}  // namespace
}  // namespace catena::tests
