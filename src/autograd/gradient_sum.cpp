#include "autograd/gradient_sum.hpp"

#include <catena/core/arithmetic.hpp>

#include "array/storage.hpp"
#include "autograd/record.hpp"
#include "kernels/elementwise.hpp"

namespace catena::detail {
namespace {

// No one else can reach `sum`, and `term` was checked against the same node, so the usual checks can be left out.
void add_in_place(const Array& sum, const Array& term) { map_unchecked(Formula::add, {&sum}, {sum, term}); }

// The backward rule of a copy or a sum, for that input.
template <int Input>
constexpr auto passed_back =
    [](BackwardContext& c) { return converted_gradient(c.grad_output(), c.input_dtype(Input)); };

Variable recorded_sum(const Variable& a, const Variable& b, Array value) {
  return Operation("add", {&a, &b}).record(std::move(value), retain_nothing, passed_back<0>, passed_back<1>);
}

// Whether the leaf's float32 sum is still valid. It is not once something else may have written to the 16-bit gradient.
bool has_wide_gradient(const VariableBody& leaf) {
  return leaf.wide_grad.defined() && storage_of(leaf.grad).version() == leaf.wide_grad_version &&
         !storage_of(leaf.grad).is_exposed();
}

void keep_wide_gradient(VariableBody& leaf, Array sum) {
  leaf.wide_grad = std::move(sum);
  leaf.wide_grad_version = storage_of(leaf.grad).version();
}

}  // namespace

bool is_writable(const Variable& gradient) {
  return !records_graph() && handle_of(gradient).unique() && !requires_grad(gradient) && is_exclusive(gradient.array());
}

Variable recorded_copy(const char* label, const Variable& gradient, Dtype dtype) {
  return Operation(label, {&gradient}).record(copy_like(gradient.array(), dtype), retain_nothing, passed_back<0>);
}

Variable converted_gradient(Variable gradient, Dtype dtype) {
  return !gradient.defined() || gradient.dtype() == dtype ? std::move(gradient)
                                                          : recorded_copy("cast", gradient, dtype);
}

void add_gradient(Variable& sum, Variable term, bool widens) {
  if (!sum.defined()) {
    sum = std::move(term);
    return;
  }
  const Dtype dtype = widens ? accumulator_dtype(sum.dtype()) : sum.dtype();
  const auto can_hold_sum = [&](const Variable& x) { return x.dtype() == dtype && is_writable(x); };
  if (can_hold_sum(sum)) {
    add_in_place(sum.array(), term.array());
  } else if (can_hold_sum(term)) {
    add_in_place(term.array(), sum.array());
    sum = std::move(term);
  } else {
    sum = recorded_sum(term, sum, map(Formula::add, {term.array(), sum.array()}, dtype));
  }
}

Array leaf_accumulator(VariableBody& leaf, double loss_scale) {
  note_gradient(leaf, GradientUse::accumulate);
  if (records_graph() || !leaf.grad.defined() || leaf.grad_node || leaf.loss_scale != loss_scale ||
      !is_exclusive(leaf.grad)) {
    return {};
  }
  if (!is_narrow_float(leaf.grad.dtype()) || storage_of(leaf.grad).is_exposed()) return leaf.grad;
  if (!has_wide_gradient(leaf)) keep_wide_gradient(leaf, copy_like(leaf.grad, Dtype::float32));
  return leaf.wide_grad;
}

bool add_to_leaf(VariableBody& leaf, Variable term, double loss_scale) {
  note_gradient(leaf, GradientUse::accumulate);
  if (!leaf.grad.defined()) {
    store_gradient(leaf, std::move(term), loss_scale);
    return false;
  }
  if (const Array sum = leaf_accumulator(leaf, loss_scale); sum.defined()) {
    add_in_place(sum, term.array());
    return sum.dtype() != leaf.grad.dtype();
  }
  const Dtype dtype = leaf.grad.dtype();
  Array sum = map(Formula::blend, {precise_gradient(leaf), loss_scale / leaf.loss_scale, term.array(), 1.0},
                  accumulator_dtype(dtype));
  const Variable earlier = leaf.loss_scale == loss_scale ? stand_in(leaf.grad_node, leaf.grad) : Variable(leaf.grad);
  const bool is_wide = sum.dtype() != dtype;
  store_gradient(leaf, recorded_sum(term, earlier, is_wide ? copy_like(sum, dtype) : std::exchange(sum, {})),
                 loss_scale);
  if (is_wide) keep_wide_gradient(leaf, std::move(sum));
  return false;
}

void round_gradient(VariableBody& leaf) {
  if (!has_wide_gradient(leaf)) return;
  leaf.grad.copy_from(leaf.wide_grad);
  leaf.wide_grad_version = storage_of(leaf.grad).version();
}

const Array& precise_gradient(const VariableBody& leaf) { return has_wide_gradient(leaf) ? leaf.wide_grad : leaf.grad; }

}  // namespace catena::detail
