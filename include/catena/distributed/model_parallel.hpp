#pragma once

#include <catena/distributed/communicator.hpp>
#include <catena/links/detail/call_with.hpp>
#include <catena/links/sequential.hpp>
#include <vector>

// Differentiable transfers between ranks. Each waits until its peers make the matching call, and backward sends the
// gradients the other way. They have no second derivative.
//
// Backward must visit every transfer of a rank, even those on which that rank's loss does not depend. So the transfers
// of a step form a chain, and `connect` ties the loss to its end.
namespace catena::distributed {

/// Sends x to another rank, which must call `recv`. It returns a scalar 0, from which a rank without a loss of its own
/// starts backward.
Variable send(const Variable& x, const Communicator& communicator, int rank);
/// Returns the variable that another rank sends, on `device`.
Variable recv(const Communicator& communicator, int rank, const Device& device = {});

/// Returns the root's x on every rank. Its gradient is the sum of all ranks' gradients. On the other ranks, x only
/// chooses the result's device; it may be undefined, for the CPU.
Variable bcast(const Variable& x, const Communicator& communicator, int root = 0);
/// Returns every rank's x, indexed by rank. The shapes may differ.
std::vector<Variable> allgather(const Variable& x, const Communicator& communicator);
/// Sends `xs[i]` to rank i, and returns what each rank has sent to this one. The shapes may differ.
std::vector<Variable> alltoall(const std::vector<Variable>& xs, const Communicator& communicator);
/// Returns the root's `xs[i]` on rank i. The other ranks' xs are ignored, and they get their variable on `device`.
Variable scatter(const std::vector<Variable>& xs, const Communicator& communicator, int root = 0,
                 const Device& device = {});

/// Returns `loss`, tied to all transfers that this rank has made since the last call, so that backward visits them.
/// Without an argument, it returns a scalar 0 to start backward from. The call may be left out if the loss depends on
/// the newest transfer; otherwise backward throws a GradientError when it meets an older one.
Variable connect(const Variable& loss = {});

/// Where a link of a MultiNodeChainList gets its inputs, and where its output goes.
struct Route {
  /// The ranks that send the link's arguments, in order. If there are none, the link gets the list's own inputs.
  std::vector<int> rank_in = {};
  /// The ranks that get the link's output. If there are none, it is the result of the list.
  std::vector<int> rank_out = {};
};

/// This rank's part of a model that is split across ranks. Its links run in the order in which they were added. Each
/// rank trains its part with an ordinary optimizer, and saves it to a file of its own.
///
///     distributed::MultiNodeChainList model(ranks);
///     if (ranks.rank() == 0) model.add_link(Encoder(), {.rank_out = {1}});
///     if (ranks.rank() == 1) model.add_link(Decoder(), {.rank_in = {0}});
class MultiNodeChainList : public ChainList {
 public:
  explicit MultiNodeChainList(const Communicator& communicator) : communicator_(communicator) {}

  /// Takes ownership of a link that maps variables to one variable, and returns a reference to it. A route may name
  /// this rank itself, to pass a variable to a later link of this list.
  template <std::derived_from<Link> T>
  T& add_link(T link, Route route = {}) {
    add_stage({size(), std::move(route),
               [](Link& self, const Variables& xs) { return detail::call_with(static_cast<T&>(self), xs); }});
    return append(std::move(link));
  }

  /// Runs this rank's links. It returns the output of the link without `rank_out`, or else a scalar 0. Backward from
  /// that result, or from a loss that is computed from it, visits all transfers.
  template <std::convertible_to<Variable>... Inputs>
  Variable forward(const Inputs&... inputs) {
    return run({Variable(inputs)...});
  }
  CATENA_LINK()

 private:
  struct Stage {
    int index;
    Route route;
    Variable (*call)(Link& link, const Variables& xs);
  };

  void add_stage(Stage stage);
  Variable run(const Variables& inputs);

  Communicator communicator_;
  std::vector<Stage> stages_;
};

}  // namespace catena::distributed
