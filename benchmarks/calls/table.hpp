// The table of timed calls. A row gives a call in Catena and its twin in libtorch side by side:
//
//     add("relu", one_matrix, {CATENA(F::relu(a)) TORCH(at::relu(a))});
//
// The table is compiled twice. The including file defines `calls::Tensor`, and makes one of the two macros CALL and the
// other one empty. In a call, `a` to `e` are the first inputs, `xs` is the list of all, and `s` has the sizes.
#pragma once

#include <functional>
#include <string>

#include "inputs.hpp"

namespace calls {

using Tensors = std::vector<Tensor>;

#define CALL(...)                                                                                             \
  []([[maybe_unused]] const Tensors& xs, [[maybe_unused]] const Sizes& s) -> Tensor {                         \
    const auto input = [&](std::size_t i) -> const Tensor& { return xs[std::min(i, xs.size() - 1)]; };        \
    [[maybe_unused]] const auto [a, b, c, d, e] = std::tie(input(0), input(1), input(2), input(3), input(4)); \
    return __VA_ARGS__;                                                                                       \
  }
#define INPUTS(...) [](const Sizes& s) -> Inputs { return {__VA_ARGS__}; }

struct Call {
  /// Null if PyTorch has no twin.
  Tensor (*function)(const Tensors& xs, const Sizes& s) = nullptr;
};

enum Traits : std::uint8_t {
  plain = 0,
  each_axis = 1,   // the row runs with `s.axis` as 0 and as 1
  unchecked = 2,   // the twins' results differ, as random numbers do
  one_layout = 4,  // the layout of the inputs does not apply
};

struct Row {
  /// The name of a public function, and after a space whatever tells its rows apart.
  std::string name;
  std::function<Inputs(const Sizes& s)> inputs;
  Call call;
  int traits;
};

class Table {
 public:
  Table() {
    add_elementwise();
    add_axes();
    add_layers();
    add_losses();
    add_numeric();
    add_variants();
  }

  std::vector<Row> rows;

 private:
  void add(const char* name, const std::function<Inputs(const Sizes& s)>& inputs, Call call, int traits = plain) {
    rows.push_back({name, inputs, call, traits});
  }

  void add_elementwise();
  void add_axes();
  void add_layers();
  void add_losses();
  void add_numeric();
  void add_variants();
};

inline constexpr auto one_matrix = INPUTS(matrix(s));
inline constexpr auto two_matrices = INPUTS(matrix(s), matrix(s));
inline constexpr auto three_matrices = INPUTS(matrix(s), matrix(s), matrix(s));

#include "rows/axes.inc"
#include "rows/elementwise.inc"
#include "rows/layers.inc"
#include "rows/losses.inc"
#include "rows/numeric.inc"
#include "rows/variants.inc"

}  // namespace calls
