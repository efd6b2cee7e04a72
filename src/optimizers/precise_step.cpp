#include "optimizers/precise_step.hpp"

#include <catena/core/arithmetic.hpp>

#include "autograd/graph.hpp"
#include "core/elementwise.hpp"

namespace catena::detail {
namespace {

// Where a weight is no longer its master, rounded, someone has loaded or written it, and it counts.
void reconcile(Array& master, const Array& weights) {
  if (!master.defined() || master.shape() != weights.shape()) {
    master = copy_like(weights, Dtype::float32);
    return;
  }
  master = master.to(weights.device()).astype(Dtype::float32);
  const Array is_current = map(Formula::equal, {copy_like(master, weights.dtype()), weights}, Dtype::bool_);
  map_into(Formula::select, {&master}, {is_current, master, weights});
}

}  // namespace

PreciseStep::PreciseStep(const Parameter& param, Array& master, bool makes_master) : param_(param) {
  VariableBody& body = *handle_of(param);
  const double scale = param.has_grad() ? body.loss_scale : 1;
  if (itemsize(param.dtype()) > 2) {
    body.grad /= scale;
    body.loss_scale = 1;
    return;
  }
  const bool has_master = makes_master || master.defined();
  if (!has_master && scale == 1) return;
  if (has_master) reconcile(master, param.array());
  if (param.has_grad()) grad_ = map(Formula::divide, {body.grad, scale}, Dtype::float32);
  data_ = has_master ? master : copy_like(param.array(), Dtype::float32);
  exchange_arrays();
}

PreciseStep::~PreciseStep() {
  if (data_.defined()) exchange_arrays();
}

void PreciseStep::finish() {
  if (!data_.defined()) return;
  data_.copy_from(param_.array());
  grad_ = param_.has_grad() ? copy_like(param_.grad(), data_.dtype()) : Array();
  loss_scale_ = 1;
}

void PreciseStep::exchange_arrays() noexcept {
  VariableBody& body = *handle_of(param_);
  std::swap(body.data, data_);
  std::swap(body.grad, grad_);
  std::swap(body.loss_scale, loss_scale_);
  body.grad_node = nullptr;
  existing_node(body)->dtype = body.data.dtype();
}

}  // namespace catena::detail
