#include <catena/autograd/function.hpp>
#include <catena/autograd/variable_node.hpp>

#include "array/recording.hpp"
#include "autograd/graph.hpp"
#include "autograd/old_style_gradient.hpp"
#include "base/fail.hpp"

namespace catena {

using namespace detail;

namespace {

NodeBody& described(NodeBody& node) {
  if (!node.described) fail<ValueError>("{} is not initialized, so it has no shape or dtype", describe_variable(&node));
  return node;
}

}  // namespace

NodeBody& VariableNode::body() const {
  if (!body_) fail<ValueError>("the variable node is undefined");
  return *body_;
}

std::optional<Variable> VariableNode::variable() const {
  if (body().variable == nullptr) return std::nullopt;
  return Variable(Ref<VariableBody>::share(body_->variable));
}

Variable VariableNode::get_variable() const {
  std::optional<Variable> alive = variable();
  return alive ? *std::move(alive) : stand_in(body_, body_->data);
}

Ref<FunctionNode> VariableNode::creator_node() const { return body().creator; }

void VariableNode::set_creator_node(const Ref<FunctionNode>& creator, int output) const {
  if (creator) {
    Graph::set_creator(body(), creator, output);
  } else {
    unchain();
  }
}

std::shared_ptr<Function> VariableNode::creator() const {
  const auto* adapter = dynamic_cast<const FunctionAdapter*>(body().creator.get());
  if (adapter == nullptr) return nullptr;
  return {std::make_shared<Ref<FunctionNode>>(body_->creator), &adapter->function()};
}

void VariableNode::set_creator(const std::shared_ptr<Function>& creator, int output) const {
  if (creator && !creator->node()) fail<ValueError>("set_creator: {} is not part of a graph", creator->label());
  set_creator_node(creator ? creator->node() : nullptr, output);
}

void VariableNode::unchain() const { body().unchain(); }

std::int64_t VariableNode::rank() const { return body().rank; }

Array VariableNode::data() const {
  if (!body().retains_data) return {};
  return body_->variable != nullptr ? body_->variable->data : body_->data;
}

void VariableNode::retain_data() const {
  if (body().variable == nullptr) fail<ValueError>("retain_data: {} is gone", describe_variable(body_.get()));
  body_->retains_data = true;
}

const std::string& VariableNode::name() const { return body().name; }
void VariableNode::set_name(std::string name) const { body().name = std::move(name); }
const Shape& VariableNode::shape() const { return described(body()).shape; }
Dtype VariableNode::dtype() const { return described(body()).dtype; }
const Device& VariableNode::device() const { return described(body()).device; }

std::string VariableNode::label() const {
  if (shape().empty()) return std::string(to_string(dtype()));
  return shape().ndim() == 1 ? format("({}), {}", shape()[0], dtype()) : format("{}, {}", shape(), dtype());
}

bool VariableNode::requires_grad() const { return body().requires_grad; }

Array VariableNode::grad() const {
  if (body().variable == nullptr) return {};
  note_gradient(*body_->variable, GradientUse::read);
  return body_->variable->grad;
}

Variable VariableNode::grad_var() const { return grad().defined() ? get_variable().grad_var() : Variable(); }

void VariableNode::check_old_style_gradient() const {
  if (const auto* source = dynamic_cast<const OldStyleGradient*>(body().creator.get())) source->refuse();
}

}  // namespace catena
