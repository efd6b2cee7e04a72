#pragma once

#include <catena/training/extension.hpp>

namespace catena::extensions {

/// While the trainer runs, Ctrl-C (SIGINT) and SIGTERM stop it at the end of the iteration, when a `snapshot` saves it.
/// Another signal, a second or more after the first, ends the process at once. The old handlers return afterwards.
class StopOnSignal : public Extension {
 public:
  /// The signal that arrived, or 0.
  int signal() const noexcept { return signal_; }

  void initialize(Trainer& trainer) override;
  void operator()(Trainer& trainer) override;
  void finalize(Trainer& trainer) override;
  std::string default_name() const override { return "StopOnSignal"; }
  /// Late, so that a signal during an evaluation does not wait for another step.
  int default_priority() const override { return priority::snapshot + 2; }

 private:
  int signal_ = 0;
  bool is_listening_ = false;
};

}  // namespace catena::extensions
