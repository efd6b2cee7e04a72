#pragma once

#include <catena/data/example.hpp>
#include <functional>
#include <memory>

namespace catena {

/// A size and a way to get each example. It is a handle.
class Dataset {
 public:
  Dataset(std::int64_t size, std::function<Example(std::int64_t index)> get);

  std::int64_t size() const noexcept { return size_; }
  /// A negative index counts from the end.
  Example operator[](std::int64_t index) const;

 private:
  std::int64_t size_;
  std::shared_ptr<std::function<Example(std::int64_t)>> get_;
};

/// Example i is entry i of each array, as a view. The arrays must be equally long.
class TupleDataset : public Dataset {
 public:
  explicit TupleDataset(const Arrays& arrays);
  template <std::convertible_to<Field>... Columns>
  explicit TupleDataset(const Columns&... columns) : TupleDataset(Arrays{Field(columns).array()...}) {}
};

}  // namespace catena
