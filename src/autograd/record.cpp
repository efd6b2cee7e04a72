#include "autograd/record.hpp"

#include "autograd/backward_pass.hpp"
#include "autograd/call_details.hpp"
#include "base/fail.hpp"

namespace catena::detail {

Arrays RecordedFunction::forward(const Arrays& /*inputs*/) {
  fail<ValueError>("{}: a built-in function cannot be run again through its node", label_);
}

void Operation::observe() {
  observed_ = ObservedCall::start_forward(label_, inputs_);
  as(label_);
}

void Operation::describe_kind(const char* kind, const Tape* formula) {
  observed_->call().details.kind = kind;
  observed_->call().details.tape = formula;
}

template <class Struct>
void Operation::describe(const Struct& attributes) {
  observed_->call().details.attributes.emplace<Struct>(attributes);
}

template void Operation::describe(const attr::Axis&);
template void Operation::describe(const attr::Axes&);
template void Operation::describe(const attr::Split&);
template void Operation::describe(const attr::Slices&);
template void Operation::describe(const attr::Padding&);
template void Operation::describe(const attr::Gather&);
template void Operation::describe(const attr::Strided&);
template void Operation::describe(const attr::Order&);
template void Operation::describe(const attr::MatrixProduct&);
template void Operation::describe(const attr::Normalization&);
template void Operation::describe(const attr::MaskedSoftmax&);
template void Operation::describe(const Window&);

void Operation::describe_number(std::size_t place, Scalar number) {
  auto& numbers = observed_->call().details.numbers;
  numbers.resize(std::max(numbers.size(), place + 1));
  numbers[place] = number;
}

Variable Operation::connect(FunctionNode* fresh, Array y, Retain retain) {
  auto function = Ref<FunctionNode>::adopt(fresh);
  if (observed_) observed_->finish_forward({y}, fresh);
  Graph::connect_inputs(*function, inputs_, retain.inputs);
  return Graph::connect_output(std::move(function), std::move(y), retain.outputs);
}

Variables Operation::connect_all(FunctionNode* fresh, const Arrays& ys, Retain retain) {
  const auto function = Ref<FunctionNode>::adopt(fresh);
  if (observed_) observed_->finish_forward(ys, fresh);
  return Graph::connect(function, inputs_, ys, retain);
}

void differentiate_again(BackwardContext& context, VariableSpan inputs, VariableSpan outputs) {
  Variables reached;
  GradOptions options{.enable_double_backprop = is_backprop_enabled()};
  for (int i = 0; const Variable& y : outputs) {
    const Variable& gy = context.grad_output(i++);
    if (!gy.defined() || !requires_grad(y)) continue;
    reached.push_back(y);
    options.grad_outputs.push_back(gy);
  }
  Variables gradients = BackwardPass::partial_grad(reached, inputs, options);
  for (int i = 0; i < gradients.size(); ++i) context.set_grad(i, std::move(gradients[i]));
}

}  // namespace catena::detail
