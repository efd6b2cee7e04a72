#pragma once

#include <catena/core/reporter.hpp>
#include <catena/core/serializer.hpp>
#include <map>
#include <string>
#include <vector>

namespace catena {

/// Numbers by name, such as one row of a log.
using Metrics = std::map<std::string, double, std::less<>>;

/// Weighted means of observations. It reads their values late, so that adding one does not wait for a device.
class Summary {
 public:
  /// `weight` is for the values that were reported without one.
  void add(const Observation& observation, double weight = 1);
  /// A value with no weight at all has the mean 0.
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
