// A CIFAR file is a sequence of records: one or two label bytes, then the red, green and blue planes.
#include <catena/data/cifar.hpp>

#include "base/fail.hpp"
#include "base/path.hpp"
#include "data/byte_images.hpp"
#include "platform/whole_file.hpp"

namespace catena::datasets {
namespace {

struct CifarLayout {
  const char* subfolder;
  std::int64_t label_bytes;
  std::int64_t label_position;
  int class_count;
};

Dataset read_cifar_file(const std::string& folder, const std::string& name, const CifarLayout& layout) {
  const std::string subfolder = detail::joined_path(folder, layout.subfolder);
  const std::string path = detail::joined_path(detail::path_exists(subfolder) ? subfolder : folder, name);
  if (!detail::path_exists(path))
    detail::fail<FileError>("'{}' is missing; unpack CIFAR's binary version, not that for Python or Matlab", path);
  std::string bytes = detail::read_whole_file(path);
  const std::int64_t record_bytes = layout.label_bytes + 3072;
  const std::int64_t count = std::ssize(bytes) / record_bytes;
  if (count == 0 || count * record_bytes != std::ssize(bytes))
    detail::fail<FileError>("'{}' has {} bytes, which are not whole records of {}", path, bytes.size(), record_bytes);

  const Array records = borrow(bytes.data(), {count, record_bytes}, Dtype::uint8);
  const Array labels = records[{Slice{}, layout.label_position}].copy();
  for (std::size_t i = 0; const int label : labels.span<std::uint8_t>()) {
    ++i;
    if (label >= layout.class_count)
      detail::fail<FileError>("'{}': record {} has the label {}, of {} classes", path, i, label, layout.class_count);
  }
  return detail::byte_image_dataset(records[{Slice{}, Slice{layout.label_bytes}}].copy().reshape({count, 3, 32, 32}),
                                    labels);
}

}  // namespace

TrainAndTest load_cifar10(const std::string& directory) {
  const CifarLayout layout{"cifar-10-batches-bin", 1, 0, 10};
  std::vector<Dataset> parts;
  for (int part = 1; part <= 5; ++part)
    parts.push_back(read_cifar_file(directory, detail::format("data_batch_{}.bin", part), layout));
  return {ConcatenatedDataset(parts), read_cifar_file(directory, "test_batch.bin", layout)};
}

TrainAndTest load_cifar100(const std::string& directory, const Cifar100Options& options) {
  const CifarLayout layout{"cifar-100-binary", 2, options.coarse_labels ? 0 : 1, options.coarse_labels ? 20 : 100};
  return {read_cifar_file(directory, "train.bin", layout), read_cifar_file(directory, "test.bin", layout)};
}

}  // namespace catena::datasets
