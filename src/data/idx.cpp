// An IDX file is two zero bytes, a type code, the number of axes, a big-endian 32-bit size for each, and big-endian
// data.
#include <zlib.h>

#include <algorithm>
#include <array>
#include <bit>
#include <catena/data/mnist.hpp>
#include <cerrno>
#include <system_error>

#include "array/layout.hpp"
#include "base/byte_order.hpp"
#include "base/fail.hpp"
#include "base/path.hpp"

namespace catena::datasets {
namespace {

using namespace detail;

gzFile open_gzip(const std::string& path) {
#ifdef _WIN32
  return gzopen_w(native_path(path).c_str(), "rb");
#else
  return gzopen(path.c_str(), "rb");
#endif
}

class IdxReader {
 public:
  explicit IdxReader(const std::string& path) : path_(path), file_(open_gzip(path), gzclose) {
    if (!file_) fail<FileError>("cannot open '{}': {}", path, std::generic_category().message(errno));
  }

  Array read() {
    const std::vector<std::byte> magic = take(4, "its header");
    if (magic[0] != std::byte{0} || magic[1] != std::byte{0} || std::to_integer<int>(magic[3]) > max_ndim) refuse();
    const Dtype dtype = dtype_for(std::to_integer<int>(magic[2]));
    Shape shape;
    auto bytes = static_cast<double>(itemsize(dtype));
    for (int axis = 0; axis < std::to_integer<int>(magic[3]); ++axis) {
      std::int64_t size = 0;
      for (const std::byte digit : take(4, "its header")) size = size * 256 + std::to_integer<int>(digit);
      shape.push_back(size);
      bytes *= static_cast<double>(std::max<std::int64_t>(size, 1));
    }
    if (bytes > 0x1p50) refuse();

    std::vector<std::byte> data = take(shape.total_size() * itemsize(dtype), format("data of shape {}", shape));
    if (std::byte more{}; read_some(&more, 1) > 0)
      fail<FileError>("'{}' goes on after its data of shape {}", path_, shape);
    // Reading to the end is what checks a gzip file's checksum.
    if (status() == Z_BUF_ERROR) fail<FileError>("'{}' is cut short: it ends before its checksum", path_);
    to_native_order(data, itemsize(dtype), std::endian::big);
    return copy_values(data.data(), static_cast<std::size_t>(shape.total_size()), dtype, shape, Device());
  }

 private:
  [[noreturn]] void refuse() const { fail<FileError>("'{}' is not an IDX file", path_); }

  Dtype dtype_for(int code) const {
    constexpr std::array<std::pair<int, Dtype>, 6> codes{{{0x08, Dtype::uint8},
                                                          {0x09, Dtype::int8},
                                                          {0x0B, Dtype::int16},
                                                          {0x0C, Dtype::int32},
                                                          {0x0D, Dtype::float32},
                                                          {0x0E, Dtype::float64}}};
    const auto* found = std::ranges::find(codes, code, &std::pair<int, Dtype>::first);
    if (found == codes.end()) refuse();
    return found->second;
  }

  int status() const {
    int code = Z_OK;
    gzerror(file_.get(), &code);
    return code;
  }

  std::int64_t read_some(std::byte* target, std::int64_t count) {
    const int got = gzread(file_.get(), target, static_cast<unsigned>(count));
    if (got >= 0) return got;
    if (status() == Z_ERRNO) fail<FileError>("cannot read '{}': {}", path_, std::generic_category().message(errno));
    fail<FileError>("'{}' is damaged: its compressed data are not valid", path_);
  }

  // Reads `count` bytes. The buffer grows only as data arrive, so a false header cannot cause a huge allocation.
  std::vector<std::byte> take(std::int64_t count, std::string_view what) {
    constexpr std::int64_t chunk = std::int64_t{1} << 22;
    std::vector<std::byte> bytes;
    while (std::ssize(bytes) < count) {
      const std::int64_t have = std::ssize(bytes);
      const std::int64_t wanted = std::min(chunk, count - have);
      bytes.resize(static_cast<std::size_t>(have + wanted));
      if (const std::int64_t got = read_some(bytes.data() + have, wanted); got < wanted) {
        fail<FileError>("'{}' is cut short: it has {} of the {} bytes of {}", path_, have + got, count, what);
      }
    }
    return bytes;
  }

  const std::string& path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_;
};

}  // namespace

Array read_idx(const std::string& path) { return IdxReader(path).read(); }

}  // namespace catena::datasets
