#include "distributed/owners.hpp"

#include <algorithm>
#include <catena/core/random.hpp>

#include "distributed/state.hpp"

namespace catena::distributed {

using namespace detail;

void Owners::assign(const std::vector<Parameter>& params) {
  std::multimap<std::int64_t, Parameter, std::greater<>> by_size;  // equal sizes keep their order
  for (const Parameter& param : params) by_size.emplace(param.size(), param);
  for (const auto& [size, param] : by_size) {
    const auto least = std::ranges::min_element(bytes_);
    if (owned_.emplace(handle_of(param).get(), Owned{param, static_cast<int>(least - bytes_.begin())}).second)
      *least += param.array().nbytes();
  }
}

int Owners::of(const Parameter& param) const {
  const auto found = owned_.find(handle_of(param).get());
  return found != owned_.end() ? found->second.rank : 0;
}

void Owners::share_values(const std::vector<Parameter>& params) const {
  std::map<int, std::vector<Array>> values;
  for (const Parameter& param : params) values[of(param)].push_back(param.array());
  for (const auto& [owner, arrays] : values) broadcast_arrays(job_, arrays, owner);
  // A rule may have drawn numbers on its owner alone, and the hooks after the step must draw alike.
  copy_state(job_, [](Serializer& serializer) { random::default_generator().serialize(serializer); }, 0);
}

void Owners::gather_rules(Optimizer& optimizer) const {
  for (const Parameter& param : optimizer.target().params()) {
    const int owner = of(param);
    if (owner == 0) continue;
    copy_state(
        job_,
        [&](Serializer& serializer) {
          if (job_.rank() == owner || job_.rank() == 0) optimizer.rule(param).serialize(serializer);
        },
        owner);
  }
}

}  // namespace catena::distributed
