#pragma once

#include <catena/autograd/variable.hpp>
#include <optional>

namespace catena {

/// What selects along an axis of a variable, as in NumPy: a position, a Slice, NewAxis, Ellipsis, an array of
/// integers, which may count from the end, or a bool mask over one axis or several.
class Selector {
 public:
  template <std::convertible_to<Index> Basic>
  Selector(const Basic& index) : index_(index) {}
  Selector(const Array& array) : Selector(Variable(array)) {}
  Selector(const Variable& variable) : array_(variable.array()) {}

  /// Undefined unless it is an array or a mask.
  const Array& array() const noexcept { return array_; }
  /// What it is otherwise.
  const Index& index() const noexcept { return index_; }

 private:
  Index index_ = Slice{};
  Array array_;
};

}  // namespace catena

namespace catena::functions {

/// `x[selectors]`: a view, unless an array selects. A mask is read on the host, since it decides the shape.
Variable get_item(const Variable& x, const std::vector<Selector>& selectors);
/// A copy of `a` with `b` added to `a[selectors]`. An element that is selected twice gets both.
Variable scatter_add(const Variable& a, const std::vector<Selector>& selectors, const Variable& b);

/// The slices along `axis` that the indices name. They start at 0.
Variable take(const Variable& x, const Variable& indices, std::int64_t axis = 0);
/// The elements along `axis` that the indices name, which have the shape of x but for that axis, or broadcast to it.
Variable take_along_axis(const Variable& x, const Variable& indices, std::int64_t axis);

/// For `permutate`.
struct PermutateOptions {
  /// The axis that it works along.
  std::int64_t axis = 0;
  /// Whether slice i goes to `indices[i]`, instead of coming from there.
  bool inv = false;
};
/// Reorders the slices along an axis.
Variable permutate(const Variable& x, const Variable& indices, const PermutateOptions& options = {});

/// For `diagonal`.
struct DiagonalOptions {
  /// Above the main diagonal if positive.
  std::int64_t offset = 0;
  /// The axis of the rows.
  std::int64_t axis1 = 0;
  /// The axis of the columns.
  std::int64_t axis2 = 1;
};
/// The two axes go, and the diagonal becomes the last.
Variable diagonal(const Variable& x, const DiagonalOptions& options = {});
///@{
/// Zeroes what is above, or below, diagonal `k` of the last two axes.
Variable tril(const Variable& x, std::int64_t k = 0);
Variable triu(const Variable& x, std::int64_t k = 0);
///@}

/// `x[i][t[i]]` for each row of a matrix.
Variable select_item(const Variable& x, const Variable& t);

/// The rows of W that the integers in x name. An id equal to `ignore_label` gives zeros.
Variable embed_id(const Variable& x, const Variable& W, std::optional<std::int64_t> ignore_label = {});

}  // namespace catena::functions
