#include <catena/data/mnist.hpp>

#include "base/fail.hpp"
#include "base/path.hpp"
#include "data/byte_images.hpp"

namespace catena::datasets {
namespace {

using detail::fail;

struct IdxFile {
  std::string path;
  Array array;
};

IdxFile read_bytes(const std::string& directory, const std::string& stem, int ndim) {
  const std::string usual = fmt::format("{}-idx{}-ubyte", stem, ndim);
  // Some unpacking programs turn the second dash into a dot.
  for (const std::string& name : {usual, usual + ".gz", fmt::format("{}.idx{}-ubyte", stem, ndim)}) {
    const std::string path = detail::joined_path(directory, name);
    if (!detail::path_exists(path)) continue;
    const Array array = read_idx(path);
    if (array.ndim() != ndim || array.dtype() != Dtype::uint8) {
      fail<FileError>("'{}' holds {} of shape {}, but should hold uint8 with {} axes", path, array.dtype(),
                      array.shape(), ndim);
    }
    return {path, array};
  }
  fail<FileError>("'{}' is missing, with and without .gz", detail::joined_path(directory, usual));
}

Dataset load_part(const std::string& directory, const std::string& part) {
  const IdxFile images = read_bytes(directory, part + "-images", 3);
  const IdxFile labels = read_bytes(directory, part + "-labels", 1);
  const Shape& shape = images.array.shape();
  if (shape[0] != labels.array.size()) {
    fail<FileError>("'{}' has {} images but '{}' has {} labels", images.path, shape[0], labels.path,
                    labels.array.size());
  }
  return detail::byte_image_dataset(images.array.reshape({shape[0], 1, shape[1], shape[2]}), labels.array);
}

}  // namespace

TrainAndTest load_mnist(const std::string& directory) {
  return {load_part(directory, "train"), load_part(directory, "t10k")};
}

}  // namespace catena::datasets
