#pragma once

#include <catena/autograd/grad.hpp>
#include <functional>
#include <memory>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "autograd/graph.hpp"
#include "base/immovable.hpp"

namespace catena::detail {

struct Lookup;

/// The first gradient has the dtype of the loss. The scale is rounded to that dtype, so that dividing by it later
/// undoes it exactly.
double rounded_loss_scale(const BackwardOptions& options, Dtype dtype);

/// One run of backpropagation. A function's rank is its depth in the graph. Rules run from the highest rank down, so
/// all gradients of a function's outputs are complete when its turn comes. Equal ranks run in the order of their
/// discovery.
class BackwardPass : Immovable {
 public:
  /// A callback that runs after each function. It gets the highest rank that is still queued, or -1.
  using Progress = std::function<void(std::int64_t next_rank)>;

  static void backward(const Variable& root, const BackwardOptions& options, const Progress& progress = {});
  static Variables grad(VariableSpan outputs, VariableSpan inputs, const GradOptions& options);
  /// Like `grad`, but it stops at the inputs, even where one was computed from another. An input that needs no
  /// gradient, or that repeats an earlier one, gets an undefined variable.
  static Variables partial_grad(VariableSpan outputs, VariableSpan inputs, const GradOptions& options);

  ~BackwardPass();

  /// Whether a gradient for this node would be of any use.
  bool wants(const NodeBody& node) const {
    if (!node.requires_grad) return false;
    if (selection_) return selection_->sums.contains(&node) || selection_->functions.contains(node.creator.get());
    return node.creator || node.variable != nullptr;
  }
  /// Returns the gradient that a rule's input has accumulated so far, if the rule may add to it in place, or else an
  /// undefined array. Unlike `BackwardContext::accumulator`, it also serves a 16-bit input, whose sum is float32.
  static Array accumulator(const BackwardContext& context, int input);
  /// The factor that all gradients of a rule's pass carry.
  static double loss_scale(const BackwardContext& context) noexcept { return context.pass_.options_.loss_scale; }
  /// Adds the gradient of a lookup to a leaf's own, and notes its rows, as row_gradient.hpp describes. Returns false,
  /// with nothing done, if the input is no leaf or its gradient cannot be written in place.
  static bool add_to_rows(const BackwardContext& context, int input, const Lookup& lookup, const Array& ids,
                          const Array& entries);

 private:
  /// A queued function, with the gradients that its outputs have received so far.
  struct Pending {
    Ref<FunctionNode> function;
    Variables gradients;
    std::uint64_t summed;     // bit i says that gradient i has several terms; bit 63 stands for all later ones too
    std::int32_t outer_slot;  // the function's slot in an outer pass, since a rule may start a nested one
  };
  /// An entry of the priority queue. `slot` is an index into `pending_`.
  struct Turn {
    std::int64_t rank;
    std::int32_t order;
    std::int32_t slot;

    bool operator<(const Turn& other) const { return rank != other.rank ? rank < other.rank : order > other.order; }
  };
  /// For grad(): the nodes whose gradients are wanted, and the functions on paths to them.
  struct Selection {
    std::unordered_map<const NodeBody*, Variable> sums;
    std::unordered_set<const FunctionNode*> functions;
  };

  explicit BackwardPass(const BackwardOptions& options)
      : recording_(thread_context.modes.enable_backprop, options.enable_double_backprop), options_(options) {}

  void select(VariableSpan outputs, bool stops_at_inputs);
  void run_between(VariableSpan outputs, const Variables& seeds, VariableSpan inputs, bool stops_at_inputs);
  void start_from(NodeBody& node, Variable seed);
  void run(const Progress& progress = {});
  void run_function(FunctionNode& function, Variables gradients);
  static void run_observed(FunctionNode& function, BackwardContext& context);
  void deliver(NodeBody& node, Variable gradient);
  void round_leaves();
  Pending* find_pending(const FunctionNode& function);
  Pending& enqueue(const Ref<FunctionNode>& function);

  ScopedValue<bool> recording_;
  BackwardOptions options_;
  std::unique_ptr<Selection> selection_;
  SmallVector<Pending, 8> pending_;
  SmallVector<std::int32_t, 8> free_slots_;
  SmallVector<Turn, 8> queue_;
  std::int32_t discovered_ = 0;
  std::vector<Ref<VariableBody>> unrounded_;  // 16-bit leaves whose float32 sums are not yet rounded into `grad`
};

}  // namespace catena::detail
