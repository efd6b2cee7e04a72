#pragma once

#include <catena/core/array.hpp>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

namespace catena {

class Function;
class FunctionNode;
class Variable;
class VariableNode;

namespace detail {
struct NodeBody;
inline NodeBody& body_of(const VariableNode& node);
}  // namespace detail

/// A variable's place in the graph. The graph holds nodes and not variables, so an intermediate result's memory goes
/// with its Variable unless a function retained it. It is a handle.
class VariableNode {
 public:
  /// No node. Everything but `defined` throws.
  VariableNode() = default;
  explicit VariableNode(Ref<detail::NodeBody> body) noexcept : body_(std::move(body)) {}

  /// Whether there is a node.
  bool defined() const noexcept { return static_cast<bool>(body_); }

  /// The variable, if it is still alive.
  std::optional<Variable> variable() const;
  /// The variable, or else a new one around this node and its retained data.
  Variable get_variable() const;

  /// The function that made the variable; null for a leaf.
  Ref<FunctionNode> creator_node() const;
  /// Makes this the `output`th result of a function that is part of a graph. Null unchains.
  void set_creator_node(const Ref<FunctionNode>& creator, int output = 0) const;
  /// The array-level Function that made the variable; null if there is none.
  std::shared_ptr<Function> creator() const;
  /// As `set_creator_node`.
  void set_creator(const std::shared_ptr<Function>& creator, int output = 0) const;
  /// Forgets the creator. The rank stays.
  void unchain() const;
  /// 0 for a leaf, else one more than the highest rank among the creator's inputs.
  std::int64_t rank() const;

  /// The array if it was retained, else an undefined one.
  Array data() const;
  /// Keeps the array after the variable is gone. The variable must still be alive.
  void retain_data() const;

  ///@{
  /// The variable's name.
  const std::string& name() const;
  void set_name(std::string name) const;
  ///@}
  ///@{
  /// These follow the variable's array, and throw if it never had one.
  const Shape& shape() const;
  Dtype dtype() const;
  const Device& device() const;
  ///@}
  /// "(2, 3), float32", "(2), float32" or "float32".
  std::string label() const;

  /// Whether backward computes a gradient for it.
  bool requires_grad() const;
  ///@{
  /// The variable's gradient; undefined if it has none or is gone.
  Array grad() const;
  Variable grad_var() const;
  ///@}
  /// Throws if this is a gradient made by an array-level Function, which cannot be differentiated again.
  void check_old_style_gradient() const;

  friend bool operator==(const VariableNode&, const VariableNode&) = default;

 private:
  friend detail::NodeBody& detail::body_of(const VariableNode& node);

  detail::NodeBody& body() const;

  Ref<detail::NodeBody> body_;
};

detail::NodeBody& detail::body_of(const VariableNode& node) { return node.body(); }

}  // namespace catena
