#pragma once

#include <catena/autograd/detail/variable_body.hpp>
#include <catena/autograd/variable_node.hpp>
#include <catena/core/array.hpp>
#include <initializer_list>
#include <iosfwd>
#include <span>
#include <string>
#include <vector>

namespace catena {

class Selector;

namespace detail {
inline const Ref<VariableBody>& handle_of(const Variable& variable) noexcept;
}

/// Options for constructing a Variable.
struct VariableOptions {
  /// The name shown in messages and in drawings of the graph.
  std::string name = {};
  /// Whether operations on the variable are recorded, so that backward computes its gradient.
  bool requires_grad = false;
};

/// Options for `Variable::backward`.
struct BackwardOptions {
  /// Whether intermediate variables, and the one that backward starts from, keep their gradients.
  bool retain_grad = false;
  /// Whether the backward pass is itself recorded, so that the gradients can be differentiated again.
  bool enable_double_backprop = false;
  /// A factor on all gradients, which keeps small ones from underflowing in float16. An optimizer divides by it again.
  double loss_scale = 1;
};

/// An array together with its gradient and the record of how it was computed. It is a handle: copies refer to the same
/// variable.
class Variable {
 public:
  /// An undefined variable, which stands for an absent optional input or gradient.
  Variable() = default;
  /// Wraps an array, without copying it, as a constant that requires no gradient.
  Variable(Array array);
  Variable(const Variable&) = default;
  Variable(Variable&&) noexcept = default;
  ~Variable() = default;
  /// Assignment points the handle at another variable. A temporary cannot be assigned to, since `x[0] = y` would change
  /// nothing.
  Variable& operator=(const Variable&) & = default;
  Variable& operator=(Variable&&) & noexcept = default;
  Variable(Array array, const VariableOptions& options);
  explicit Variable(Ref<detail::VariableBody> body) noexcept : body_(std::move(body)) {}

  /// Whether the variable has an array.
  bool defined() const noexcept { return body_ && body_->data.defined(); }
  /// The variable's values. Throws ValueError if it is undefined.
  const Array& array() const {
    if (!defined()) throw_undefined();
    return body_->data;
  }
  /// Replaces the array. Graphs that were recorded earlier keep the old one. Throws GradientError if the variable holds
  /// a gradient with another shape, dtype or device than the new array.
  void set_array(Array array) const;

  ///@{
  /// The shape, number of axes, number of elements, dtype and device of the variable's array.
  const Shape& shape() const { return array().shape(); }
  int ndim() const { return array().ndim(); }
  std::int64_t size() const { return array().size(); }
  Dtype dtype() const { return array().dtype(); }
  const Device& device() const { return array().device(); }
  ///@}

  /// The only element, converted to `T`, as in `loss.item<float>()`. Throws ShapeError unless there is exactly one.
  template <class T>
  T item() const {
    return array().item<T>();
  }

  /// Indexes the variable with `F::get_item`, as in `x[0]` or `x[{Slice{}, indices}]`. It needs
  /// <catena/functions/indexing.hpp>.
  Variable operator[](const Selector& selector) const;
  Variable operator[](std::initializer_list<Selector> selectors) const;

  ///@{
  /// The name shown in messages and in drawings of the graph. It is empty by default.
  const std::string& name() const;
  void set_name(std::string name) const;
  ///@}
  /// Whether backward computes a gradient for this variable.
  bool requires_grad() const noexcept;
  /// Sets `requires_grad`. Turning it on is a DtypeError unless the variable is floating-point.
  void set_requires_grad(bool requires_grad) const;

  /// Whether the variable holds a gradient now.
  bool has_grad() const noexcept { return body_ && body_->grad.defined(); }
  /// The accumulated gradient, with the variable's shape. If there is none, it throws a GradientError that says why.
  const Array& grad() const;
  /// The gradient as a variable. After a backward pass with `enable_double_backprop`, it can be differentiated again.
  Variable grad_var() const;
  /// Stores a copy of `gradient`, which must have the variable's shape, dtype and device. An undefined one clears the
  /// gradient.
  void set_grad(const Variable& gradient) const;
  /// Discards the gradient, so that the next backward pass does not add to it.
  void cleargrad() const;
  /// Makes backward store the gradient of this intermediate variable.
  void retain_grad() const;

  /// Runs backpropagation from this variable, and adds the results to the gradients of the leaves. It starts from this
  /// variable's own gradient if one is set. Otherwise the variable must have exactly one element, and it starts from 1.
  /// The graph is kept, so backward can run again.
  void backward(const BackwardOptions& options = {}) const;

  /// The variable's node in the graph.
  VariableNode node() const;
  /// The function that computed this variable, or null for a leaf.
  Ref<FunctionNode> creator_node() const;
  /// A new variable that shares this one's array, but has no graph and requires no gradient.
  Variable detach() const { return array(); }
  /// Cuts this variable off from the function that computed it, which makes it a leaf.
  void unchain() const;
  /// Cuts every edge of the graph that leads to this variable, as truncated backpropagation through time needs.
  void unchain_backward() const;

  /// Whether both handles refer to the same variable. `==` compares the elements instead.
  bool is(const Variable& other) const noexcept { return body_ == other.body_; }

 private:
  friend const Ref<detail::VariableBody>& detail::handle_of(const Variable& variable) noexcept;

  detail::VariableBody& body() const;
  [[noreturn]] void throw_undefined() const;

  Ref<detail::VariableBody> body_;
};

const Ref<detail::VariableBody>& detail::handle_of(const Variable& variable) noexcept { return variable.body_; }

/// A list of variables, with the same interface as Arrays.
using Variables = detail::SmallVector<Variable, 4>;

/// A parameter type that accepts `{a, b}`, Variables or a std::vector of variables. It does not own them, so do not
/// store it.
class VariableSpan : public std::span<const Variable> {
 public:
  VariableSpan() = default;
  VariableSpan(std::initializer_list<Variable> list) noexcept : span(list.begin(), list.size()) {}
  VariableSpan(const Variables& list) noexcept : span(list.begin(), list.end()) {}
  VariableSpan(const std::vector<Variable>& list) noexcept : span(list) {}
  VariableSpan(std::span<const Variable> list) noexcept : span(list) {}
};

std::ostream& operator<<(std::ostream& out, const Variable& variable);

namespace functions {}
namespace F = functions;

}  // namespace catena
