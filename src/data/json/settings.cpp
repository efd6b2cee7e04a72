#include "data/json/settings.hpp"

#include <catena/data/text.hpp>
#include <filesystem>

#include "base/path.hpp"
#include "base/text.hpp"

namespace catena::detail {
namespace {

bool is_deeper_than(const Json& value, int levels) {
  if (!value.is_structured()) return false;
  return levels == 0 || std::ranges::any_of(value, [&](const Json& part) { return is_deeper_than(part, levels - 1); });
}

}  // namespace

Settings Settings::read(const std::string& path) {
  constexpr std::uintmax_t longest_file = 256 << 20;
  constexpr int deepest = 32;
  if (std::error_code error; std::filesystem::file_size(native_path(path), error) > longest_file && !error)
    fail<FileError>("'{}' is longer than the limit of {} bytes", path, longest_file);
  const std::string text = datasets::read_text(path);
  if (text.starts_with("version https://git-lfs"))
    fail<FileError>("'{}' is a Git LFS pointer; run 'git lfs pull'", path);
  Json value;
  try {
    value = Json::parse(text);
  } catch (const Json::exception& error) {
    fail<FileError>("'{}' is not valid JSON: {}", path, displayable(std::string_view(error.what()).substr(0, 200)));
  }
  if (is_deeper_than(value, deepest)) fail<FileError>("'{}' has more than the limit of {} levels", path, deepest);
  return {std::move(value), path};
}

Settings::Settings(Json value, std::string origin)
    : document_(std::make_shared<const Json>(std::move(value))), object_(document_.get()), origin_(std::move(origin)) {
  if (!object_->is_object()) fail<FileError>("'{}' does not hold a JSON object", origin_);
}

Settings::Settings(const Settings& parent, const Json& value, const std::string& key)
    : document_(parent.document_), object_(&value), origin_(parent.origin_), prefix_(parent.prefix_ + key + '.') {
  if (!value.is_object()) parent.refuse(key, "must be an object");
}

bool Settings::has(const std::string& key) const { return object_->contains(key) && !object_->at(key).is_null(); }

const Json& Settings::at(const std::string& key) const {
  if (!has(key)) refuse(key, "is missing");
  known_.insert(key);
  return object_->at(key);
}

std::int64_t Settings::size(const std::string& key, std::optional<std::int64_t> fallback) const {
  const std::int64_t value = fallback && !has(key) ? *fallback : get<std::int32_t>(key);
  if (value < 1) refuse(key, "must be positive");
  return value;
}

Settings Settings::child(const std::string& key) const { return {*this, at(key), key}; }

std::vector<Settings> Settings::children(const std::string& key) const {
  if (!at(key).is_array()) refuse(key, "must be a list");
  std::vector<Settings> list;
  for (const Json& element : at(key)) list.push_back({*this, element, format("{}.{}", key, list.size())});
  return list;
}

std::vector<std::string> Settings::keys() const {
  std::vector<std::string> names;
  for (const auto& item : object_->items()) names.push_back(item.key());
  return names;
}

void Settings::expect(const std::string& key, const Json& value) const {
  if (has(key) && at(key) != value) refuse_value(key);
}

void Settings::ignore(const std::vector<std::string>& keys) const {
  for (const std::string& present : this->keys()) {
    const auto covers = [&](std::string_view key) {
      return key.ends_with('*') ? present.starts_with(key.substr(0, key.size() - 1)) : key == present;
    };
    if (std::ranges::any_of(keys, covers)) known_.insert(present);
  }
}

void Settings::check_all_known(std::string_view advice) const {
  for (const auto& [key, value] : object_->items()) {
    if (!known_.contains(key) && !value.empty() && value != false)
      refuse(key, format("is a setting that Catena does not implement{}", advice));
  }
}

void Settings::refuse(const std::string& key, std::string_view fault) const {
  fail<FileError>("in '{}', '{}' {}", origin_, displayable(prefix_ + key), fault);
}

void Settings::refuse_value(const std::string& key) const {
  refuse(key, format("is {}, which Catena does not implement", displayable(at(key).dump().substr(0, 100))));
}

}  // namespace catena::detail
