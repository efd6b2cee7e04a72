#pragma once

#include <catena/optimizers/update_rule.hpp>

#include "base/immovable.hpp"

namespace catena::detail {

/// For the length of one step, replaces a table, its gradient and its rule's state by just the rows that were looked
/// up. Hooks and rules therefore need to know nothing of rows. `finish` writes the rows back; without it they are
/// discarded.
class RowStep : Immovable {
 public:
  /// Whether `sparse_embed_id` alone has made the parameter's gradient, so that its rows are known.
  static bool suits(const Parameter& param);

  RowStep(const Parameter& param, UpdateRule& rule);
  ~RowStep();
  void finish();

 private:
  void exchange_arrays() noexcept;

  Parameter param_;
  UpdateRule& rule_;
  Array rows_;
  // Each array in its usual place, with the other form of it: the whole during the step, and else the rows.
  std::vector<std::pair<Array*, Array>> arrays_;
  Array grad_;
  double loss_scale_;
};

}  // namespace catena::detail
