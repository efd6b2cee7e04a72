#pragma once

#include <catena/autograd/function_node.hpp>
#include <memory>

namespace catena {

/// The simpler way to add a function: both directions work on arrays. It has no second derivative.
/// It gets arrays on the CPU wherever its variables are, by `run_on_fallback`, unless it `supports` their device.
class Function {
 public:
  Function() = default;
  Function(const Function& /*other*/) noexcept {}
  Function& operator=(const Function&) = delete;
  virtual ~Function() = default;

  /// The name in messages; by default that of the class.
  virtual std::string label() const;
  /// Computes the outputs. An absent input is an undefined array.
  virtual Arrays forward(const Arrays& inputs) = 0;
  /// Returns a gradient for each input, or an undefined array where there is none. An output that no gradient has
  /// reached has an undefined one. By default it throws.
  virtual Arrays backward(const Arrays& inputs, const Arrays& grad_outputs);
  /// Whether both directions can take that device's arrays as they are. By default only the CPU's.
  virtual bool supports(const Device& device) const { return device == Device(); }

  /// The node that stands for this function in a graph, or null.
  Ref<FunctionNode> node() const { return Ref<FunctionNode>::share(node_); }

 private:
  friend class FunctionAdapter;

  FunctionNode* node_ = nullptr;
};

/// Makes a FunctionNode of a Function. It retains all inputs.
class FunctionAdapter final : public FunctionNode {
 public:
  explicit FunctionAdapter(std::unique_ptr<Function> function);

  /// The wrapped function.
  Function& function() const noexcept { return *function_; }

  std::string label() const override { return function_->label(); }
  Arrays forward(const Arrays& inputs) override;
  void backward(BackwardContext& context) override;

 private:
  std::unique_ptr<Function> function_;
};

template <std::derived_from<Function> ArrayFunction>
Variables apply_function(ArrayFunction function, VariableSpan inputs) {
  return apply_function(FunctionAdapter(std::make_unique<ArrayFunction>(std::move(function))), inputs);
}

}  // namespace catena
