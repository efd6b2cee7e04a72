#include "serializers/file_deserializer.hpp"

#include <algorithm>

#include "core/elementwise.hpp"
#include "core/fail.hpp"
#include "core/reduction.hpp"

namespace catena::detail {
namespace {

std::string describe(const Entry& entry) {
  const auto* array = std::get_if<Array>(&entry);
  if (array == nullptr) return "text";
  return array->defined() ? format("{} of shape {}", array->dtype(), array->shape()) : "not initialized";
}

// Floating-point values may change width. Anything else has to arrive unchanged.
bool fits(const Array& stored, const Array& target) {
  if (stored.shape() != target.shape() || (is_floating(stored.dtype()) && !is_floating(target.dtype()))) return false;
  if (stored.dtype() == target.dtype() || is_floating(target.dtype())) return true;
  const Array changed = map(Formula::not_equal, {stored, stored.astype(target.dtype())}, Dtype::int64);
  return reduce_all(Reduction::sum, changed).item<std::int64_t>() == 0;
}

std::string list(const std::vector<std::string>& keys) {
  constexpr std::size_t shown = 5;
  std::string text;
  for (std::size_t i = 0; i < std::min(keys.size(), shown); ++i) text += format("{}'{}'", i == 0 ? "" : ", ", keys[i]);
  if (keys.size() > shown) text += format(" and {} more", keys.size() - shown);
  return text.empty() ? "nothing" : text;
}

}  // namespace

std::string key_prefix(std::string_view path) {
  while (path.starts_with('/')) path.remove_prefix(1);
  return path.empty() || path.ends_with('/') ? std::string(path) : std::string(path) + '/';
}

FileDeserializer::FileDeserializer(const NpzReader& file, const LoadOptions& options)
    : file_(file), options_(options), prefix_(key_prefix(options.path)) {}

std::optional<Entry> FileDeserializer::fetch(const std::string& key) {
  asked_.insert(key);
  if (options_.ignore && options_.ignore(key)) {
    report_.skipped.push_back(key);
  } else if (!file_.contains(prefix_ + key)) {
    report_.missing.push_back(key);
  } else {
    return file_.read(prefix_ + key);
  }
  return std::nullopt;
}

bool FileDeserializer::mismatch(const std::string& key, const std::string& stored, const std::string& wanted) {
  if (options_.strict) {
    fail<FileError>("'{}' is {} in the file but {} in the object; to skip such entries, load with {{.strict = false}}",
                    prefix_ + key, stored, wanted);
  }
  report_.skipped.push_back(key);
  return false;
}

bool FileDeserializer::exchange(const std::string& key, Array& value) {
  const std::optional<Entry> entry = fetch(key);
  if (!entry) return false;
  const auto* stored = std::get_if<Array>(&*entry);
  if (stored == nullptr || (value.defined() && !(stored->defined() && fits(*stored, value)))) {
    return mismatch(key, describe(*entry), describe(value));
  }
  if (value.defined()) {
    Array old = value.copy();
    value.copy_from(*stored);
    overwritten_.emplace_back(value, std::move(old));
  } else {
    value = *stored;
  }
  report_.loaded.push_back(key);
  return true;
}

bool FileDeserializer::exchange(const std::string& key, std::string& value) {
  const std::optional<Entry> entry = fetch(key);
  if (!entry) return false;
  if (!std::holds_alternative<std::string>(*entry)) return mismatch(key, describe(*entry), "text");
  value = std::get<std::string>(*entry);
  report_.loaded.push_back(key);
  return true;
}

LoadReport FileDeserializer::finish() {
  for (const std::string& key : file_.keys(prefix_)) {
    if (asked_.contains(key)) continue;
    (options_.ignore && options_.ignore(key) ? report_.skipped : report_.extra).push_back(key);
  }
  const bool differs = !report_.missing.empty() || !report_.extra.empty();
  if (report_.loaded.empty() && (differs || !report_.skipped.empty())) {
    fail<FileError>("no entry matches: the object has {} and the file has {}; choose a part of it with {{.path = ...}}",
                    list({asked_.begin(), asked_.end()}), list(file_.keys("")));
  }
  if (options_.strict && differs) {
    fail<FileError>("missing from the file: {}; only in the file: {}; to load what matches, use {{.strict = false}}",
                    list(report_.missing), list(report_.extra));
  }
  return report_;
}

void FileDeserializer::undo() {
  for (; !overwritten_.empty(); overwritten_.pop_back())
    overwritten_.back().first.copy_from(overwritten_.back().second);
}

}  // namespace catena::detail
