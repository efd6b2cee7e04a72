#pragma once

#include <catena/autograd/variable.hpp>
#include <vector>

namespace catena::detail {

struct Lookup;

/// Remembers which rows of a large table's gradient may differ from zero. The gradient itself stays an ordinary array,
/// so code that knows nothing of rows is still right. Any write by such code changes the array's version, and the rows
/// then count as unknown.
class RowGradient {
 public:
  /// Adds `entries` to the rows `ids` of the leaf's gradient. Returns false if that cannot be written in place.
  bool add(VariableBody& leaf, double loss_scale, const Lookup& lookup, const Array& ids, const Array& entries);

  /// Whether the leaf has no gradient, or one that is zero outside `rows()`.
  bool describes(const VariableBody& leaf) const;
  /// The rows of such a gradient, distinct and ascending, as int64 on the device of the leaf.
  Array rows(const VariableBody& leaf);
  /// Accepts the gradient as it is now, after a write that changed only those rows.
  void confirm(const Array& gradient);

  /// Takes the leaf's gradient, if it can be cleared by rows, to serve as the next one.
  void recycle(VariableBody& leaf);

 private:
  std::vector<std::int64_t> rows_;
  Ref<Storage> storage_;  // of the gradient that the rows belong to
  std::uint64_t version_ = 0;
  Array zeros_;
};

}  // namespace catena::detail
