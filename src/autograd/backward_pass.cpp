#include "autograd/backward_pass.hpp"

#include <algorithm>
#include <catena/core/arithmetic.hpp>
#include <catena/core/creation.hpp>
#include <cmath>

#include "array/storage.hpp"
#include "autograd/gradient_sum.hpp"
#include "autograd/record.hpp"
#include "base/fail.hpp"
#include "base/thread_context.hpp"
#include "kernels/elementwise.hpp"

namespace catena {
namespace detail {
double rounded_loss_scale(const BackwardOptions& options, Dtype dtype) {
  if (options.loss_scale == 1) return 1;
  const Unrecorded hidden;
  const auto scale = full({}, options.loss_scale, dtype).item<double>();
  if (!(scale > 0) || std::isinf(scale)) {
    fail<ValueError>("backward: loss_scale is {} but must be a positive number that {} holds", options.loss_scale,
                     dtype);
  }
  if (options.enable_double_backprop) {
    fail<ValueError>("backward: loss_scale is for the last pass, not for one with enable_double_backprop");
  }
  return scale;
}

namespace {

// The gradient from which backward starts. `rounded` is `scale` after `rounded_loss_scale`.
Variable first_gradient(const Variable& root, double scale, double rounded) {
  if (thread_context.recording != nullptr) {
    if (Array scaled = thread_context.recording->scaled_seed(scale, root.array()); scaled.defined()) {
      if (!root.has_grad()) return scaled;
      refuse_recording("it starts backward from a given gradient, with a loss scale that changes");
    }
  }
  const Variable seed = root.has_grad() ? root.grad_var() : Variable(ones_like(root.array()));
  const double factor = rounded / (root.has_grad() ? handle_of(root)->loss_scale : 1);
  return factor != 1 ? Variable(seed.array() * factor) : seed;
}

NodeBody& differentiable_node(std::string_view operation, std::string_view role, const Variable& x) {
  if (!x.defined()) fail<ValueError>("{}: {} has no array", operation, role);
  if (!requires_grad(x) && handle_of(x)->is_constant_derivative) {
    fail<GradientError>(
        "{}: {} is a derivative that depends on no variable, as the second derivative of x * x does not, so its own "
        "derivative is zero; test requires_grad() before you differentiate again",
        operation, role);
  }
  if (!requires_grad(x)) {
    fail<GradientError>(
        "{}: {} requires no gradient, so none was recorded. Either it is a constant, such as the derivative of a "
        "linear "
        "function, whose own derivative is zero; or it has to be computed from a Parameter or a variable with "
        "{{.requires_grad = true}}, outside NoBackprop, and, if it is a gradient, with {{.enable_double_backprop = "
        "true}}",
        operation, role);
  }
  return node_of(*handle_of(x));
}

}  // namespace

BackwardPass::~BackwardPass() {
  for (const Pending& pending : pending_) {
    if (pending.function) pending.function->slot_ = pending.outer_slot;
  }
}

void BackwardPass::backward(const Variable& root, const BackwardOptions& options, const Progress& progress) {
  NodeBody& node = differentiable_node("backward", "the variable", root);
  if (!root.has_grad() && root.size() != 1) {
    fail<GradientError>(
        "backward: the variable has shape {} but must have one element; reduce it, or call set_grad() first",
        root.shape());
  }
  for (Observer* observer = thread_context.observer; observer != nullptr; observer = observer->older())
    observer->on_backward(root);
  BackwardOptions rounded = options;
  rounded.loss_scale = rounded_loss_scale(options, root.dtype());
  Variable seed = first_gradient(root, options.loss_scale, rounded.loss_scale);
  root.cleargrad();
  BackwardPass pass(rounded);
  pass.start_from(node, std::move(seed));
  pass.run(progress);
}

Variables BackwardPass::grad(VariableSpan outputs, VariableSpan inputs, const GradOptions& options) {
  const Variables& seeds = options.grad_outputs;
  if (!seeds.empty() && seeds.size() != std::ssize(outputs)) {
    fail<ValueError>("grad: there are {} grad_outputs for {} outputs", seeds.size(), outputs.size());
  }
  for (const Variable& x : inputs) differentiable_node("grad", "an input", x);
  BackwardPass pass({.enable_double_backprop = options.enable_double_backprop});
  pass.run_between(outputs, seeds, inputs, false);

  Variables gradients;
  for (const Variable& x : inputs) {
    Variable& sum = pass.selection_->sums[&node_of(*handle_of(x))];
    sum = converted_gradient(std::move(sum), x.dtype());
    // A sum that others can reach may be a broadcast view, or another input's gradient too.
    const bool needs_copy = sum.defined() && !(handle_of(sum).unique() && is_exclusive(sum.array()));
    gradients.push_back(needs_copy ? recorded_copy("identity", sum, sum.dtype()) : sum);
    if (options.enable_double_backprop && sum.defined() && !requires_grad(sum))
      handle_of(gradients.back())->is_constant_derivative = true;
  }
  return gradients;
}

Variables BackwardPass::partial_grad(VariableSpan outputs, VariableSpan inputs, const GradOptions& options) {
  BackwardPass pass({.enable_double_backprop = options.enable_double_backprop});
  pass.run_between(outputs, options.grad_outputs, inputs, true);

  Variables gradients;
  for (const Variable& x : inputs) {
    Variable sum = requires_grad(x) ? std::exchange(pass.selection_->sums[&node_of(*handle_of(x))], {}) : Variable();
    gradients.push_back(sum.defined() ? converted_gradient(std::move(sum), x.dtype()) : Variable());
  }
  return gradients;
}

void BackwardPass::run_between(VariableSpan outputs, const Variables& seeds, VariableSpan inputs,
                               bool stops_at_inputs) {
  selection_ = std::make_unique<Selection>();
  for (const Variable& x : inputs) {
    if (requires_grad(x)) selection_->sums[&node_of(*handle_of(x))];
  }
  select(outputs, stops_at_inputs);
  for (int i = 0; const Variable& y : outputs) {
    start_from(node_of(*handle_of(y)), !seeds.empty() && seeds[i].defined() ? seeds[i] : ones_like(y.array()));
    ++i;
  }
  run();
}

// Finds the functions that lie on a path from the outputs to a wanted input.
void BackwardPass::select(VariableSpan outputs, bool stops_at_inputs) {
  // This is a depth-first search. A function is decided on its second visit, after all that it depends on.
  std::vector<std::pair<const FunctionNode*, bool>> open;
  std::unordered_set<const FunctionNode*> seen;
  const auto go_beyond = [&](const NodeBody& node) {
    if (!stops_at_inputs || !selection_->sums.contains(&node)) open.emplace_back(node.creator.get(), false);
  };
  for (const Variable& y : outputs) go_beyond(differentiable_node("grad", "an output", y));
  while (!open.empty()) {
    const auto [function, expanded] = open.back();
    open.pop_back();
    if (expanded) {
      const auto is_wanted = [&](const FunctionNode::Input& input) {
        return input.requires_grad && wants(*input.node);
      };
      if (std::ranges::any_of(function->inputs_, is_wanted)) selection_->functions.insert(function);
    } else if (function != nullptr && seen.insert(function).second) {
      open.emplace_back(function, true);
      for (const FunctionNode::Input& input : function->inputs_) {
        if (input.requires_grad) go_beyond(*input.node);
      }
    }
  }
}

void BackwardPass::start_from(NodeBody& node, Variable seed) {
  check_gradient(node, seed.array(), nullptr);
  if (!options_.enable_double_backprop && requires_grad(seed)) seed = seed.detach();
  deliver(node, std::move(seed));
}

void BackwardPass::run(const Progress& progress) {
  while (!queue_.empty()) {
    std::ranges::pop_heap(queue_, std::less<>());
    const std::int32_t slot = queue_.back().slot;
    queue_.pop_back();
    free_slots_.push_back(slot);
    Pending& pending = pending_[slot];
    const Ref<FunctionNode> function = std::move(pending.function);
    function->slot_ = pending.outer_slot;
    for (int i = 0; pending.summed != 0 && i < function->outputs_.size(); ++i) {
      if (const NodeBody* node = function->outputs_[i].node)
        pending.gradients[i] = converted_gradient(std::move(pending.gradients[i]), node->dtype);
    }
    run_function(*function, std::move(pending.gradients));
    if (!progress) continue;
    round_leaves();
    progress(queue_.empty() ? -1 : queue_[0].rank);
  }
  round_leaves();
}

void BackwardPass::round_leaves() {
  std::ranges::sort(unrounded_, {}, &Ref<VariableBody>::get);
  for (const VariableBody* previous = nullptr; const Ref<VariableBody>& leaf : unrounded_) {
    if (std::exchange(previous, leaf.get()) != leaf.get()) round_gradient(*leaf);
  }
  unrounded_.clear();
}

void BackwardPass::run_function(FunctionNode& function, Variables gradients) {
  for (int i = 0; !selection_ && i < function.outputs_.size(); ++i) {
    const NodeBody* node = function.outputs_[i].node;
    VariableBody* output = node != nullptr ? node->variable : nullptr;
    if (output != nullptr && gradients[i].defined() && (options_.retain_grad || output->retains_grad)) {
      store_gradient(*output, gradients[i], options_.loss_scale);
    }
  }

  BackwardContext context(*this, function, std::move(gradients));
  if (std::ranges::none_of(context.results_, &BackwardContext::Result::needed)) return;
  const ScopedValue<Precision> as_in_forward(thread_context.modes, function.precision_);
  if (!has_active_hooks() || function.is_transparent()) {
    function.backward(context);
  } else {
    run_observed(function, context);
  }
  // Releasing these first leaves a gradient that was only passed on with one owner, who can then add to it in place.
  context.grad_outputs_.clear();

  for (int i = 0; i < function.inputs_.size(); ++i) {
    BackwardContext::Result& result = context.results_[i];
    if (result.needed && !result.given) {
      fail<GradientError>("{}: backward gave no gradient for input {}, which needs one", function.label(), i);
    }
    if (!result.gradient.defined()) continue;
    check_gradient(*function.inputs_[i].node, result.gradient.array(), &function);
    deliver(*function.inputs_[i].node, std::move(result.gradient));
  }
}

void BackwardPass::run_observed(FunctionNode& function, BackwardContext& context) {
  const auto call = ObservedCall::start_backward(function, optional_arrays(context.grad_outputs_));
  function.backward(context);
  Arrays computed;
  for (int i = 0; i < context.results_.size(); ++i) {
    const Variable& gradient = context.results_[i].gradient;
    computed.push_back(gradient.defined() ? gradient.array() : accumulator(context, i));
  }
  call->finish_backward(std::move(computed));
}

// Adds one term to a node's gradient, and queues the node's creator.
void BackwardPass::deliver(NodeBody& node, Variable gradient) {
  if (selection_) {
    const bool goes_on = selection_->functions.contains(node.creator.get());
    if (const auto sum = selection_->sums.find(&node); sum != selection_->sums.end()) {
      add_gradient(sum->second, goes_on ? gradient : std::exchange(gradient, {}), true);
    }
    if (!goes_on) return;
  }
  if (node.creator) {
    // A sum of two terms is rounded only once, so a residual connection needs no float32 array.
    Pending& pending = enqueue(node.creator);
    Variable& sum = pending.gradients[node.output_index];
    const bool widens = (pending.summed & bit_for(node.output_index)) != 0;
    if (sum.defined()) pending.summed |= bit_for(node.output_index);
    add_gradient(sum, std::move(gradient), widens);
  } else if (node.variable != nullptr && add_to_leaf(*node.variable, std::move(gradient), options_.loss_scale)) {
    unrounded_.push_back(Ref<VariableBody>::share(node.variable));
  }
}

Array BackwardPass::accumulator(const BackwardContext& context, int input) {
  if (!context.needs_grad(input)) return {};
  BackwardPass& pass = context.pass_;
  const NodeBody& node = *context.function_.inputs_[input].node;
  Variable* sum = nullptr;
  if (pass.selection_ && pass.selection_->sums.contains(&node)) {
    if (!node.creator) sum = &pass.selection_->sums.at(&node);
  } else if (!node.creator) {
    Array total = node.variable != nullptr ? leaf_accumulator(*node.variable, pass.options_.loss_scale) : Array();
    if (total.defined() && total.dtype() != node.dtype)
      pass.unrounded_.push_back(Ref<VariableBody>::share(node.variable));
    return total;
  } else if (Pending* pending = pass.find_pending(*node.creator)) {
    sum = &pending->gradients[node.output_index];
    if (sum->defined()) pending->summed |= bit_for(node.output_index);
  }
  if (sum == nullptr || !sum->defined() || !is_writable(*sum)) return {};
  if (detail::is_narrow_float(sum->dtype())) *sum = copy_like(sum->array(), Dtype::float32);
  return sum->array();
}

bool BackwardPass::add_to_rows(const BackwardContext& context, int input, const Lookup& lookup, const Array& ids,
                               const Array& entries) {
  NodeBody& node = *context.function_.inputs_[input].node;
  if (context.pass_.selection_ || node.creator || node.variable == nullptr || records_graph()) return false;
  check_gradient(node, node.variable->data, &context.function_);
  if (!node.rows) node.rows = std::make_unique<RowGradient>();
  return node.rows->add(*node.variable, context.pass_.options_.loss_scale, lookup, ids, entries);
}

BackwardPass::Pending* BackwardPass::find_pending(const FunctionNode& function) {
  const std::int32_t slot = function.slot_;
  return slot >= 0 && slot < pending_.size() && pending_[slot].function.get() == &function ? &pending_[slot] : nullptr;
}

BackwardPass::Pending& BackwardPass::enqueue(const Ref<FunctionNode>& function) {
  if (find_pending(*function) != nullptr) return pending_[function->slot_];
  if (free_slots_.empty()) {
    free_slots_.push_back(pending_.size());
    pending_.push_back({});
  }
  const std::int32_t slot = free_slots_.back();
  free_slots_.pop_back();
  Pending& pending = pending_[slot];
  pending.function = function;
  pending.summed = 0;
  pending.outer_slot = std::exchange(function->slot_, slot);
  pending.gradients.resize(function->outputs_.size());
  queue_.push_back({function->rank_, discovered_++, slot});
  std::ranges::push_heap(queue_, std::less<>());
  return pending;
}

}  // namespace detail

Variables grad(VariableSpan outputs, VariableSpan inputs, const GradOptions& options) {
  return detail::BackwardPass::grad(outputs, inputs, options);
}

}  // namespace catena
