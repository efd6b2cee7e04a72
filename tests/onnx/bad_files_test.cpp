// What the importer refuses, and how it says so.
#include <filesystem>

#include "onnx/graphs.hpp"

namespace catena::tests::proto {
namespace {

using OnnxRefusal = OnnxFile;

TEST_F(OnnxRefusal, ListsAllThatIsNotSupported) {
  const std::string file =
      model(input("x", {1}, 12) + node("Unheard", {"x"}, {"a"}) + node("Relu", {"a"}, {"b"}, attribute("leak", 1)) +
            node("Gelu", {"b"}, {"c"}, text_attribute("approximate", "cubic")) +
            node("Cast", {"c"}, {"d"}, attribute("to", 8)) + node("Neg", {"d", "d"}, {"y"}) + output("y"));
  EXPECT_ERROR(FileError, imported(file), "the dtype uint32", "the operator Unheard", "Relu with the attribute leak",
               "Gelu with approximate = cubic", "Cast with the dtype string", "Neg with 2 inputs");
  const onnx::ModelSummary summary = onnx::inspect_model(path);
  EXPECT_EQ(summary.unsupported.size(), 6);
  EXPECT_EQ(summary.operators.at("Unheard"), 1);
  EXPECT_ERROR(FileError,
               imported(model(input("x") + node("AddRelu", {"x", "x"}, {"y"}, field(7, "catena")) + output("y"))),
               "catena.AddRelu");
}

TEST_F(OnnxRefusal, DamagedGraphs) {
  const std::string ends = input("x") + output("y");
  EXPECT_ERROR(FileError, imported(""), "model.onnx");
  EXPECT_ERROR(FileError, imported("version https://git-lfs.github.com/spec/v1\n"), "model.onnx");
  EXPECT_ERROR(FileError, onnx::import_model(folder / "absent.onnx"), "No such file");
  EXPECT_ERROR(FileError, imported(model(ends + node("Neg", {"z"}, {"y"}))), "'z' is used but never defined");
  EXPECT_ERROR(FileError, imported(model(ends + node("Neg", {"x"}, {"y"}) + node("Abs", {"x"}, {"y"}))),
               "'y' is defined twice");
  EXPECT_ERROR(FileError, imported(model(ends + node("Neg", {"z"}, {"y"}) + node("Neg", {"y"}, {"z"}))), "cycle");
  EXPECT_ERROR(FileError, imported(model(ends + field(5, tensor_head("y", {1 << 30, 1 << 10}) + field(9, "1234")))),
               "'y'", "4 bytes");
  const std::string whole = model(ends + node("Neg", {"z"}, {"y"}) + node("Abs", {"x"}, {"z"}));
  EXPECT_EQ(values(imported(whole)(floats({-2}))), Values{-2});  // the order of the nodes does not matter
  for (std::size_t length = 0; length < whole.size(); ++length)
    EXPECT_THROW(imported(whole.substr(0, length)), FileError);
}

TEST_F(OnnxRefusal, EndlessAndExplodingNests) {
  const std::string call = model(input("x") + node("f0", {"x"}, {"y"}, own()) + output("y"));
  EXPECT_ERROR(FileError, imported(call + function("f0", node("f0", {"x"}, {"y"}, own(), 7))), "call themselves");
  std::string doubling = call + function("f30", node("Neg", {"x"}, {"y"}, "", 7));
  for (int i = 0; i < 30; ++i) {
    const std::string next = "f" + std::to_string(i + 1);
    doubling +=
        function("f" + std::to_string(i), node(next, {"x"}, {"h"}, own(), 7) + node(next, {"h"}, {"y"}, own(), 7));
  }
  EXPECT_ERROR(FileError, imported(doubling), "more than 250000 nodes");
  std::string nest = output("x");
  for (int i = 0; i < 40; ++i) nest = node("If", {"x"}, {"y"}, graph_attribute("then_branch", nest)) + output("y");
  EXPECT_ERROR(FileError, imported(model(input("x") + nest)), "32");
}

TEST_F(OnnxRefusal, ExternalDataOutsideTheFolder) {
  const TemporaryFolder elsewhere;
  const std::string bytes = "skip" + std::string(detail::RowMajorBytes(floats({5, 6})).bytes());
  std::filesystem::create_directory(folder / "data");
  write_file(folder / "data/weights", bytes);
  write_file(elsewhere / "weights", bytes);
  const auto stored_in = [&](const std::string& location, const std::string& offset = "4") {
    const std::string entries =
        field(13, field(1, "location") + field(2, location)) + field(13, field(1, "offset") + field(2, offset));
    return imported(model(field(5, tensor_head("W", {2}) + entries + field(14, 1)) + output("W")));
  };
  EXPECT_EQ(values(stored_in("data/weights").params()[0]), (Values{5, 6}));
  EXPECT_ERROR(FileError, stored_in(elsewhere / "weights"), "within the model's folder");
  EXPECT_ERROR(FileError, stored_in("data/../../weights"), "within the model's folder");
#ifndef _WIN32
  std::filesystem::create_symlink(elsewhere / "weights", folder / "link");
  EXPECT_ERROR(FileError, stored_in("link"), "leads outside");
#endif
  EXPECT_ERROR(FileError, stored_in("absent"), "'absent'", "No such file");
  EXPECT_ERROR(FileError, stored_in("data/weights", "5"), "beyond the end");
  EXPECT_ERROR(FileError, stored_in("data/weights", "-4"), "offset");
}

}  // namespace
}  // namespace catena::tests::proto
