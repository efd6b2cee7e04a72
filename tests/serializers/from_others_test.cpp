#include "serializers/ported_models.hpp"

namespace catena::tests {
namespace {

TEST(FromPyTorch, NamesAndNumberingAreRecognized) {
  const auto expected = load_arrays(file_fixture("pytorch/expected.npz"));
  Vision model;
  load(file_fixture("pytorch/vision.safetensors"), model);
  EXPECT_TRUE(is_close(evaluated(model, expected.at("images")), values(expected.at("vision")), 1e-5));

  L::Linear head(3);
  load(file_fixture("pytorch/vision.safetensors"), head, {.path = "fc"});
  EXPECT_EQ(values(head.W), values(model.fc.W));
  EXPECT_EQ(values(load_arrays(file_fixture("pytorch/vision.safetensors"), {.path = "features/3"}).at("bias")),
            values(model.features.get<L::Convolution2D>(2).b));
  L::Linear wider(8, 4);
  EXPECT_ERROR(FileError, load(file_fixture("pytorch/vision.safetensors"), wider, {.path = "fc"}), "'fc.weight'",
               "(3, 8)", "(4, 8)");
}

struct Language : Chain {
  Language() { out.W = embed.W; }

  L::EmbedID embed{5, 4};
  L::MultiHeadAttention attention{4, 2};
  L::LayerNormalization norm{4, {.eps = 1e-5}};
  L::Linear out{4, 5, {.nobias = true}};
  CATENA_MEMBERS(embed, attention, norm, out)

  Variable forward(const Variable& words) { return out(norm(attention(embed(words))), 2); }
};

std::map<std::string, Array> split_projections(const std::string& key, const Array& array) {
  const std::string last = key.ends_with("weight") ? "weight" : "bias";
  if (key.starts_with("attention.out_proj")) return {{"attention.out." + last, array}};
  if (!key.starts_with("attention.in_proj")) return {{key, array}};
  return {{"attention.query." + last, array[Slice{0, 4}]},
          {"attention.key." + last, array[Slice{4, 8}]},
          {"attention.value." + last, array[Slice{8, 12}]}};
}

TEST(FromPyTorch, AHookSplitsEntriesAndOneNameServesATie) {
  const std::string path = file_fixture("pytorch/language.safetensors");
  const auto expected = load_arrays(file_fixture("pytorch/expected.npz"));
  ASSERT_FALSE(load_arrays(path).contains("out.weight"));
  Language model;

  load(path, model, {.convert = split_projections});
  model.to(Dtype::float64);
  EXPECT_TRUE(is_close(evaluated(model, expected.at("words")), values(expected.at("language")), 1e-10));
}

void expect_common_entries(const std::string& path, std::size_t tables) {
  const auto arrays = load_arrays(path, {.path = "table"});
  EXPECT_EQ(arrays.size(), tables);
  for (const auto& [name, array] : arrays) {
    const std::map<std::string, std::string> widened{{"uint16", "int32"}, {"uint32", "int64"}, {"big_endian", "int32"}};
    EXPECT_EQ(to_string(array.dtype()), widened.contains(name) ? widened.at(name) : name);
    EXPECT_EQ(array.shape(), Shape(2, 3));
    EXPECT_EQ(values(array), values(arange(6).astype(array.dtype()))) << name;
  }
  const auto loose =
      load_arrays(path, {.ignore = [](const std::string& key) { return key.find('/') != std::string::npos; }});
  EXPECT_EQ(loose.size(), 3U);
  EXPECT_EQ(loose.at("scalar").shape(), Shape());
  EXPECT_EQ(loose.at("empty").shape(), Shape(0, 3));
  EXPECT_EQ(values(loose.at("highest")), Values{4294967295});
  EXPECT_ERROR(FileError, load_arrays(path, {.path = "refused"}), "'refused/uint64'", "Catena lacks");
}

TEST(FromSafetensors, EachDtypeIsReadOrNamed) { expect_common_entries(file_fixture("library.safetensors"), 12); }

TEST(FromSafetensors, EightBitFloatsAreWidened) {
  const auto arrays = load_arrays(file_fixture("float8.safetensors"));
  for (const std::string name : {"float8_e4m3fn", "float8_e5m2"}) {
    EXPECT_EQ(arrays.at(name).dtype(), Dtype::float16);
    EXPECT_TRUE(is_close(values(arrays.at(name)), values(arrays.at(name + "/as_float32")), 0)) << name;
  }
}

TEST(FromH5py, EachDtypeIsReadOrNamed) {
  if (!has_hdf5()) SKIP_WITHOUT("hdf5", "HDF5 is missing");
  const std::string path = file_fixture("library.h5");
  expect_common_entries(path, 12);
  for (const auto& [part, text] : {std::pair("note", "größe"), std::pair("padded", "ab")}) {
    Note note;
    load(path, note, {.path = part});
    EXPECT_EQ(note.text, text);
    EXPECT_FALSE(note.none.defined());
  }
  EXPECT_ERROR(FileError, load_arrays(path, {.path = "complex"}), "library.h5", "'complex/x'", "compound");
}

TEST(FromH5py, NothingBeyondTheFileIsRead) {
  if (!has_hdf5()) SKIP_WITHOUT("hdf5", "HDF5 is missing");
  EXPECT_ERROR(FileError, load_arrays(file_fixture("library.h5"), {.path = "huge"}), "'huge/x'", "(1000000, 1000000)");
  EXPECT_ERROR(FileError, load_arrays(file_fixture("library.h5"), {.path = "outside"}), "'outside/x'", "other files");
  EXPECT_ERROR(FileError, load_arrays(file_fixture("linked.h5")), "entry 'x'", "external link");
  EXPECT_ERROR(FileError, load_arrays(file_fixture("circle.h5")), "circle");
}

TEST(FromNumPy, AnNpyFileIsOneEntry) {
  const Array table = load_array(file_fixture("fortran.npy"));
  EXPECT_EQ(table.shape(), Shape(2, 3));
  EXPECT_EQ(values(table), values(arange(6)));
  EXPECT_TRUE(load_arrays(file_fixture("fortran.npy")).contains("arr_0"));
  EXPECT_ERROR(FileError, load_array(file_fixture("word.npy")), "word.npy", "0 numeric entries");
}

TEST(FromNumPy, AnArrayOfStringsIsLeftOutWithAWarning) {
  const Warnings warnings;
  EXPECT_EQ(values(load_array(file_fixture("words.npz"))), values(arange(6)));
  EXPECT_EQ(warnings.messages,
            std::vector<std::string>{"load: entry 'words': it is an array of strings, of shape (2,), and is left out"});
}

TEST(FromRuby, KeysAndValuesAreTranslated) {
  const auto arrays = load_arrays(file_fixture("ruby.marshal"));
  EXPECT_EQ(values(arrays.at("net/l1/W")), values(arange(6)));
  EXPECT_EQ(values(arrays.at("list/0/W")), values(arange(6)));  // a link to the first
  EXPECT_EQ(values(arrays.at("net/bn/gamma")), (Values{2, 3}));
  EXPECT_EQ(values(arrays.at("by_columns")), (Values{0, 1, 2, 3, 4, 65535}));
  EXPECT_EQ(values(arrays.at("bits")), (Values{1, 0, 1, 0, 0, 0, 0, 0, 0, 1}));
  EXPECT_EQ(values(arrays.at("long")[299]), Values{5});
  EXPECT_EQ(values(arrays.at("rate")), Values{0.25});
  EXPECT_EQ(values(arrays.at("count")), Values{-70000});
  EXPECT_EQ(arrays.at("t").shape(), Shape());
}

TEST(FromRuby, MissingStatisticsAreWarnedOf) {
  RedNet model;
  const Warnings warnings;
  const LoadReport report = load(file_fixture("ruby.marshal"), model, {.path = "net"});
  EXPECT_EQ(model.l1.W.shape(), Shape(2, 3));
  EXPECT_EQ(values(model.l1.b), (Values{0.5, -1}));
  EXPECT_EQ(values(model.bn.avg_var), (Values{1, 1}));
  EXPECT_EQ(report.skipped, (std::vector<std::string>{"bn/avg_mean", "bn/avg_var", "bn/N"}));
  ASSERT_EQ(warnings.messages.size(), 1U);
  EXPECT_NE(warnings.messages[0].find("'bn/avg_mean'"), std::string::npos);
}

}  // namespace
}  // namespace catena::tests
