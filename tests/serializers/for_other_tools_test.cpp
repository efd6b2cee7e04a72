// These write the files that scripts/interop-check gives to the other tools, and check what can be checked without
// them.
#include "serializers/ported_models.hpp"
#include "support/models.hpp"

namespace catena::tests {
namespace {

class ForOtherTools : public testing::Test {
 protected:
  void SetUp() override {
    if (!has_hdf5()) SKIP_WITHOUT("hdf5", "HDF5 is missing");
  }

  static std::vector<std::string> keys_of(const std::string& path) {
    std::vector<std::string> keys;
    for (const auto& [key, array] : load_arrays(path)) keys.push_back(key);
    return keys;
  }

  OutputFolder folder;
};

TEST_F(ForOtherTools, Arrays) {
  const auto arrays = table_in_each_dtype();
  for (const std::string extension : {"npz", "h5", "safetensors", "marshal"}) {
    save_arrays(folder / ("arrays." + extension), arrays);
    save_arrays(folder / ("compressed." + extension), arrays, {.compress = true});
    save(folder / ("note." + extension), Note{"größe", {}});
    EXPECT_EQ(keys_of(folder / ("compressed." + extension)).size(), arrays.size());
  }
  save_array(folder / "table.npy", arrays.at("table/float32"));
  EXPECT_EQ(values(load_array(folder / "table.npy")), values(arrays.at("table/float32")));
}

TEST_F(ForOtherTools, RedChainer) {
  RedNet model;
  model.l1.W.set_array(arange(80'000, Dtype::float32).reshape({2, -1}));
  save(folder / "model.marshal", model);
  EXPECT_NE(read_file(folder / "model.marshal").find("/@l1/@w"), std::string::npos);
  RedNet loaded;
  load(folder / "model.marshal", loaded);
  EXPECT_EQ(state_of(loaded), state_of(model));
}

TEST_F(ForOtherTools, Chainer) {
  std::map<std::string, Array> expected{{"x", features()}, {"t", classes()}};
  auto model = ported_classifier();
  optimizers::Adam optimizer(model, {.alpha = 0.01});
  const auto take_step = [&] { optimizer.update([&] { return model(features(), classes()); }); };
  for (int i = 0; i < 3; ++i) take_step();
  const auto save_both = [&](const std::string& stem, const auto& object) {
    for (const char* extension : {".npz", ".h5"})
      save(folder / (stem + extension), object, {.naming = Naming::chainer});
  };
  save_both("model", model);
  save_both("optimizer", optimizer);
  save_both("lazy", L::Linear(2, {.initial_bias = 3}));
  for (const std::string name : {"model.npz", "optimizer.h5"})
    EXPECT_EQ(keys_of(folder / name).back(), keys_of(file_fixture("chainer/" + name)).back());
  take_step();

  const EvalMode evaluating;
  expected["after_a_step"] = model.predictor(features()).array();
  for (int functions = 0; functions < 3; ++functions) {
    const std::string name = "equal_" + std::to_string(functions);
    Sequential layers = equal_layers(functions);
    save_both(name, layers);
    expected[name] = layers(features()).array();
    // The file says whose numbering it has.
    Sequential loaded = equal_layers(functions);
    load(folder / (name + ".h5"), loaded);
    EXPECT_EQ(state_of(loaded), state_of(layers));
  }
  save_arrays(folder / "for_chainer.npz", expected);
}

TEST_F(ForOtherTools, PyTorch) {
  Vision model;
  const Array images = random::normal({3, 1, 6, 6});
  model(images);
  save(folder / "vision.safetensors", model, {.naming = Naming::pytorch});
  EXPECT_EQ(keys_of(folder / "vision.safetensors"), keys_of(file_fixture("pytorch/vision.safetensors")));
  const EvalMode evaluating;
  save_arrays(folder / "for_pytorch.safetensors", {{"images", images}, {"vision", model(images).array()}});
}

}  // namespace
}  // namespace catena::tests
