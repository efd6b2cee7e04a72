#include <catena/training/summary.hpp>

#include "serializers/foreign/quirks.hpp"
#include "training/loop/stored_names.hpp"

namespace catena {

Summary::Summary() = default;
Summary::Summary(const Summary& other) = default;
Summary::Summary(Summary&& other) noexcept = default;
Summary& Summary::operator=(const Summary& other) = default;
Summary& Summary::operator=(Summary&& other) noexcept = default;
Summary::~Summary() = default;

void Summary::add(const Observation& observation, double weight) {
  constexpr std::size_t most_pending = 256;
  pending_.emplace_back(observation, weight);
  if (pending_.size() >= most_pending) read_pending();
}

void Summary::read_pending() {
  for (const auto& [observation, default_weight] : std::exchange(pending_, {})) {
    for (const auto& [key, observed] : observation) {
      Sums& sums = sums_[key];
      double weight = observed.weight.defined() ? observed.weight.item<double>() : default_weight;
      if (weight == 0) continue;
      if (ignores_weights_) weight = 1;
      const auto value = observed.value.item<double>();
      sums.values += weight * value;
      sums.squares += weight * value * value;
      sums.weights += weight;
    }
  }
}

Metrics Summary::compute_mean() {
  read_pending();
  Metrics means;
  for (const auto& [key, sums] : sums_) means[key] = sums.weights != 0 ? sums.values / sums.weights : 0;
  return means;
}

double Summary::weight(const std::string& key) {
  read_pending();
  const auto found = sums_.find(key);
  return found != sums_.end() ? found->second.weights : 0;
}

void Summary::serialize(Serializer& serializer) {
  read_pending();
  std::vector<std::string> names;
  names.reserve(sums_.size());
  for (const auto& [key, sums] : sums_) names.push_back(key);
  if (detail::exchange_names(serializer, names)) {
    sums_.clear();
    // Sums that were begun without weights have to go on that way.
    ignores_weights_ =
        detail::foreign::has_unweighted_sums(serializer.naming()) ? !names.empty() : serializer.contains("_unweighted");
  }
  if (ignores_weights_) detail::foreign::State(serializer, detail::foreign::summary)("_unweighted", ignores_weights_);
  for (std::size_t i = 0; i < names.size(); ++i) {
    const Serializer entry = serializer["_summaries"][std::to_string(i)];
    Sums& sums = sums_[names[i]];
    entry("_x", sums.values);
    entry("_x2", sums.squares);
    entry("_n", sums.weights);
  }
}

}  // namespace catena
