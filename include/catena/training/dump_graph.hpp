#pragma once

#include <catena/training/extension.hpp>
#include <memory>
#include <string>

namespace catena::extensions {

/// For DumpGraph.
struct DumpGraphOptions {
  /// In the trainer's folder.
  std::string filename = "cg.dot";
  /// Which call of `backward`, counted from 0, if a step has several.
  int pass = 0;
};

/// Writes the graph of a run's first loss for Graphviz, as `to_dot` does.
class DumpGraph : public Extension {
 public:
  explicit DumpGraph(DumpGraphOptions options = {}) : options_(std::move(options)) {}

  void initialize(Trainer& trainer) override;
  void operator()(Trainer& trainer) override;
  bool is_output() const override { return true; }
  void finalize(Trainer& /*trainer*/) override { capture_.reset(); }

 private:
  class Capture;

  DumpGraphOptions options_;
  std::shared_ptr<Capture> capture_;
};

}  // namespace catena::extensions
