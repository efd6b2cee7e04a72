#include <catena/autograd/function_node.hpp>

#include "array/storage.hpp"
#include "autograd/backward_pass.hpp"
#include "autograd/graph.hpp"
#include "base/fail.hpp"

namespace catena {

using namespace detail;

namespace {

template <class Retained>
Array unchanged(const Retained& retained, const FunctionNode& function, std::string_view what, int index) {
  if (!retained.array.defined()) {
    fail<GradientError>("{}: backward asks for {} {}, which forward did not retain", function.label(), what, index);
  }
  if (storage_of(retained.array).version() == retained.version) return retained.array;
  Array values = as_it_was(retained.array, retained.version);
  if (!values.defined()) {
    fail<GradientError>(
        "{}: {} {} was written in place after the forward pass, but backward needs its old values; write to a "
        "copy(), or run backward first. An optimizer's update writes the weights: with two optimizers, as in a GAN, "
        "update the generator before the discriminator, or compute its loss again after the discriminator's update",
        function.label(), what, index);
  }
  return values;
}

}  // namespace

BackwardContext::BackwardContext(BackwardPass& pass, FunctionNode& function, Variables grad_outputs)
    : pass_(pass), function_(function), grad_outputs_(std::move(grad_outputs)) {
  for (const FunctionNode::Input& input : function.inputs_) {
    results_.push_back({.gradient = {}, .needed = input.requires_grad && pass.wants(*input.node)});
  }
}

int BackwardContext::checked_input(int index) const {
  if (index < 0 || index >= function_.inputs_.size())
    fail<IndexError>("{}: there is no input {}", function_.label(), index);
  return index;
}

int BackwardContext::checked_output(int index) const {
  if (index < 0 || index >= function_.outputs_.size()) {
    fail<IndexError>("{}: there is no output {}", function_.label(), index);
  }
  return index;
}

const Variable& BackwardContext::grad_output(int index) const { return grad_outputs_[checked_output(index)]; }

Variable BackwardContext::input(int index) const {
  const FunctionNode::Input& input = function_.inputs_[checked_input(index)];
  if (!input.node) return {};
  Array array = unchanged(input.retained, function_, "input", index);
  return records_graph() && input.requires_grad ? stand_in(input.node, std::move(array)) : Variable(std::move(array));
}

Variable BackwardContext::output(int index) const {
  const FunctionNode::Output& output = function_.outputs_[checked_output(index)];
  Array array = unchanged(output.retained, function_, "output", index);
  if (!records_graph() || !is_floating(array.dtype())) return array;
  if (output.node != nullptr) return stand_in(Ref<NodeBody>::share(output.node), array);
  // The output's node is gone, but a second derivative has to lead back to this function.
  Variable revived(array);
  Graph::attach(node_of(*handle_of(revived)), Ref<FunctionNode>::share(&function_), index);
  return revived;
}

const Shape& BackwardContext::input_shape(int index) const {
  const Ref<NodeBody>& node = function_.inputs_[checked_input(index)].node;
  if (!node) fail<ValueError>("{}: input {} is absent", function_.label(), index);
  return node->shape;
}

Dtype BackwardContext::input_dtype(int index) const {
  const Ref<NodeBody>& node = function_.inputs_[checked_input(index)].node;
  if (!node) fail<ValueError>("{}: input {} is absent", function_.label(), index);
  return node->dtype;
}

bool BackwardContext::needs_grad(int index) const { return results_[checked_input(index)].needed; }

void BackwardContext::set_grad(int index, Variable gradient) {
  Result& result = results_[checked_input(index)];
  result.given = true;
  if (result.needed) result.gradient = std::move(gradient);
}

Array BackwardContext::accumulator(int index) const {
  // The sum of 16-bit gradients is float32, which a rule does not expect.
  return needs_grad(index) && !is_narrow_float(input_dtype(index)) ? BackwardPass::accumulator(*this, index) : Array();
}

}  // namespace catena
