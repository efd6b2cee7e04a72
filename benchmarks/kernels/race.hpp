#pragma once

#include <functional>
#include <string>
#include <vector>

namespace bench {

struct RaceOptions {
  int rounds = 9;
  double window_ms = 25;
  /// Only the rows whose names hold this run.
  std::string filter = {};
};

struct RaceResult {
  /// The median for each contender.
  std::vector<double> gflops;
  /// The median over the rounds of the first contender's rate over that of the fastest other one.
  double ratio;
};

struct Contender {
  std::function<void()> call;
  double operations;
};

/// Runs the contenders in turn, so that they meet the same load on the machine.
RaceResult race(const std::vector<Contender>& contenders, const RaceOptions& options);

/// Multiply-adds on registers alone, in float32 and on as many threads as Catena uses.
Contender peak_rate();

/// These print Markdown tables.
void sweep_products(const RaceOptions& options);
void sweep_convolutions(const RaceOptions& options);

}  // namespace bench
