#pragma once

#include <catena/data/example.hpp>
#include <functional>
#include <memory>

namespace catena {

/// A size and a way to get each example. It is a handle, and so are the classes derived from it.
class Dataset {
 public:
  Dataset(std::int64_t size, std::function<Example(std::int64_t index)> get);

  /// The number of examples.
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

/// The same with named fields.
class DictDataset : public Dataset {
 public:
  explicit DictDataset(const std::map<std::string, Array>& arrays);
  explicit DictDataset(std::initializer_list<std::pair<const std::string, Array>> arrays)
      : DictDataset(std::map<std::string, Array>(arrays)) {}
};

/// Some examples of another dataset.
class SubDataset : public Dataset {
 public:
  /// Those from `start` up to, but without, `finish`.
  SubDataset(const Dataset& dataset, std::int64_t start, std::int64_t finish);
  /// Those at the integer `indices`.
  SubDataset(const Dataset& dataset, const Array& indices);
};

/// One dataset after another.
class ConcatenatedDataset : public Dataset {
 public:
  explicit ConcatenatedDataset(const std::vector<Dataset>& datasets);
  template <std::derived_from<Dataset>... Parts>
    requires(sizeof...(Parts) > 1)
  explicit ConcatenatedDataset(const Parts&... parts) : ConcatenatedDataset(std::vector<Dataset>{parts...}) {}
};

/// Changes each example when it is fetched.
class TransformDataset : public Dataset {
 public:
  /// `transform` takes and returns an Example, or else an Array, which is the first field.
  template <class Transform>
  TransformDataset(const Dataset& dataset, Transform transform)
      : Dataset(dataset.size(), [dataset, transform = std::move(transform)](std::int64_t index) -> Example {
          Example example = dataset[index];
          if constexpr (std::is_invocable_v<const Transform&, const Example&>) {
            return transform(example);
          } else {
            example.set(0, transform(example[0]));
            return example;
          }
        }) {}
};

namespace datasets {

/// The two parts of a dataset.
struct TrainAndTest {
  /// To learn from.
  Dataset train;
  /// Held out.
  Dataset test;
};

}  // namespace datasets
}  // namespace catena
