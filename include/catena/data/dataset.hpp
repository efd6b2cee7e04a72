#pragma once

#include <catena/data/example.hpp>
#include <functional>
#include <memory>

namespace catena {

/// A dataset with random access: a number of examples, and a function that returns the example at an index. It is a
/// handle, as are its subclasses: a copy is cheap and refers to the same data.
///
///     Dataset squares(100, [](std::int64_t i) { return Example{i, i * i}; });
class Dataset {
 public:
  Dataset(std::int64_t size, std::function<Example(std::int64_t index)> get);

  /// The number of examples.
  std::int64_t size() const noexcept { return size_; }
  /// Returns an example. A negative index counts from the end, and one out of range is an IndexError.
  Example operator[](std::int64_t index) const;

 private:
  std::int64_t size_;
  std::shared_ptr<std::function<Example(std::int64_t)>> get_;
};

/// A dataset over arrays that are each (examples, ...). Example i has the field `array[i]`, a view, for each array.
/// Throws a ShapeError if their first axes differ in length.
class TupleDataset : public Dataset {
 public:
  explicit TupleDataset(const Arrays& arrays);
  template <std::convertible_to<Field>... Columns>
  explicit TupleDataset(const Columns&... columns) : TupleDataset(Arrays{Field(columns).array()...}) {}
};

/// A dataset over named arrays that are each (examples, ...). Example i has the field `array[i]` under each array's
/// name.
class DictDataset : public Dataset {
 public:
  explicit DictDataset(const std::map<std::string, Array>& arrays);
  explicit DictDataset(std::initializer_list<std::pair<const std::string, Array>> arrays);
};

/// A subset of another dataset. It copies no examples.
class SubDataset : public Dataset {
 public:
  /// Selects the examples in the half-open range [start, finish).
  SubDataset(const Dataset& dataset, std::int64_t start, std::int64_t finish);
  /// Selects the examples at `indices`, a vector of integers, in that order.
  SubDataset(const Dataset& dataset, const Array& indices);
};

/// A dataset with the examples of several datasets, one after another.
class ConcatenatedDataset : public Dataset {
 public:
  explicit ConcatenatedDataset(const std::vector<Dataset>& datasets);
  template <std::derived_from<Dataset>... Parts>
    requires(sizeof...(Parts) > 1)
  explicit ConcatenatedDataset(const Parts&... parts) : ConcatenatedDataset(std::vector<Dataset>{parts...}) {}
};

/// A dataset that applies a function to each example of another when it is fetched, as for data augmentation.
///
///     TransformDataset flipped(train, [](const Array& image) { return transforms::random_flip(image); });
class TransformDataset : public Dataset {
 public:
  /// `transform` maps an Example to an Example. It may instead map an Array to an Array, and then replaces only the
  /// first field.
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

/// A dataset that is split into a training set and a test set.
struct TrainAndTest {
  /// The training set.
  Dataset train;
  /// The test or validation set.
  Dataset test;
};

}  // namespace datasets
}  // namespace catena
