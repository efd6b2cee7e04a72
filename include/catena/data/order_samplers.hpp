#pragma once

#include <catena/core/random.hpp>
#include <functional>
#include <optional>

namespace catena {

/// Returns the indices of one pass over `size` examples. Their number is the length of that epoch. It may be asked
/// ahead of time and more than once, so it must depend on its arguments alone.
using OrderSampler = std::function<Array(std::int64_t size, std::int64_t epoch, Generator& generator)>;

/// Each example once, which is what `shuffle` does.
struct ShuffleOrderSampler {
  Array operator()(std::int64_t size, std::int64_t epoch, Generator& generator) const;
};

/// Draws with replacement, in proportion to a weight for each example.
class WeightedOrderSampler {
 public:
  /// An epoch has `count` examples, by default as many as the dataset.
  explicit WeightedOrderSampler(const Array& weights, std::optional<std::int64_t> count = {});
  /// Draws each class equally often.
  static WeightedOrderSampler balanced(const Array& labels, std::optional<std::int64_t> count = {});

  Array operator()(std::int64_t size, std::int64_t epoch, Generator& generator) const;

 private:
  std::vector<double> running_sums_;
  std::int64_t count_;
};

}  // namespace catena
