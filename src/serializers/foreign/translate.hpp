#pragma once

#include "interfaces/model_layout.hpp"
#include "serializers/entry.hpp"

namespace catena::detail::foreign {

/// Returns a model's entries with the keys and the layout of its twin in PyTorch.
Entries in_twin_layout(const Entries& ours, const std::vector<Translation>& translations);

/// Returns the keys of a sorted map that are `key` or, with PyTorch's dots, lie below it.
template <class Map>
std::vector<std::string> key_and_those_below(const Map& map, const std::string& key) {
  std::vector<std::string> keys = keys_under(map, key + '.');
  for (std::string& below : keys) below.insert(0, key + '.');
  if (map.contains(key)) keys.push_back(key);
  return keys;
}

}  // namespace catena::detail::foreign
