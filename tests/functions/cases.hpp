#pragma once

#include <catena/catena.hpp>
#include <functional>
#include <string>
#include <vector>

#include "support/reference.hpp"

namespace catena::tests {

/// A size that the tests set, to 3 and to 0.
inline constexpr std::int64_t n = -1;

struct Input {
  reference::Position shape = {};
  double low = -2;
  double high = 2;
  /// Integers in [low, high), in the place of floats.
  bool is_index = false;
};

/// One use of a function. cases_test.cpp says what is checked of each.
struct Case {
  /// The same inputs on every call, with `size` for n.
  Arrays sample(Dtype dtype, const Device& device, std::int64_t size = 3) const;

  std::string name;
  std::vector<Input> inputs;
  std::function<Variable(const Variables&)> function;
  std::function<reference::Dense(const std::vector<reference::Dense>&)> expected;
  /// Whether each result depends on one element of each input alone.
  bool is_elementwise = false;
};

const std::vector<Case>& all_cases();

}  // namespace catena::tests
