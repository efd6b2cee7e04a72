#include <algorithm>
#include <catena/data/dataset.hpp>

#include "array/checks.hpp"
#include "data/indices.hpp"

namespace catena {

using namespace detail;

namespace {

std::int64_t common_length(std::string_view owner, const Arrays& arrays) {
  if (arrays.empty()) fail<ValueError>("{}: it needs at least one array", owner);
  for (const Array& array : arrays) {
    check_min_ndim(owner, "an array", array, 1);
    if (array.shape()[0] != arrays[0].shape()[0])
      fail<ShapeError>("{}: arrays of shapes {} and {} are not equally long", owner, arrays[0].shape(), array.shape());
  }
  return arrays[0].shape()[0];
}

std::int64_t range_length(const Dataset& dataset, std::int64_t start, std::int64_t finish) {
  if (start < 0 || finish < start || finish > dataset.size())
    fail<IndexError>("SubDataset: {} to {} is no range among {} examples", start, finish, dataset.size());
  return finish - start;
}

Dataset concatenated(const std::vector<Dataset>& parts) {
  std::vector<std::int64_t> starts{0};
  for (const Dataset& part : parts) starts.push_back(starts.back() + part.size());
  return {starts.back(), [parts, starts](std::int64_t index) {
            const auto part = static_cast<std::size_t>(std::ranges::upper_bound(starts, index) - starts.begin() - 1);
            return parts[part][index - starts[part]];
          }};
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
    : Dataset(common_length("TupleDataset", arrays), [arrays](std::int64_t index) {
        Example example;
        for (const Array& array : arrays) example.add(array[index]);
        return example;
      }) {}

DictDataset::DictDataset(std::initializer_list<std::pair<const std::string, Array>> arrays)
    : DictDataset(std::map<std::string, Array>(arrays)) {}

DictDataset::DictDataset(const std::map<std::string, Array>& arrays)
    : Dataset(common_length("DictDataset", Example(arrays).arrays()), [arrays](std::int64_t index) {
        Example example;
        for (const auto& [name, array] : arrays) example.add(name, array[index]);
        return example;
      }) {}

SubDataset::SubDataset(const Dataset& dataset, std::int64_t start, std::int64_t finish)
    : Dataset(range_length(dataset, start, finish),
              [dataset, start](std::int64_t index) { return dataset[start + index]; }) {}

SubDataset::SubDataset(const Dataset& dataset, const Array& indices)
    : Dataset(indices.size(),
              [dataset, chosen = example_indices("SubDataset", indices, dataset.size())](std::int64_t index) {
                return dataset[chosen.span<std::int64_t>()[static_cast<std::size_t>(index)]];
              }) {}

ConcatenatedDataset::ConcatenatedDataset(const std::vector<Dataset>& datasets) : Dataset(concatenated(datasets)) {}

}  // namespace catena
