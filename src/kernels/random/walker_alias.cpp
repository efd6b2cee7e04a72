#include <algorithm>
#include <catena/core/creation.hpp>
#include <catena/core/random.hpp>
#include <catena/core/walker_alias.hpp>
#include <numeric>

#include "base/fail.hpp"
#include "kernels/elementwise.hpp"

namespace catena::random {

// Each slot starts with its own weight, scaled to a mean of 1. A slot below 1 is then topped up from one above.
WalkerAlias::WalkerAlias(const std::vector<double>& weights) {
  const double total = std::reduce(weights.begin(), weights.end());
  if (!(total > 0 && total < HUGE_VAL) || std::ranges::min(weights) < 0)
    detail::fail<ValueError>("WalkerAlias: the weights must be finite and not negative, and one must be positive");
  std::vector<double> chances;
  std::vector<std::size_t> light;
  std::vector<std::size_t> heavy;
  for (const double weight : weights) {
    const double chance = weight / total * static_cast<double>(weights.size());
    (chance < 1 ? light : heavy).push_back(chances.size());
    chances.push_back(chance);
  }
  // Rounding may leave a slot without a donor. Its tiny remainder then goes to the likeliest value.
  std::vector<std::int64_t> aliases(weights.size(), std::ranges::max_element(weights) - weights.begin());
  while (!light.empty() && !heavy.empty()) {
    const std::size_t donor = heavy.back();
    aliases[light.back()] = static_cast<std::int64_t>(donor);
    chances[donor] -= 1 - chances[light.back()];
    light.pop_back();
    if (chances[donor] >= 1) continue;
    light.push_back(donor);
    heavy.pop_back();
  }
  chances_ = make_array(chances);
  aliases_ = make_array(aliases);
}

Array WalkerAlias::operator()(const Shape& shape) const {
  using detail::Formula;
  const Array slots = randint(0, chances_.size(), shape);
  const Array stays =
      detail::map(Formula::less, {uniform(shape, {.dtype = Dtype::float64}), chances_.take(slots)}, Dtype::bool_);
  return detail::map(Formula::select, {stays, slots, aliases_.take(slots)}, Dtype::int64);
}

}  // namespace catena::random
