#pragma once

#include <catena/core/array.hpp>

namespace catena::random {

/// Draws integers with fixed probabilities, each in constant time, by Walker's alias method. `categorical` suits
/// weights that change; this suits a large vocabulary.
class WalkerAlias {
 public:
  /// The probabilities are in proportion to `weights`, which must be finite, not negative, and not all zero.
  explicit WalkerAlias(const std::vector<double>& weights);

  /// Returns int64 draws on the CPU, from the calling thread's default generator.
  Array operator()(const Shape& shape) const;

 private:
  Array chances_;  // of keeping a uniformly drawn slot
  Array aliases_;  // what a slot gives otherwise
};

}  // namespace catena::random
