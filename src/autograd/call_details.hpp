#pragma once

#include <catena/autograd/function_hook.hpp>
#include <string>
#include <variant>
#include <vector>

#include "autograd/attributes.hpp"
#include "kernels/backend.hpp"

// What the library's own hooks learn about a call. The functions do not include this header, because the variant is
// slow to compile.
namespace catena::detail {

using Attributes = std::variant<std::monostate, attr::Axis, attr::Axes, attr::Split, attr::Slices, attr::Padding,
                                attr::Gather, attr::RowTransposition, attr::Strided, attr::Order, attr::MatrixProduct,
                                attr::Normalization, attr::MaskedSoftmax, Window>;

/// What an exporter needs to know about a call, beyond its arrays.
struct CallDetails {
  /// What a built-in function computes, which by default is its label. It is empty for a user's function.
  std::string kind = {};
  Attributes attributes = {};
  /// The operands of an elementwise function that are numbers and not arrays, each at its position among all operands.
  std::vector<std::optional<Scalar>> numbers = {};
  /// The formula, if the kind is "formula".
  const Tape* tape = nullptr;
};

/// Every `FunctionCall` that a hook receives has this type.
struct DetailedCall : FunctionCall {
  CallDetails details = {};
  std::vector<std::string> input_names = {};
};

}  // namespace catena::detail
