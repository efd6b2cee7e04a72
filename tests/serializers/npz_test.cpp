#ifndef _WIN32
#include <sys/resource.h>
#endif

#include <csignal>
#include <random>

#include "serializers/ported_models.hpp"

namespace catena::tests {
namespace {

TEST(Npz, ReadsWhatNumPyWrites) {
  const std::map<std::string, Array> arrays = load_arrays(file_fixture("numpy.npz"));
  EXPECT_EQ(arrays.size(), 7U);
  EXPECT_EQ(arrays.at("transposed").shape(), Shape(3, 2));
  EXPECT_EQ(values(arrays.at("transposed")), (Values{0, 3, 1, 4, 2, 5}));
  EXPECT_EQ(values(arrays.at("big_endian")), (Values{1, -2, 300}));
  EXPECT_EQ(values(arrays.at("half")), (Values{0.5, -65504}));
  EXPECT_EQ(values(arrays.at("unsigned")), (Values{1, 4294967295}));
  EXPECT_EQ(arrays.at("flags").dtype(), Dtype::bool_);
  EXPECT_EQ(arrays.at("scalar").shape(), Shape());
  EXPECT_EQ(arrays.at("empty").shape(), Shape(0, 3));
  for (const char* version : {"v1", "v2", "v3"}) {
    EXPECT_EQ(values(load_arrays(file_fixture("versions.npz")).at(version)), values(arange(6)));
  }
}

TEST(Npz, ReadsNumPysTextAndTakesNoneAsAbsent) {
  Note note;
  EXPECT_EQ(load(file_fixture("numpy.npz"), note, {.strict = false}).loaded.size(), 2U);
  EXPECT_EQ(note.text, "größe 😀");
  EXPECT_FALSE(note.none.defined());
}

TEST(Npz, RawBytesNeedADtype) {
  EXPECT_ERROR(FileError, load_arrays(file_fixture("bfloat16.npz")), "entry 'x'", "void_dtype");
  EXPECT_EQ(values(load_arrays(file_fixture("bfloat16.npz"), {.void_dtype = Dtype::bfloat16}).at("x")),
            (Values{1, -2.5}));
}

TEST(Npz, NamesWhatItRefuses) {
  const auto read = [](const std::string& part) { load_arrays(file_fixture("refused.npz"), {.path = part}); };
  EXPECT_ERROR(FileError, read("huge"), "refused.npz", "'huge/x'", "4 bytes", "(1000000000000,)");
  EXPECT_ERROR(FileError, read("complex"), "<c8");
  EXPECT_ERROR(FileError, read("objects"), "pickled");
  EXPECT_ERROR(FileError, read("records"), "structured");
  EXPECT_ERROR(FileError, load_arrays(file_fixture("future.npz")), "format version 2");
  EXPECT_ERROR(FileError, load_arrays(file_fixture("from_numpy.py")), "not an NPZ");
  EXPECT_ERROR(FileError, load_arrays(file_fixture("none.npz")), "none.npz", "No such file");
  EXPECT_ERROR(FileError, save_arrays("model.bin", {}), "model.bin", ".npz");
}

TEST(Npz, WritesTheBytesThatNumPyWrites) {
  const TemporaryFolder folder;
  save_arrays(folder / "x.npz", {{"x", arange(6, Dtype::float32).reshape({2, 3})}});
  const std::string theirs = read_file(file_fixture("versions.npz"));
  EXPECT_NE(read_file(folder / "x.npz").find(theirs.substr(theirs.find("\x93NUMPY"), 128 + 24)), std::string::npos);
}

TEST(Npz, DamageGivesAnErrorOrTheRightValues) {
  const TemporaryFolder folder;
  const Array x = random::normal({3, 5});
  std::mt19937 engine(1);
  for (const bool compress : {false, true}) {
    save_arrays(folder / "x.npz", {{"a", x}, {"b", x}}, {.compress = compress});
    const std::string whole = read_file(folder / "x.npz");
    int refused = 0;
    for (std::size_t at = 0; at < whole.size(); ++at) {
      write_file(folder / "cut.npz", whole.substr(0, at));
      EXPECT_ERROR(FileError, load_arrays(folder / "cut.npz"), "cut.npz");
      std::string changed = whole;
      changed[at] = static_cast<char>(changed[at] ^ static_cast<char>(1 + engine() % 255));
      write_file(folder / "changed.npz", changed);
      try {
        for (const auto& [key, array] : load_arrays(folder / "changed.npz")) EXPECT_EQ(values(array), values(x)) << at;
      } catch (const FileError&) {
        ++refused;
      }
    }
    EXPECT_GT(refused, std::ssize(whole) / 2);
  }
}

#ifndef _WIN32
TEST(NpzDeathTest, AWriteThatIsKilledLeavesTheOldFile) {
  const TemporaryFolder folder;
  save_arrays(folder / "x.npz", {{"x", floats({1})}});
  const auto die_while_writing = [&] {
    const rlimit limit{10'000, 10'000};
    const rlimit no_core{0, 0};
    setrlimit(RLIMIT_CORE, &no_core);
    setrlimit(RLIMIT_FSIZE, &limit);
    std::signal(SIGXFSZ, SIG_DFL);
    save_arrays(folder / "x.npz", {{"x", zeros({10'000})}});
  };
  EXPECT_EXIT(die_while_writing(), testing::KilledBySignal(SIGXFSZ), "");
  EXPECT_EQ(values(load_arrays(folder / "x.npz").at("x")), Values{1});
}
#endif

// The same 64 MB many times, so that the test needs little memory.
TEST(Npz, WritesBeyondFourGigabytes) {
  const TemporaryFolder folder;
  if (std::filesystem::space(folder.path()).available < (std::uintmax_t{6} << 30U))
    GTEST_SKIP() << "it needs 6 GB of disk";
  const Array block = zeros({1 << 24});
  std::map<std::string, Array> arrays{{"last/x", floats({1, 2})}};
  for (int i = 0; i < 65; ++i) arrays["filler/" + std::to_string(i)] = block;
  save_arrays(folder / "large.npz", arrays);
  EXPECT_GT(std::filesystem::file_size(folder / "large.npz"), std::uintmax_t{1} << 32U);
  EXPECT_EQ(values(load_arrays(folder / "large.npz", {.path = "last"}).at("x")), (Values{1, 2}));
}

}  // namespace
}  // namespace catena::tests
