#include "optimizers/row_step.hpp"

#include <catena/core/creation.hpp>

#include "autograd/graph.hpp"
#include "optimizers/rule_state.hpp"

namespace catena::detail {

bool RowStep::suits(const Parameter& param) {
  const NodeBody* const node = existing_node(*handle_of(param));
  return node != nullptr && node->rows && node->rows->describes(*handle_of(param)) && !is_narrow_float(param.dtype());
}

RowStep::RowStep(const Parameter& param, UpdateRule& rule)
    : param_(param), rule_(rule), loss_scale_(handle_of(param)->loss_scale) {
  VariableBody& body = *handle_of(param);
  rule.make_ready();
  rows_ = existing_node(body)->rows->rows(body);
  arrays_.emplace_back(&body.data, body.data.take(rows_));
  for (auto& [name, array] : rule.state_->arrays) arrays_.emplace_back(&array, array.take(rows_));
  if (param.has_grad()) grad_ = body.grad.take(rows_);
  exchange_arrays();
}

RowStep::~RowStep() { exchange_arrays(); }

void RowStep::finish() {
  VariableBody& body = *handle_of(param_);
  for (const auto& [rows, whole] : arrays_) whole.put(rows_, *rows);
  if (!grad_.defined() || !body.grad.defined()) return;
  grad_.put(rows_, body.grad);
  loss_scale_ = body.loss_scale;
  existing_node(body)->rows->confirm(grad_);
}

void RowStep::exchange_arrays() noexcept {
  VariableBody& body = *handle_of(param_);
  for (auto& [place, other] : arrays_) std::swap(*place, other);
  std::swap(body.grad, grad_);
  std::swap(body.loss_scale, loss_scale_);
  existing_node(body)->shape[0] = body.data.shape()[0];
  rule_.prepared_for_ = body.data.shape();
}

}  // namespace catena::detail
