#pragma once

#include <catena/training/extension.hpp>
#include <deque>
#include <iosfwd>

namespace catena::extensions {

/// For ProgressBar.
struct ProgressBarOptions {
  /// The shortest time between two drawings.
  double interval_seconds = 0.1;
  /// If null, standard error, and only if that is a terminal.
  std::ostream* out = nullptr;
};

/// One line with the progress, the recent rate and the time left.
class ProgressBar : public Extension {
 public:
  explicit ProgressBar(const ProgressBarOptions& options = {}) : options_(options) {}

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
