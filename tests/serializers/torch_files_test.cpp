#include "serializers/ported_models.hpp"

namespace catena::tests {
namespace {

TEST(TorchFiles, EachFormGivesTheTensorsThatWereSaved) {
  const auto expected = load_arrays(file_fixture("pytorch/tensors.npz"));
  for (const std::string name :
       {"zip_2", "zip_3", "zip_4", "zip_5", "older_2", "older_3", "older_4", "older_5", "deflated", "unchecked"}) {
    SCOPED_TRACE(name);
    const auto tensors = load_arrays(file_fixture(name + ".pt"), {.path = "model"});
    ASSERT_EQ(tensors.size(), expected.size());
    for (const auto& [key, array] : expected) {
      EXPECT_EQ(tensors.at(key).shape(), array.shape()) << key;
      EXPECT_EQ(values(tensors.at(key)), values(array)) << key;
      EXPECT_TRUE(tensors.at(key).is_contiguous()) << key;
    }
    EXPECT_EQ(tensors.at("bfloat").dtype(), Dtype::bfloat16);
    EXPECT_FALSE(tensors.at("whole").shares_storage_with(tensors.at("part")));
    const auto all = load_arrays(file_fixture(name + ".pt"));
    EXPECT_EQ(all.at("epoch").item<std::int64_t>(), std::int64_t{1} << 40);
    EXPECT_EQ(all.at("history.0.val/loss").item<double>(), -0.5);
    EXPECT_EQ(all.at("history.0.3").dtype(), Dtype::bool_);
  }
}

TEST(TorchFiles, AModelWithCodeIsRefusedWithAdvice) {
  for (const std::string name : {"module", "older_module", "script"})
    EXPECT_ERROR(FileError, load_arrays(file_fixture("pytorch/" + name + ".pt")), name + ".pt", "state_dict()");
  L::Linear layer(2, 1);
  EXPECT_ERROR(FileError, load(file_fixture("pytorch/others.pt"), layer, {.path = "module"}), "state_dict()");
  const TemporaryFolder folder;
  EXPECT_ERROR(FileError, save(folder / "layer.pt", layer, {.format = FileFormat::pytorch}), "only reads");
}

TEST(TorchFiles, OtherObjectsAreNeverBuiltAndTheRestLoads) {
  const Warnings warnings;
  const auto arrays = load_arrays(file_fixture("pytorch/others.pt"));
  EXPECT_EQ(arrays.size(), 3U);
  EXPECT_EQ(values(arrays.at("float8")), (Values{0.5, -3}));
  EXPECT_EQ(warnings.messages.size(), 6U);
  EXPECT_FALSE(std::filesystem::exists("written_by_a_pickle"));
  L::Linear layer(1);
  load(file_fixture("pytorch/others.pt"), layer, {.path = "weights"});
  EXPECT_EQ(values(layer.W), values(arrays.at("weights.weight")));
}

TEST(TorchFiles, DamageAndExcessAreErrors) {
  EXPECT_ERROR(FileError, load_arrays(file_fixture("pytorch/circle.pt")), "64 levels");
  EXPECT_ERROR(FileError, load_arrays(file_fixture("pytorch/vast.pt")), "expands 4 bytes");
  const TemporaryFolder folder;
  const auto read = [&](const std::string& bytes) {
    write_file(folder / "damaged.pt", bytes);
    load_arrays(folder / "damaged.pt",
                {.ignore = [](const std::string& key) { return key == "model.whole" || key == "model.transposed"; }});
  };
  std::string zip = read_file(file_fixture("zip_2.pt"));
  zip[zip.find(std::string("\0\0\xb0\x41", 4))] = 1;  // the element 22, which no view that is read covers
  EXPECT_ERROR(FileError, read(zip), "damaged");
  const std::string older = read_file(file_fixture("older_2.pt"));
  EXPECT_ERROR(FileError, read(older.substr(0, older.size() - 1)), "cut short");
  EXPECT_ERROR(FileError, read(older.substr(0, 300)), "cut short");
  EXPECT_ERROR(FileError, read("\x80\x06N."), "protocol 6");
  EXPECT_ERROR(FileError,
               read("\x80\x02"
                    "0."),
               "empty stack");
  EXPECT_ERROR(FileError, read("\x80\x02" + std::string(2'100'000, 'N')), "2000000 values");
}

class Shards : public testing::Test {
 protected:
  Shards() {
    save_arrays(folder / "a.safetensors", {{"weight", floats({1, 2}, {1, 2})}});
    save_arrays(folder / "b.safetensors", {{"bias", floats({3})}});
  }
  std::string index(const std::string& weight_map) const {
    write_file(folder / "index.json", "\ufeff\n{\"metadata\": {}, \"weight_map\": {" + weight_map + "}}");
    return folder / "index.json";
  }

  TemporaryFolder folder;
};

TEST_F(Shards, LoadAsOneStrictFile) {
  L::Linear layer(2, 1);
  load(index(R"("weight": "a.safetensors", "bias": "b.safetensors")"), layer);
  EXPECT_EQ(state_of(layer), (Values{1, 2, 3}));
  EXPECT_ERROR(FileError, load(index(R"("weight": "a.safetensors")"), layer), "missing from the file: 'b'");
  EXPECT_ERROR(FileError, load_arrays(index(R"("weight": "b.safetensors")")), "b.safetensors", "lacks");
  EXPECT_ERROR(FileError, load_arrays(index(R"("weight": "c.safetensors")")), "shard 'c.safetensors'");
  save_arrays(folder / "b.safetensors", {{"bias", floats({3})}, {"weight", floats({4})}});
  EXPECT_ERROR(FileError, load_arrays(index(R"("weight": "a.safetensors", "bias": "b.safetensors")")), "does not list");
}

TEST_F(Shards, AnIndexNamesOnlyFilesInItsFolder) {
  const std::string inside = folder / "a.safetensors";
  const std::string around = "../" + std::filesystem::path(folder.path()).filename().string() + "/a.safetensors";
  for (const std::string& name : {inside, around, "sub/../" + around, std::string()})
    EXPECT_ERROR(FileError, load_arrays(index(R"("weight": ")" + name + '"')), "within its folder");
  EXPECT_ERROR(FileError, load_arrays(index(R"("weight": "index.json")")), "an index itself");
  EXPECT_ERROR(FileError, load_arrays(index(R"("weight": 1)")), "weight_map");
}

struct Large : Chain {
  Large() {
    while (layers.size() < 12) layers.emplace_back(1024, 1024);
    layers[1].W = layers[0].W;
  }
  std::vector<L::Linear> layers;
  CATENA_MEMBERS(layers)
};

TEST(LargeLoad, TakesLittleMemoryAndIsStillAllOrNothing) {
  const TemporaryFolder folder;
  const Large source;
  save(folder / "large.safetensors", source);
  Large model;
  const auto corners = [](const Large& large) {
    Values found;
    for (const L::Linear& layer : large.layers) found.push_back(layer.W.array()[{-1, -1}].item<double>());
    return found;
  };
  const Values before = corners(model);
  model.layers.back().b = Parameter(0, {3});
  EXPECT_ERROR(FileError, load(folder / "large.safetensors", model), "layers/11/b");
  EXPECT_EQ(corners(model), before);

  model.layers.back().b = Parameter(0, {1024});
  Device().reset_peak_memory();
  const std::int64_t held = Device().memory_stats().peak_bytes;
  EXPECT_EQ(load(folder / "large.safetensors", model).loaded.size(), 24U);
  EXPECT_LT(Device().memory_stats().peak_bytes - held, 3 * model.layers[0].W.array().nbytes());
  EXPECT_EQ(corners(model), corners(source));
}

}  // namespace
}  // namespace catena::tests
