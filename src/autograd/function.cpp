#include <catena/autograd/function.hpp>

#include "autograd/graph.hpp"
#include "autograd/old_style_gradient.hpp"
#include "core/layout.hpp"

namespace catena {

using namespace detail;

std::string Function::label() const { return class_name(typeid(*this)); }

Arrays Function::backward(const Arrays& /*inputs*/, const Arrays& /*grad_outputs*/) {
  fail<GradientError>("{}: the function has no backward", label());
}

FunctionAdapter::FunctionAdapter(std::unique_ptr<Function> function) : function_(std::move(function)) {
  if (!function_) fail<ValueError>("FunctionAdapter: the function is null");
}

Arrays FunctionAdapter::forward(const Arrays& inputs) {
  retain_inputs(iota(inputs.size()));
  Arrays outputs = function_->forward(inputs);
  function_->node_ = this;
  return outputs;
}

void FunctionAdapter::backward(BackwardContext& context) {
  Variables sources;
  for (int i = 0; i < context.input_count(); ++i) sources.push_back(context.input(i));
  for (int i = 0; i < context.output_count(); ++i) sources.push_back(context.grad_output(i));
  Arrays inputs;
  Arrays grad_outputs;
  for (int i = 0; i < sources.size(); ++i) {
    (i < context.input_count() ? inputs : grad_outputs).push_back(sources[i].defined() ? sources[i].array() : Array());
  }

  const Arrays gradients = function_->backward(inputs, grad_outputs);
  if (gradients.size() != inputs.size()) {
    fail<GradientError>("{}: backward returned {} gradients for {} inputs", label(), gradients.size(), inputs.size());
  }
  for (int i = 0; i < gradients.size(); ++i) {
    const bool has_graph = gradients[i].defined() && needs_graph(sources);
    context.set_grad(i,
                     has_graph ? apply_function(OldStyleGradient(label(), {gradients[i]}), sources)[0] : gradients[i]);
  }
}

}  // namespace catena
