#include "serializers/selection.hpp"

#include <algorithm>
#include <catena/core/warning.hpp>

#include "base/fail.hpp"
#include "serializers/foreign/naming.hpp"
#include "serializers/foreign/translate.hpp"

namespace catena::detail {

using foreign::comparable_key;

namespace {

// Returns the path with no leading slash and, unless it is empty, with a trailing one.
std::string key_prefix(std::string_view path) {
  while (path.starts_with('/')) path.remove_prefix(1);
  return path.empty() || path.ends_with('/') ? std::string(path) : std::string(path) + '/';
}

}  // namespace

Selection::Selection(const FileReader& file, const LoadOptions& options, Naming naming)
    : file_(file), options_(options), naming_(naming), prefix_(comparable_key(naming, key_prefix(options.path))) {
  for (const std::string& file_key : file.keys()) {
    if (!comparable_key(naming, file_key).starts_with(prefix_)) continue;
    const std::string key = file_key.substr(prefix_.size());
    options.convert && !is_ignored(key) ? add_converted(key, file_key) : add({key, file_key});
  }
  // If the path names a single entry that cannot be read, such as a pickled model, the reason is the best error.
  if (const std::string whole = prefix_.substr(0, prefix_.size() - 1); items_.empty() && file.contains(whole))
    file.read(whole, options.void_dtype);
}

Entry Selection::read(const Item& item) const {
  if (item.translated) return item.translated();
  return item.converted.defined() || item.file_key.empty() ? item.converted
                                                           : file_.read(item.file_key, options_.void_dtype);
}

void Selection::rename(const std::string& theirs, const std::string& ours) {
  if (!foreign::key_and_those_below(items_, ours).empty()) return;
  for (const std::string& key : foreign::key_and_those_below(items_, theirs)) {
    if (!is_ignored(items_.at(key).key)) items_.emplace(ours + key.substr(theirs.size()), items_.extract(key).mapped());
  }
}

bool Selection::applies(const Translation& translation) const {
  const auto is_stored = [&](const std::string& key) {
    return contains(key) && !is_ignored(items_.at(comparable_key(naming_, key)).key);
  };
  const auto is_only_ours = [&](const std::string& key) {
    return contains(key) && std::ranges::count(translation.theirs, key) == 0;
  };
  if (!std::ranges::all_of(std::span(translation.theirs).first(translation.required), is_stored) ||
      std::ranges::any_of(translation.ours, is_only_ours)) {
    return false;
  }
  if (!translation.is_theirs) return true;
  // Catena's own files and the results of a converter have Catena's layout.
  const Entry entry = read(items_.at(comparable_key(naming_, translation.theirs[0])));
  const auto* array = std::get_if<Array>(&entry);
  return array != nullptr && array->defined() && translation.is_theirs(*array, !file_.naming() && !options_.convert);
}

void Selection::translate(const Translation& translation) {
  if (translation.ours.empty()) {
    for (const std::string& key : foreign::key_and_those_below(items_, comparable_key(naming_, translation.theirs[0])))
      items_.erase(key);
    return;
  }
  if (!translation.to_ours) {
    rename(comparable_key(naming_, translation.theirs[0]), comparable_key(naming_, translation.ours[0]));
    return;
  }
  if (!applies(translation)) return;
  std::vector<Item> sources;
  for (const std::string& key : translation.theirs) {
    const auto source = items_.extract(comparable_key(naming_, key));
    sources.push_back(source ? source.mapped() : Item());
  }
  // All results are computed at once, and each is kept until it is taken.
  const auto results = std::make_shared<std::vector<Array>>(translation.ours.size());
  const auto compute = [this, sources, to_ours = translation.to_ours] {
    std::vector<Array> arrays;
    for (const Item& source : sources) {
      const Entry entry = read(source);
      if (!std::holds_alternative<Array>(entry)) fail<FileError>("'{}' is text in the file", source.key);
      arrays.push_back(std::get<Array>(entry));
    }
    return in_entry(sources[0].key, [&] { return to_ours(arrays); });
  };
  for (std::size_t i = 0; i < results->size(); ++i) {
    const auto take_result = [results, compute, i] {
      if (!(*results)[i].defined()) *results = compute();
      return std::exchange((*results)[i], {}).copy();
    };
    add({.key = comparable_key(naming_, translation.ours[i]), .file_key = {}, .translated = take_result});
  }
}

void Selection::add(const Item& item) {
  const auto [place, is_new] = items_.try_emplace(comparable_key(naming_, item.key), item);
  if (is_new || is_ignored(item.key)) return;
  if (!is_ignored(place->second.key))
    fail<FileError>("'{}' and '{}' stand for the same key", place->second.key, item.key);
  place->second = item;
}

void Selection::add_converted(const std::string& key, const std::string& file_key) {
  Entry entry;
  try {
    entry = file_.read(file_key, options_.void_dtype);
  } catch (const StringArray& error) {
    warn(format("load: {}, and is left out", error.what()));
    return;
  } catch (const UnreadableEntry&) {  // NOLINT(bugprone-empty-catch): it keeps its key, and throws again if it is taken
  }
  const auto* array = std::get_if<Array>(&entry);
  if (array == nullptr || !array->defined()) {
    add({key, file_key});
    return;
  }
  for (auto& [new_key, result] : in_entry(file_key, [&] { return options_.convert(key, *array); })) {
    if (!result.defined()) fail<FileError>("convert made '{}' of '{}', but as an undefined array", new_key, file_key);
    // The results may be views of each other, or of the caller's arrays.
    add({new_key, {}, result.copy()});
  }
}

bool Selection::contains(const std::string& key) const { return items_.contains(comparable_key(naming_, key)); }

std::vector<std::string> Selection::keys(const std::string& prefix) const {
  return foreign::with_slashes(naming_, keys_under(items_, comparable_key(naming_, prefix)));
}

std::vector<std::string> Selection::unused_keys() const {
  std::vector<std::string> unused;
  for (const auto& [comparable, item] : items_) {
    if (!item.is_used) unused.push_back(item.key);
  }
  return unused;
}

std::string Selection::whole_key(const std::string& key) const { return prefix_ + foreign::stored_key(naming_, key); }

Entry Selection::take(const std::string& key) {
  Item& item = items_.at(comparable_key(naming_, key));
  if (!item.taken_as.empty() && item.taken_as != key)
    fail<FileError>("'{}' and '{}' of the object would both be loaded from '{}'", item.taken_as, key, item.key);
  item.taken_as = key;
  item.is_used = true;
  Entry entry = read(item);
  item.converted = Array();
  return entry;
}

std::map<std::string, Array> Selection::take_arrays() {
  std::map<std::string, Array> arrays;
  std::vector<std::string> unreadable;
  for (const std::string& key : unused_keys()) {
    if (is_ignored(key)) continue;
    try {
      const Entry entry = take(key);
      if (std::holds_alternative<Array>(entry) && !is_absent(entry)) arrays[key] = std::get<Array>(entry);
    } catch (const StringArray& error) {
      warn(format("load: {}, and is left out", error.what()));
    } catch (const UnreadableEntry& error) {
      unreadable.emplace_back(error.what());
    }
  }
  if (arrays.empty() && !unreadable.empty()) throw FileError(unreadable.front());
  for (const std::string& reason : unreadable) warn(format("load: {}; it is left out", reason));
  return arrays;
}

void Selection::pass_over(const std::string& key) {
  if (const auto found = items_.find(comparable_key(naming_, key)); found != items_.end()) found->second.is_used = true;
}

}  // namespace catena::detail
