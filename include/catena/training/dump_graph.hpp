#pragma once

#include <catena/training/extension.hpp>
#include <memory>
#include <string>

namespace catena::extensions {

/// Options for DumpGraph.
struct DumpGraphOptions {
  /// The file name, in the trainer's output folder.
  std::string filename = "cg.dot";
  /// The index of the `backward` call whose graph is written, counted from 0. It matters if a step has several, as a
  /// GAN's does.
  int pass = 0;
};

/// Writes the computational graph of a run's first loss to a Graphviz file, as `to_dot` does.
class DumpGraph : public Extension {
 public:
  explicit DumpGraph(DumpGraphOptions options = {});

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
