#pragma once

#include <catena/training/summary.hpp>
#include <catena/training/trigger.hpp>

namespace catena::detail {

/// Averages a trainer's observations between the firings of a trigger.
struct PeriodicMeans {
  /// Call it once in each iteration. It keeps the given keys, or all if there are none.
  std::optional<Metrics> operator()(Trainer& trainer, const std::vector<std::string>& keys);
  /// The same for one key, which must have been reported since the last firing.
  std::optional<double> required(Trainer& trainer, const std::string& key, std::string_view asker);
  void exchange(const Serializer& serializer, std::string_view trigger_key = "_trigger",
                std::string_view summary_key = "_summary");

  Trigger trigger;
  Summary summary = {};
};

}  // namespace catena::detail
