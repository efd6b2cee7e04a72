#include <zlib.h>

#include "support/support.hpp"

namespace catena::tests {
namespace {

using namespace std::string_literals;

const std::string two_images = "\0\0\x08\x03\0\0\0\x02\0\0\0\x01\0\0\0\x02\x00\xff\x33\x66"s;
const std::string two_labels = "\0\0\x08\x01\0\0\0\x02\x07\x09"s;

void write_gzipped(const std::string& path, const std::string& bytes) {
  gzFile file = gzopen(path.c_str(), "wb");
  gzwrite(file, bytes.data(), static_cast<unsigned>(bytes.size()));
  gzclose(file);
}

TEST(Mnist, ReadsPlainAndGzippedFiles) {
  const TemporaryFolder folder;
  write_file(folder / "train-images-idx3-ubyte", two_images);
  write_gzipped(folder / "train-labels-idx1-ubyte.gz", two_labels);
  write_file(folder / "t10k-images.idx3-ubyte", two_images);
  EXPECT_ERROR(FileError, datasets::load_mnist(folder.path()), "t10k-labels-idx1-ubyte' is missing");
  write_file(folder / "t10k-labels-idx1-ubyte", "\0\0\x08\x01\0\0\0\x01\x07"s);
  EXPECT_ERROR(FileError, datasets::load_mnist(folder.path()), "2 images", "1 labels");
  write_file(folder / "t10k-labels-idx1-ubyte", two_labels);

  const Example example = datasets::load_mnist(folder.path()).train[1];
  EXPECT_EQ(example[0].shape(), Shape(1, 1, 2));
  EXPECT_TRUE(is_close(values(example[0]), {0.2, 0.4}));
  EXPECT_EQ(values(example[1]), Values{9});
}

TEST(Idx, ReadsBigEndianNumbers) {
  const TemporaryFolder folder;
  write_file(folder / "x", "\0\0\x0d\x01\0\0\0\x01\xc0\x20\0\0"s);
  EXPECT_EQ(values(datasets::read_idx(folder / "x")), Values{-2.5});
}

TEST(Idx, NamesAFileThatIsCutAnywhere) {
  const TemporaryFolder folder;
  write_gzipped(folder / "whole.gz", two_images);
  for (const std::string& whole : {two_images, read_file(folder / "whole.gz")}) {
    for (std::size_t size = 0; size < whole.size(); ++size) {
      write_file(folder / "cut", whole.substr(0, size));
      EXPECT_ERROR(FileError, datasets::read_idx(folder / "cut"), "/cut' is cut short")
          << size << " of " << whole.size();
    }
  }
}

TEST(Idx, RefusesOtherFiles) {
  const TemporaryFolder folder;
  const auto read = [&](const std::string& bytes) {
    write_file(folder / "x", bytes);
    datasets::read_idx(folder / "x");
  };
  EXPECT_ERROR(FileError, read("<html>Not found</html>"), "not an IDX file");
  EXPECT_ERROR(FileError, read(two_labels + "x"), "goes on");
  EXPECT_ERROR(FileError, read("\0\0\x08\x02\x7f\xff\xff\xff\0\0\x01\0"s), "cut short");
  EXPECT_ERROR(FileError, datasets::read_idx(folder / "none"), "/none'", "No such file");
  write_gzipped(folder / "x", two_labels);
  std::string wrong_checksum = read_file(folder / "x");
  wrong_checksum[wrong_checksum.size() - 6] ^= 1;
  EXPECT_ERROR(FileError, read(wrong_checksum), "damaged");
}

}  // namespace
}  // namespace catena::tests
