#pragma once

#include <catena/training/extension.hpp>
#include <deque>
#include <iosfwd>

namespace catena::extensions {

/// Options for ProgressBar.
struct ProgressBarOptions {
  /// The minimum time between two redraws, in seconds.
  double interval_seconds = 0.1;
  /// The stream to draw on. If it is null, the bar goes to standard error, and is shown only if that is a terminal.
  std::ostream* out = nullptr;
};

/// Draws a one-line progress bar with the epoch, the recent iterations per second and the estimated time left. If the
/// length of the training is unknown, it shows only the epoch and the speed.
class ProgressBar : public Extension {
 public:
  explicit ProgressBar(const ProgressBarOptions& options = {});

  void initialize(Trainer& trainer) override;
  void operator()(Trainer& trainer) override;
  bool is_output() const override { return true; }
  void finalize(Trainer& trainer) override;

 private:
  struct Sample {
    double seconds;
    std::int64_t iteration;
    double progress;
  };

  ProgressBarOptions options_;
  std::deque<Sample> recent_;
};

}  // namespace catena::extensions
