#include "autograd/sparse/row_gradient.hpp"

#include <algorithm>
#include <catena/core/creation.hpp>

#include "array/storage.hpp"
#include "autograd/gradient_sum.hpp"
#include "kernels/indexing.hpp"

namespace catena::detail {

bool RowGradient::add(VariableBody& leaf, double loss_scale, const Lookup& lookup, const Array& ids,
                      const Array& entries) {
  refuse_recording("a sparse lookup lists its rows on the host");
  const bool knows_rows = describes(leaf);
  storage_ = nullptr;  // it would count as a second owner of the gradient
  if (!leaf.grad.defined()) {
    const Array& table = leaf.data;
    const bool fits = zeros_.defined() && zeros_.shape() == table.shape() && zeros_.dtype() == table.dtype() &&
                      zeros_.device() == table.device();
    leaf.grad = fits ? std::move(zeros_) : zeros_like(table);
    leaf.loss_scale = loss_scale;
    zeros_ = Array();
    rows_.clear();
  }
  if (!leaf_accumulator(leaf, loss_scale).defined()) return false;
  scatter(lookup, leaf.grad, ids, entries, true);
  if (!knows_rows) return true;
  for (const std::int64_t id : ids.to_vector<std::int64_t>()) {
    if (id != lookup.ignored) rows_.push_back(id);
  }
  confirm(leaf.grad);
  return true;
}

bool RowGradient::describes(const VariableBody& leaf) const {
  if (!leaf.grad.defined()) return true;
  return body_of(leaf.grad).storage == storage_ && storage_->version() == version_ && !storage_->is_exposed();
}

Array RowGradient::rows(const VariableBody& leaf) {
  if (!leaf.grad.defined()) rows_.clear();
  std::ranges::sort(rows_);
  rows_.erase(std::ranges::unique(rows_).begin(), rows_.end());
  return make_array(rows_, {rows_.size()}, leaf.data.device());
}

void RowGradient::confirm(const Array& gradient) {
  storage_ = body_of(gradient).storage;
  version_ = storage_->version();
}

void RowGradient::recycle(VariableBody& leaf) {
  const bool knows_rows = leaf.grad.defined() && describes(leaf);
  storage_ = nullptr;
  if (!knows_rows || !is_exclusive(leaf.grad)) return;
  leaf.grad.put(rows(leaf), zeros({}, leaf.grad.dtype(), leaf.grad.device()));
  zeros_ = std::move(leaf.grad);
}

}  // namespace catena::detail
