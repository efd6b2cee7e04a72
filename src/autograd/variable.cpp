#include <catena/autograd/variable.hpp>
#include <ostream>

#include "array/recording.hpp"
#include "autograd/backward_pass.hpp"
#include "autograd/graph.hpp"
#include "base/fail.hpp"

namespace catena {

using namespace detail;

namespace {

void check_differentiable(std::string_view operation, const Array& array) {
  if (array.defined() && !is_floating(array.dtype())) {
    fail<DtypeError>("{}: only a floating-point variable can require a gradient, not {}", operation, array.dtype());
  }
}

}  // namespace

Variable::Variable(Array array) {
  if (array.defined()) body_ = Ref<VariableBody>::adopt(new VariableBody(std::move(array)));
}

Variable::Variable(Array array, const VariableOptions& options)
    : body_(Ref<VariableBody>::adopt(new VariableBody(std::move(array)))) {
  if (!options.name.empty()) set_name(options.name);
  set_requires_grad(options.requires_grad);
}

VariableBody& Variable::body() const {
  if (!body_) throw_undefined();
  return *body_;
}

void Variable::throw_undefined() const {
  if (body_ && body_->is_parameter) {
    fail<ValueError>("the parameter is not initialized yet; call its link once, load it, or use init(shape)");
  }
  fail<ValueError>("{} has no array", describe_variable(body_ ? existing_node(*body_) : nullptr));
}

void Variable::set_array(Array array) const {
  if (!array.defined()) throw_undefined_array();
  VariableBody& self = body();
  if (requires_grad()) check_differentiable("set_array", array);
  if (has_grad() &&
      (array.shape() != grad().shape() || array.dtype() != grad().dtype() || array.device() != grad().device())) {
    fail<GradientError>("set_array: the gradient, of shape {} and {} on {}, would not fit; call cleargrad() first",
                        grad().shape(), grad().dtype(), grad().device());
  }
  if (NodeBody* node = existing_node(self); node != nullptr && node->variable == &self) node->describe(array);
  self.data = std::move(array);
}

const std::string& Variable::name() const { return node_of(body()).name; }

void Variable::set_name(std::string name) const { node_of(body()).name = std::move(name); }

bool Variable::requires_grad() const noexcept { return detail::requires_grad(*this); }

void Variable::set_requires_grad(bool requires_grad) const {
  if (requires_grad) check_differentiable("requires_grad", body().data);
  if (requires_grad != this->requires_grad()) node_of(body()).requires_grad = requires_grad;
}

const Array& Variable::grad() const {
  note_gradient(body(), GradientUse::read);
  if (has_grad()) return body_->grad;
  const NodeBody* node = existing_node(body());
  const char* reason = "backward has not reached it since it was made or cleared";
  if (!requires_grad()) {
    reason = "it does not require one; make it with {.requires_grad = true}, or unfreeze it";
  } else if (node->creator && !body_->retains_grad) {
    reason = "it is an intermediate result; call retain_grad() on it before backward";
  }
  fail<GradientError>("grad: {} has no gradient because {}", describe_variable(node), reason);
}

Variable Variable::grad_var() const {
  const Array& array = grad();
  return stand_in(body_->grad_node, array);
}

void Variable::set_grad(const Variable& gradient) const {
  if (!gradient.defined()) {
    cleargrad();
    return;
  }
  check_differentiable("set_grad", array());
  check_gradient(node_of(*body_), gradient.array(), nullptr);
  note_gradient(*body_, GradientUse::replace);
  store_gradient(*body_, gradient);
}

void Variable::cleargrad() const {
  note_gradient(body(), GradientUse::clear);
  if (const NodeBody* node = existing_node(body()); node != nullptr && node->rows) node->rows->recycle(*body_);
  body_->grad = Array();
  body_->wide_grad = Array();
  body_->grad_node = nullptr;
}

void Variable::retain_grad() const {
  if (!requires_grad()) {
    fail<GradientError>("retain_grad: {} does not require a gradient", describe_variable(existing_node(body())));
  }
  body_->retains_grad = true;
}

void Variable::backward(const BackwardOptions& options) const { BackwardPass::backward(*this, options); }

VariableNode Variable::node() const { return VariableNode(Ref<NodeBody>::share(&node_of(body()))); }

Ref<FunctionNode> Variable::creator_node() const { return node_of(body()).creator; }

void Variable::unchain() const { node_of(body()).unchain(); }

void Variable::unchain_backward() const { Graph::unchain_backward(node_of(body())); }

std::ostream& operator<<(std::ostream& out, const Variable& variable) {
  if (!variable.defined()) return out << "variable(undefined)";
  if (!variable.name().empty()) out << variable.name() << " =\n";
  return out << variable.array();
}

}  // namespace catena
