// What holds in every format.
#include "serializers/ported_models.hpp"
#include "support/models.hpp"

namespace catena::tests {
namespace {

class Format : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "h5" && !has_hdf5()) SKIP_WITHOUT("hdf5", "HDF5 is missing");
  }

  TemporaryFolder folder;
  std::string path = folder / ("new/file." + GetParam());
};

TEST_P(Format, KeepsEveryDtypeAndLayout) {
  auto arrays = table_in_each_dtype();
  for (const char* key : {"w", "n", "größe 1", "a.b", "@x"}) arrays[key] = floats({1});
  for (const bool compress : {false, true}) {
    save_arrays(path, arrays, {.compress = compress});
    const auto loaded = load_arrays(path);
    ASSERT_EQ(loaded.size(), arrays.size());
    for (const auto& [key, array] : arrays) {
      const bool is_widened = GetParam() == "marshal" && key.ends_with("float16");
      EXPECT_EQ(loaded.at(key).dtype(), is_widened ? Dtype::float32 : array.dtype()) << key;
      EXPECT_EQ(loaded.at(key).shape(), array.shape()) << key;
      EXPECT_EQ(values(loaded.at(key)), values(array)) << key;
    }
  }
  save_arrays(path, {});
  EXPECT_TRUE(load_arrays(path).empty());
}

TEST_P(Format, KeepsTextAndAbsence) {
  for (const std::string& text :
       {std::string(), std::string("aß€😀\"\n"), std::string("end\0", 4), std::string("\xff\x80 bytes")}) {
    if (GetParam() == "safetensors" && text.ends_with("bytes")) {
      EXPECT_ERROR(FileError, save(path, Note{text, {}}), "entry 'text'", "UTF-8");
      continue;
    }
    save(path, Note{text, {}});
    Note loaded{"other", {}};
    load(path, loaded);
    EXPECT_EQ(loaded.text, text);
    EXPECT_FALSE(loaded.none.defined());
  }
}

TEST_P(Format, IsKnownByItsContent) {
  Sequential layers = equal_layers(0);
  optimizers::Adam optimizer(layers);
  optimizer.update([&] { return F::sum(layers(features())); });
  const auto renamed = [&](const auto& object) {
    save(path, object);
    std::filesystem::rename(path, folder / "misleading.npy");
    return folder / "misleading.npy";
  };
  Sequential loaded = equal_layers(0);
  optimizers::Adam loaded_optimizer(loaded);
  load(renamed(layers), loaded);
  load(renamed(optimizer), loaded_optimizer);
  optimizer.update([&] { return F::sum(layers(features())); });
  loaded_optimizer.update([&] { return F::sum(loaded(features())); });
  EXPECT_EQ(state_of(loaded), state_of(layers));
}

TEST_P(Format, EqualContentMakesEqualFilesOnEveryDevice) {
  Sequential layers = equal_layers(0);
  save(path, layers);
  const std::string first = read_file(path);
  save(path, layers.to("native:1"));
  EXPECT_EQ(read_file(path), first);
}

TEST_P(Format, AFileThatIsCutShortIsRefused) {
  save_arrays(path, {{"a", floats({1, 2})}, {"b", floats({3})}});
  const std::string whole = read_file(path);
  for (std::size_t size = 0; size < whole.size(); size += 1 + whole.size() / 500) {
    write_file(folder / "cut", whole.substr(0, size));
    EXPECT_ERROR(FileError, load_arrays(folder / "cut"), "/cut'") << size;
  }
}

TEST_P(Format, AFullDiskLeavesTheOldFile) {
  SKIP_ON_WINDOWS();
  save_array(path, floats({1}));
  // The smaller one fails only when its buffer is flushed.
  for (const int size : {300, 100'000}) {
    const testing::AssertionResult failed = [&] {
      const FullDisk full_disk(1000);
      return throws<FileError>([&] { save_array(path, zeros({size})); }, {"cannot write", path, "File too large"});
    }();
    EXPECT_TRUE(failed);
    EXPECT_EQ(values(load_array(path)), Values{1});
    EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder / "new"), {}), 1);
  }
}

TEST_P(Format, LoadingNeedsTheModelsSizeOnceMore) {
  Weights model(random::normal({1000, 10'000}));
  save(path, model);
  const Array saved = model.w.array().copy();
  model.w.array().fill(1);
  Device().reset_peak_memory();
  const std::int64_t before = Device().memory_stats().peak_bytes;
  load(path, model);
  // Beyond it, there is a piece of 4 MiB, and the allocator rounds sizes up.
  EXPECT_LT(Device().memory_stats().peak_bytes - before, saved.nbytes() * 5 / 4);
  EXPECT_EQ(F::max(F::absolute(model.w - saved)).array().item<float>(), 0);
}

INSTANTIATE_TEST_SUITE_P(Each, Format, testing::Values("npz", "safetensors", "h5", "marshal"),
                         [](const auto& row) { return row.param; });

TEST(Formats, AnOptionOverridesTheExtension) {
  const TemporaryFolder folder;
  save_array(folder / "plain", floats({1, 2}), {.format = FileFormat::npy});
  EXPECT_TRUE(read_file(folder / "plain").starts_with("\x93NUMPY"));
  EXPECT_ERROR(FileError, save(folder / "two.npy", L::Linear(2, 3)), "two.npy", "one array, not 2");
}

TEST(Formats, WhatIsNoModelFileIsNamed) {
  const TemporaryFolder folder;
  const auto read = [&](const std::string& bytes) {
    write_file(folder / "file", bytes);
    load_arrays(folder / "file");
  };
  EXPECT_ERROR(FileError, read("version https://git-lfs.github.com/spec/v1\n"), "git lfs pull");
  EXPECT_ERROR(FileError, read("\x80\x02}q."), "pickle");
  EXPECT_ERROR(FileError, read("<html>"), "not an NPZ, NPY, safetensors, PyTorch, HDF5 or Marshal file");
  EXPECT_ERROR(FileError, load_arrays(folder.path()), "directory");
}

}  // namespace
}  // namespace catena::tests
