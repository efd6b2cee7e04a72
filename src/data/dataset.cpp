#include <catena/data/dataset.hpp>

#include "core/checks.hpp"

namespace catena {

using namespace detail;

namespace {

std::int64_t common_length(const Arrays& arrays) {
  if (arrays.empty()) fail<ValueError>("TupleDataset: it needs at least one array");
  for (const Array& array : arrays) {
    check_min_ndim("TupleDataset", "an array", array, 1);
    if (array.shape()[0] != arrays[0].shape()[0]) {
      fail<ShapeError>("TupleDataset: arrays of shapes {} and {} are not equally long", arrays[0].shape(),
                       array.shape());
    }
  }
  return arrays[0].shape()[0];
}

}  // namespace

Dataset::Dataset(std::int64_t size, std::function<Example(std::int64_t)> get)
    : size_(size), get_(std::make_shared<std::function<Example(std::int64_t)>>(std::move(get))) {
  if (size < 0 || !*get_) fail<ValueError>("Dataset: it needs a size that is not negative, and a function");
}

Example Dataset::operator[](std::int64_t index) const {
  if (index < -size_ || index >= size_) fail<IndexError>("Dataset: there is no example {} among {}", index, size_);
  if (!get_) fail<ValueError>("Dataset: it was moved from");
  return (*get_)(index < 0 ? index + size_ : index);
}

TupleDataset::TupleDataset(const Arrays& arrays)
    : Dataset(common_length(arrays), [arrays](std::int64_t index) {
        Example example;
        for (const Array& array : arrays) example.add(array[index]);
        return example;
      }) {}

}  // namespace catena
