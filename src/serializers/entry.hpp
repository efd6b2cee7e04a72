#pragma once

#include <catena/core/array.hpp>
#include <map>
#include <string>
#include <variant>

#include "base/fail.hpp"
#include "interfaces/team.hpp"

namespace catena::detail {

/// What a file holds under one key. An undefined array is a value that was absent, such as a lazy parameter.
using Entry = std::variant<Array, std::string>;
using Entries = std::map<std::string, Entry>;

inline bool is_absent(const Entry& entry) {
  const auto* array = std::get_if<Array>(&entry);
  return array != nullptr && !array->defined();
}

/// Returns the keys of a sorted map that start with `prefix`, with the prefix removed.
template <class Map>
std::vector<std::string> keys_under(const Map& map, const std::string& prefix) {
  std::vector<std::string> keys;
  for (auto at = map.lower_bound(prefix); at != map.end() && at->first.starts_with(prefix); ++at) {
    keys.push_back(at->first.substr(prefix.size()));
  }
  return keys;
}

/// Throws a ValueError if `key` is that of an entry with which an object says that it holds only a part of its state.
inline void check_complete(std::string_view operation, const std::string& key) {
  if (key.ends_with(partial_state_key)) {
    fail<ValueError>(
        "{}: the optimizer's state is sharded over the ranks; call gather_state() on all of them, and then use rank "
        "0's",
        operation);
  }
}

}  // namespace catena::detail
