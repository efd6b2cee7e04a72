#pragma once

#include <catena/core/reporter.hpp>
#include <catena/core/serializer.hpp>
#include <map>
#include <string>
#include <vector>

namespace catena {

/// Numbers by name, such as one row of a log.
using Metrics = std::map<std::string, double, std::less<>>;

/// Accumulates weighted means of reported values. It reads the values lazily, so that `add` rarely waits for a device.
class Summary {
 public:
  Summary();
  Summary(const Summary& other);
  Summary(Summary&& other) noexcept;
  Summary& operator=(const Summary& other);
  Summary& operator=(Summary&& other) noexcept;
  ~Summary();

  /// Adds each value of an observation. `weight` applies to the values that were reported without a weight of their
  /// own.
  void add(const Observation& observation, double weight = 1);
  /// Returns the weighted mean of each key. A key whose weights sum to 0 has the mean 0.
  Metrics compute_mean();
  /// The sum of a key's weights.
  double weight(const std::string& key);

  /// Saves or loads its state.
  void serialize(Serializer& serializer);

 private:
  struct Sums {
    double values = 0;
    double squares = 0;
    double weights = 0;
  };

  void read_pending();

  std::vector<std::pair<Observation, double>> pending_;
  std::map<std::string, Sums> sums_;
  bool ignores_weights_ = false;
};

}  // namespace catena
