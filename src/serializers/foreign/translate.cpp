#include "serializers/foreign/translate.hpp"

#include <algorithm>
#include <ranges>

#include "serializers/foreign/naming.hpp"
#include "serializers/formats/file_reader.hpp"

namespace catena::detail::foreign {
namespace {

std::string dotted(const std::string& key) { return stored_key(Naming::pytorch, key); }

void add_translated(Entries& entries, const std::string& key, Entry entry) {
  if (!entries.emplace(key, std::move(entry)).second) fail<ValueError>("save: two entries would get the key '{}'", key);
}

void rearrange(Entries& entries, const Translation& translation) {
  std::vector<Array> ours;
  for (const std::string& key : translation.ours) {
    const auto found = entries.find(dotted(key));
    ours.push_back(found != entries.end() ? std::get<Array>(found->second) : Array());
  }
  if (std::ranges::none_of(ours, &Array::defined)) return;
  for (const std::string& key : translation.ours) entries.erase(dotted(key));
  const std::vector<Array> theirs = in_context(format("save: '{}' in PyTorch's layout", dotted(translation.theirs[0])),
                                               [&] { return translation.to_theirs(ours); });
  for (std::size_t i = 0; i < theirs.size(); ++i) add_translated(entries, dotted(translation.theirs[i]), theirs[i]);
}

}  // namespace

Entries in_twin_layout(const Entries& ours, const std::vector<Translation>& translations) {
  Entries entries;
  for (const auto& [key, entry] : ours) add_translated(entries, dotted(key), entry);
  for (const Translation& translation : std::views::reverse(translations)) {
    if (translation.only_loads) continue;
    if (translation.to_theirs) {
      rearrange(entries, translation);
      continue;
    }
    const std::string from = dotted(translation.ours[0]);
    for (const std::string& key : key_and_those_below(entries, from))
      add_translated(entries, dotted(translation.theirs[0]) + key.substr(from.size()), entries.extract(key).mapped());
  }
  return entries;
}

}  // namespace catena::detail::foreign
