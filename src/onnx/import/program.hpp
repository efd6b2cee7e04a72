// A graph in the form that runs: steps that read and write numbered slots.
#pragma once

#include <mutex>

#include "links/model/walk.hpp"
#include "onnx/import/flat_model.hpp"
#include "onnx/import/operator.hpp"

namespace catena::detail::importer {

inline constexpr int no_slot = -1;

struct Step {
  Kernel kernel;
  std::vector<int> inputs;
  std::vector<int> outputs;
  /// Whether it computes on sizes and constants alone. It then runs on the CPU, in the dtypes of the file.
  bool on_host = false;
  /// The node, for error messages.
  std::string label = {};
  /// The slots that its subgraphs read, and those that no later step needs.
  std::vector<int> captured = {};
  std::vector<int> freed = {};
};

struct Body {
  std::vector<int> inputs;
  std::vector<Step> steps;
  std::vector<int> outputs;
  /// The outputs as the file declares them.
  std::vector<Value> declared;
};

/// The slots of one call. The first hold the stored tensors.
struct Frame {
  void run(const std::vector<Step>& steps);
  Variables run(const Body& body, VariableSpan inputs);

  std::vector<Variable> slots;
  Placement placement;
};

/// The steps fall into three tiers by what they depend on. The results of the first two are cached.
struct Program {
  std::vector<Step> of_constants;
  std::vector<Step> of_weights;
  Body body;
  std::size_t slot_count = 0;
};

/// Compiles a graph whose stored tensors are those of `model`. It adds what it cannot run to `unsupported`.
Program compile(const Graph& graph, FlatModel& model, std::set<std::string>& unsupported);

/// All of an imported model that never changes, and that its clones share.
struct Network {
  std::vector<onnx::ValueInfo> inputs;
  std::vector<onnx::ValueInfo> outputs;
  /// Only constants and built-in settings keep their arrays here. The link holds the others.
  std::vector<Stored> stored;
  /// The key of each stored tensor among the link's members.
  std::vector<std::string> keys;
  std::shared_ptr<const Program> training;
  std::shared_ptr<const Program> evaluation;
  bool checks_shapes = true;
};

/// Constant folding. It keeps the results of a program's first two tiers until a tensor that they depend on changes.
class FoldCache {
 public:
  /// Returns a frame in which both tiers have run. `members` has an entry for each stored tensor.
  Frame start(const Network& network, const Program& program, const std::vector<Variable>& members,
              const Placement& placement);
  void clear();

 private:
  struct Snapshot {
    bool is_current(const std::vector<Variable>& members) const;

    struct Source {
      std::size_t member;
      Array array;
      std::uint64_t version;
    };
    std::vector<Source> sources;
    Frame frame;
  };

  std::mutex mutex_;
  std::map<const Program*, std::shared_ptr<const Snapshot>> constants_;
  std::map<const Program*, std::shared_ptr<const Snapshot>> weights_;
};

}  // namespace catena::detail::importer
