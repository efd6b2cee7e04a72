#pragma once

#include <catena/autograd/variable.hpp>
#include <optional>

namespace catena {

/// One index of a variable, as in NumPy: an integer, a Slice, NewAxis, Ellipsis, an array of integers, or a bool mask
/// over one or more axes. Negative integers count from the end.
class Selector {
 public:
  template <std::convertible_to<Index> Basic>
  Selector(const Basic& index) : index_(index) {}
  Selector(const Array& array) : Selector(Variable(array)) {}
  Selector(const Variable& variable) : array_(variable.array()) {}

  /// The integer array or mask, or an undefined array if the selector is neither.
  const Array& array() const noexcept { return array_; }
  /// The integer, Slice, NewAxis or Ellipsis. It applies only if `array()` is undefined.
  const Index& index() const noexcept { return index_; }

 private:
  Index index_ = Slice{};
  Array array_;
};

}  // namespace catena

namespace catena::functions {

/// `x[selectors]`, with NumPy's rules for basic and advanced indexing. The result is a view, or a copy if any selector
/// is an array. A mask is read on the host, since it decides the shape of the result.
///
///     Variable y = F::get_item(x, {Slice{}, 0});  // column 0 of a matrix
Variable get_item(const Variable& x, const std::vector<Selector>& selectors);
/// A copy of a in which b is added to `a[selectors]`. b must broadcast to the shape of that selection. An element that
/// is selected several times receives every addition.
Variable scatter_add(const Variable& a, const std::vector<Selector>& selectors, const Variable& b);

/// Gathers the slices of x at the integer `indices` along `axis`. The result has the shape of x with that axis replaced
/// by the shape of `indices`. An index that is negative or too large is an IndexError.
Variable take(const Variable& x, const Variable& indices, std::int64_t axis = 0);
/// Gathers elements along `axis`: for a matrix and axis 1, `y[i][j] = x[i][indices[i][j]]`. `indices` holds
/// non-negative integers and has as many axes as x. Along `axis` it has any size, which the result takes; along the
/// others it has the size of x, or 1.
Variable take_along_axis(const Variable& x, const Variable& indices, std::int64_t axis);

/// How `put_along_axis` combines a value with the element that it lands on.
enum class Combine : std::uint8_t { replace, add, multiply, maximum, minimum };

/// The inverse of `take_along_axis`: a copy of x in which, for a matrix and axis 1, `values[i][j]` is combined into
/// `y[i][indices[i][j]]`. `indices` holds non-negative integers, has as many axes as x, and is no longer than x along
/// the others. `values` broadcasts to its shape. Where an index repeats, `replace` keeps the last value.
Variable put_along_axis(const Variable& x, const Variable& indices, const Variable& values, std::int64_t axis,
                        Combine combine = Combine::replace);

/// Options for `permutate`.
struct PermutateOptions {
  /// The axis whose slices are reordered.
  std::int64_t axis = 0;
  /// Whether to apply the inverse permutation, so that `y[indices[i]] = x[i]`.
  bool inv = false;
};
/// Reorders the slices of x along an axis: `y[i] = x[indices[i]]`. `indices` is an integer vector that holds each
/// position of the axis exactly once; otherwise it is an IndexError. The result has the shape of x.
Variable permutate(const Variable& x, const Variable& indices, const PermutateOptions& options = {});

/// Options for `diagonal`.
struct DiagonalOptions {
  /// Which diagonal to take: 0 is the main one, positive ones lie above it and negative ones below.
  std::int64_t offset = 0;
  /// The axis of the rows.
  std::int64_t axis1 = 0;
  /// The axis of the columns.
  std::int64_t axis2 = 1;
};
/// A view of a diagonal of the matrices in `axis1` and `axis2`. The result has the other axes of x, followed by an axis
/// for the diagonal.
Variable diagonal(const Variable& x, const DiagonalOptions& options = {});
///@{
/// The lower (`tril`) or upper (`triu`) triangle of each matrix in x (..., rows, columns), with zeros elsewhere. Both
/// keep diagonal k, where 0 is the main diagonal and positive ones lie above it.
Variable tril(const Variable& x, std::int64_t k = 0);
Variable triu(const Variable& x, std::int64_t k = 0);
///@}

/// Picks one element from each row: `y[i] = x[i][t[i]]`. x is (batch, classes), the integers t are (batch), and the
/// result is (batch).
Variable select_item(const Variable& x, const Variable& t);

/// An embedding lookup: the rows of W (vocabulary, size) at the integer ids x, of any shape (...). The result is
/// (..., size). An id equal to `ignore_label` gives zeros, and any other id outside [0, vocabulary) is an IndexError.
Variable embed_id(const Variable& x, const Variable& W, std::optional<std::int64_t> ignore_label = {});

/// `embed_id` for a large float32 or float64 parameter W. Backward, `cleargrads` and the optimizer's step then touch
/// only the rows that were looked up, so their time does not grow with the table. The other rows keep their values and
/// their optimizer state, without momentum or weight decay. `W.grad()` is an ordinary array. A step in which any other
/// function adds to it, or which is distributed, is an ordinary one.
Variable sparse_embed_id(const Variable& x, const Variable& W, std::optional<std::int64_t> ignore_label = {});

}  // namespace catena::functions
