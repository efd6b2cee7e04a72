// Files that are made by hand to claim what they do not hold.
#include "support/support.hpp"

namespace catena::tests {
namespace {

using namespace std::string_literals;

class Lies : public testing::Test {
 protected:
  void TearDown() override { EXPECT_LT(Device().memory_stats().peak_bytes - live_, 1 << 20); }

  std::map<std::string, Array> read(const std::string& bytes) {
    write_file(folder / "lie", bytes);
    Device().reset_peak_memory();
    live_ = Device().memory_stats().live_bytes;
    return load_arrays(folder / "lie");
  }

  std::map<std::string, Array> read_safetensors(const std::string& header, std::size_t data_bytes) {
    const std::uint64_t length = header.size();
    return read(std::string(reinterpret_cast<const char*>(&length), 8) + header + std::string(data_bytes, '\2'));
  }

  static std::string tensor(const std::string& name, const std::string& shape, const std::string& range,
                            const std::string& dtype = "F32") {
    return '"' + name + R"(":{"dtype":")" + dtype + R"(","shape":[)" + shape + R"(],"data_offsets":[)" + range + "]}";
  }

  TemporaryFolder folder;

 private:
  std::int64_t live_ = 0;
};

TEST_F(Lies, OfSafetensorsRanges) {
  const auto one = [&](const std::string& shape, const std::string& range, std::size_t bytes) {
    read_safetensors('{' + tensor("x", shape, range) + '}', bytes);
  };
  EXPECT_ERROR(FileError, one("1000000000000", "0,4", 4), "lie'", "entry 'x'", "4 bytes", "(1000000000000,)");
  EXPECT_ERROR(FileError, one("4294967296,4294967296", "0,0", 0), "entry 'x'", "too many elements");
  EXPECT_ERROR(FileError, one("1000000000", "0,4000000000", 4), "entry 'x'", "cut short");
  EXPECT_ERROR(FileError, one("1", "4,0", 4), "entry 'x'", "reversed");
  EXPECT_ERROR(FileError, one("1", "4,8", 8), "entry 'x'", "gap");
  EXPECT_ERROR(FileError, one("1", "0,4", 5), "1 bytes after");
  EXPECT_ERROR(FileError, one("-1", "0,4", 4), "entry 'x'", "natural numbers");
  EXPECT_ERROR(FileError, read_safetensors('{' + tensor("x", "1", "0,4") + ',' + tensor("y", "1", "2,6") + '}', 6),
               "entry 'y'", "overlap");
  EXPECT_ERROR(FileError, read_safetensors('{' + tensor("x", "1", "0,4") + ',' + tensor("x", "1", "4,8") + '}', 8),
               "two entries 'x'");
}

TEST_F(Lies, OfSafetensorsHeaders) {
  EXPECT_ERROR(FileError, read("\xff\xff\xff\xff\xff\xff\xff\xff{}"), "above the limit");
  EXPECT_ERROR(FileError, read("\xff\xff\0\0\0\0\0\0{}"s), "cut short");
  EXPECT_ERROR(FileError, read_safetensors(R"({"x":{"shape":)" + std::string(100'000, '['), 0), "entry 'x'");
  EXPECT_ERROR(FileError, read_safetensors(R"({"x":{"dtype":"F32"}})", 0), "entry 'x'", "a shape");
  EXPECT_ERROR(FileError, read_safetensors("{,}", 0), "not valid JSON");
  EXPECT_ERROR(FileError, read_safetensors(R"({"__metadata__":{"_catena/format_version":"2"}})", 0),
               "format version 2");
  EXPECT_EQ(values(read_safetensors('{' + tensor("x", "1", "0,1", "BOOL") + '}', 1).at("x")), Values{1});
}

TEST_F(Lies, ASafetensorsLengthMayLookLikeAnotherFormat) {
  for (const std::size_t length : {0x0804U, 0x4B50U}) {
    std::string header = '{' + tensor("x", "1", "0,4") + '}';
    EXPECT_EQ(read_safetensors(header.append(length - header.size(), ' '), 4).size(), 1U);
  }
}

TEST_F(Lies, OfMarshal) {
  const std::string start = "\x04\x08{\x06\"\x06x";
  const std::string array = start + "U:\x11Numo::SFloat[\x09i\x06[\x06";
  EXPECT_EQ(read(array + "i\x06i\0\"\x09    "s).at("x").shape(), Shape(1));
  EXPECT_ERROR(FileError, read(array + "i\x04\0\0\0\x30i\0\"\x09    "s), "entry 'x'", "4 bytes", "(805306368,)");
  EXPECT_ERROR(FileError, read(array + "i\xfai\0\"\x09    "s), "entry 'x'", "negative");
  EXPECT_ERROR(FileError, read(array + "i\x06i\0\"\x04\0\0\0\x30"s), "entry 'x'", "cut short");
  EXPECT_ERROR(FileError, read(start + "U:\x0bKernel@\x07"), "entry 'x'", "Kernel");
  EXPECT_ERROR(FileError, read(start + "U:\x11Numo::SFloat@\x07"), "entry 'x'", "not a Numo array");
  EXPECT_ERROR(FileError, read(start + "o:\x0bObject\0"s), "entry 'x'", "0x6f");
  EXPECT_ERROR(FileError, read(start + "@\x7f"), "entry 'x'", "leads nowhere");
  EXPECT_ERROR(FileError, read(start + std::string(100'000, 'I')), "entry 'x'", "nested");
}

TEST_F(Lies, OfADeflatedSize) {
  // Noise keeps the claim within what deflate could hold.
  save_array(folder / "x.npz", random::normal({30'000}), {.compress = true});
  std::string bytes = read_file(folder / "x.npz");
  bytes.replace(bytes.rfind("PK\1\2") + 24, 4, "\0\0\0\x04"s);
  EXPECT_ERROR(FileError, read(bytes), "entry 'arr_0'", "claims 67108864 bytes");
}

}  // namespace
}  // namespace catena::tests
