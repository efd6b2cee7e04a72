#pragma once

#include <catena/data/iterator.hpp>

namespace catena::detail {

/// All that decides one batch, so that it does not matter when and on which thread its examples are fetched.
struct BatchPlan {
  struct Item {
    std::int64_t index;
    Generator generator;
  };

  /// Gets an example, with its own generator as the thread's default one.
  Example fetch(const Dataset& dataset, std::size_t item) const;

  std::vector<Item> items;
  IteratorState after;
};

}  // namespace catena::detail
