#include <random>

#include "fuzz/read_bytes.hpp"
#include "support/support.hpp"

namespace catena::tests {
namespace {

// Changes that tend to keep a file well-formed enough to get past its first checks.
std::string mutated(std::string bytes, std::mt19937& engine) {
  const std::vector<std::string> tokens{"9999999999", "-1", "0",  std::string(4, '\xff'), "[", "(", ",", "@\x06",
                                        ";\x07",      "U",  "1e9"};
  for (auto changes = 1 + engine() % 3; changes > 0 && !bytes.empty(); --changes) {
    const std::size_t at = engine() % bytes.size();
    const std::string& token = tokens[engine() % tokens.size()];
    switch (engine() % 8) {
      case 0:
        bytes.resize(at);
        break;
      case 1:
        bytes.insert(at, token);
        break;
      case 2:
        bytes.erase(at, 1 + engine() % 4);
        break;
      case 3:
        bytes[at] = static_cast<char>(engine());
        break;
      case 4:
        bytes[at] = static_cast<char>(bytes[at] + (engine() % 2 == 0 ? 1 : -1));
        break;
      default:
        bytes.replace(at, token.size(), token);
    }
  }
  return bytes;
}

class Mutation : public testing::TestWithParam<std::string> {};

TEST_P(Mutation, GivesEntriesOrAFileErrorInLittleMemory) {
  const std::string reader = std::filesystem::path(GetParam()).extension().string().substr(1);
  const std::string whole =
      read_file(test_file((reader == "onnx" ? "onnx/fixtures/" : "serializers/fixtures/") + GetParam()));
  const int entries = read_bytes_as(reader, whole);
  ASSERT_GT(entries, 0);
  Device().reset_peak_memory();
  const std::int64_t before = Device().memory_stats().peak_bytes;
  std::mt19937 engine(1);
  constexpr int rounds = 4000;
  int refused = 0;
  for (int round = 0; round < rounds; ++round)
    refused += read_bytes_as(reader, mutated(whole, engine)) < entries ? 1 : 0;
  EXPECT_GT(refused, rounds / 4);
  EXPECT_LT(refused, rounds);
  EXPECT_LT(Device().memory_stats().peak_bytes - before, 1 << 20);
}

INSTANTIATE_TEST_SUITE_P(Readers, Mutation,
                         testing::Values("fortran.npy", "library.safetensors", "ruby.marshal", "small.idx",
                                         "older_2.pt", "resnet.onnx"),
                         [](const auto& row) { return row.param.substr(row.param.find('.') + 1); });

}  // namespace
}  // namespace catena::tests
