#pragma once

#include <algorithm>
#include <catena/autograd/detail/observer.hpp>
#include <catena/autograd/function_node.hpp>
#include <span>
#include <string>

#include "autograd/sparse/row_gradient.hpp"
#include "base/immovable.hpp"
#include "base/thread_context.hpp"
#include "platform/class_name.hpp"

namespace catena::detail {

/// A variable's node in the graph. It can outlive the variable, so that the graph does not keep arrays alive that no
/// backward rule needs.
struct NodeBody final : Counted, Immovable {
  NodeBody(VariableBody* owner, const Array& array) : variable(owner) { describe(array); }
  ~NodeBody() override { unchain(); }

  void describe(const Array& array) {
    if (!array.defined()) return;
    described = true;
    dtype = array.dtype();
    device = array.device();
    shape = array.shape();
  }
  void unchain() noexcept;

  bool requires_grad = false;
  bool described = false;
  Dtype dtype = Dtype::float32;
  std::atomic<bool> retains_data = false;  // threads that share a parameter may all set it
  int output_index = 0;
  std::int64_t rank = 0;
  VariableBody* variable;  // null once the variable is destroyed
  Ref<FunctionNode> creator;
  Array data;  // the retained array of a destroyed variable; unused while the variable lives
  Device device;
  Shape shape;
  std::string name;
  std::unique_ptr<RowGradient> rows;  // only for a table that `sparse_embed_id` has looked up
};

inline NodeBody* existing_node(const VariableBody& body) noexcept { return body.node.load(std::memory_order_acquire); }
NodeBody& make_node(VariableBody& body);
inline NodeBody& node_of(VariableBody& body) {
  NodeBody* node = existing_node(body);
  return node != nullptr ? *node : make_node(body);
}

inline bool requires_grad(const Variable& x) noexcept {
  const NodeBody* node = handle_of(x) ? existing_node(*handle_of(x)) : nullptr;
  return node != nullptr && node->requires_grad;
}

/// A variable that takes the place of `node` in new operations, without becoming the node's own variable.
Variable stand_in(Ref<NodeBody> node, Array array);
/// Stores `gradient` as the gradient of `body`. Its array is copied, unless nothing else can reach it.
void store_gradient(VariableBody& body, Variable gradient, double loss_scale = 1);
/// Throws unless `gradient` has the node's shape, dtype and device.
void check_gradient(const NodeBody& node, const Array& gradient, const FunctionNode* source);
/// Returns "variable 'x'" or "the variable", for error messages.
std::string describe_variable(const NodeBody* node);

/// Masks of the inputs and outputs that a function keeps for backward. Bit i stands for number i, and bit 63 also for
/// all later ones.
struct Retain {
  std::uint64_t inputs = 0;
  std::uint64_t outputs = 0;
};
/// Returns the bit that stands for input or output `index` in the bit masks of Retain.
inline std::uint64_t bit_for(std::int64_t index) { return std::uint64_t{1} << std::min<std::int64_t>(index, 63); }

/// Makes and removes the edges between functions and variable nodes. It is a struct so that FunctionNode can befriend
/// it.
struct Graph {
  /// Links a new function to its inputs. An undefined variable is an absent input.
  static void connect_inputs(FunctionNode& function, std::span<const Variable* const> inputs, std::uint64_t retained);
  /// Makes the function's next output.
  static Variable connect_output(Ref<FunctionNode> function, Array array, std::uint64_t retained);
  /// Links a function to its inputs and makes all its outputs. If `function` is null, they are constants.
  static Variables connect(const Ref<FunctionNode>& function, std::span<const Variable* const> inputs,
                           const Arrays& results, Retain retained);
  static Retain retained_by(const FunctionNode& function) {
    return {function.retained_inputs_, function.retained_outputs_};
  }

  static const std::string*& link_path(FunctionNode& function) noexcept { return function.link_path_; }
  static void attach(NodeBody& node, Ref<FunctionNode> function, int output);
  static void detach(NodeBody& node) noexcept;
  static void set_creator(NodeBody& node, const Ref<FunctionNode>& function, int output);
  static void unchain_backward(NodeBody& node);

 private:
  static FunctionNode::Retained retain(const Array& array);
};

inline void NodeBody::unchain() noexcept {
  if (creator) Graph::detach(*this);
}

}  // namespace catena::detail
