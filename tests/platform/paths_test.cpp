// Paths are UTF-8 on every system. The tests look at the disk through u8 strings, which need no help from Catena.
#include <catena/onnx/import.hpp>
#include <catena/pretrained.hpp>

#include "support/models.hpp"

namespace catena::tests {
namespace {

class Paths : public testing::Test {
 protected:
  void copy_fixture(const std::string& name, const std::u8string& target) const {
    std::filesystem::create_directories(on_disk);
    std::filesystem::copy(test_file(name), on_disk / target);
  }

  TemporaryFolder temporary;
  std::string folder = temporary / "größe 模型 🙂";
  std::filesystem::path on_disk = std::filesystem::path(temporary.path()) / u8"größe 模型 🙂";
};

TEST_F(Paths, ArraysAreWrittenAndRead) {
  for (const std::string extension : {"npy", "npz", "safetensors"}) {
    save_array(folder + "/ü." + extension, floats({1, 2}));
    EXPECT_TRUE(std::filesystem::exists((on_disk / u8"ü").replace_extension(extension)));
    EXPECT_EQ(values(load_array(folder + "/ü." + extension)), (Values{1, 2}));
  }
  write_file(folder + "/ü.idx", std::string("\0\0\x08\x01\0\0\0\x01\x07", 9));
  EXPECT_EQ(values(datasets::read_idx(folder + "/ü.idx")), Values{7});
}

TEST_F(Paths, ImagesAreListedByTheirClasses) {
  write_image(folder + "/café/é.png", zeros({3, 2, 2}));
  write_file(folder + "/list.txt", "café/é.png thé\n");
  EXPECT_EQ(LabeledImageDataset(folder).classes(), std::vector<std::string>{"café"});
  EXPECT_EQ(LabeledImageDataset(folder + "/list.txt").classes(), std::vector<std::string>{"thé"});
}

#ifndef _WIN32
// A link to itself stands in for a folder that may not be entered, which the superuser could not test.
TEST_F(Paths, AFileThatCannotBeExaminedIsNotCalledMissing) {
  std::filesystem::create_directories(on_disk);
  std::filesystem::create_symlink("tokenizer.json", on_disk / "tokenizer.json");
  EXPECT_ERROR(FileError, Tokenizer{folder}, "cannot examine");
}
#endif

TEST_F(Paths, ModelsLoad) {
  copy_fixture("pretrained/fixtures/mistral", u8"shards");
  copy_fixture("pretrained/fixtures/gpt2", u8"gpt2");
  copy_fixture("onnx/fixtures/resnet.onnx", u8"ü.onnx");
  EXPECT_FALSE(pretrained::Llama::load(folder + "/shards").params().empty());
  EXPECT_FALSE(Tokenizer(folder + "/gpt2").encode("a").empty());
  EXPECT_EQ(onnx::import_model(folder + "/ü.onnx").params().size(), 14U);
}

TEST_F(Paths, ATrainerKeepsItsFilesAndResumes) {
  for (const int length : {2, 3}) {
    L::Classifier<L::Linear> model(L::Linear(2));
    optimizers::SGD optimizer(model);
    Trainer trainer(StandardUpdater(SerialIterator(TupleDataset(ones({2, 2}), labels({0, 1})), 2), optimizer, model),
                    {.stop = iterations(length), .out = folder});
    trainer.extend(extensions::LogReport());
    trainer.extend(extensions::Snapshot({.filename = "é/ü{iteration}", .keep = 1}));
    EXPECT_EQ(resume(trainer).value_or(""), length == 2 ? "" : folder + "/é/ü2");
    trainer.run();
  }
  EXPECT_TRUE(std::filesystem::exists(on_disk / "log.jsonl") && std::filesystem::exists(on_disk / u8"é/ü3"));
  EXPECT_FALSE(std::filesystem::exists(on_disk / u8"é/ü2"));
}

}  // namespace
}  // namespace catena::tests
