// Reads the JSON files that describe a published model, strictly: a setting that nobody asks for is an error.
#pragma once

#include <memory>
#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <vector>

#include "base/fail.hpp"

namespace catena::detail {

using Json = nlohmann::json;

/// One JSON object of a file. Its errors are FileErrors that name the file and the path to the setting. A setting that
/// is null counts as absent.
class Settings {
 public:
  /// Reads a file of up to 256 MB and 32 levels, in any encoding that `read_text` detects.
  static Settings read(const std::string& path);
  /// `origin` is what messages call the value.
  Settings(Json value, std::string origin);

  bool has(const std::string& key) const;
  /// Returns a setting as it is stored.
  const Json& at(const std::string& key) const;
  template <class T>
  T get(const std::string& key) const {
    return converted<T>(at(key), key);
  }
  template <class T>
  T get(const std::string& key, const T& fallback) const {
    return has(key) ? get<T>(key) : fallback;
  }
  /// Returns a size, which must be positive.
  std::int64_t size(const std::string& key, std::optional<std::int64_t> fallback = {}) const;
  /// Converts a part of the setting `key`.
  template <class T>
  T converted(const Json& value, const std::string& key) const {
    if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
      if (!value.is_number_integer() || !std::in_range<T>(value.get<std::int64_t>()))
        refuse(key, "must be an integer in range");
    }
    try {
      return value.get<T>();
    } catch (const Json::exception& error) {
      refuse(key, format("has the wrong form: {}", error.what()));
    }
  }

  /// Returns the object under `key`, or the objects in the list under it.
  Settings child(const std::string& key) const;
  std::vector<Settings> children(const std::string& key) const;
  std::vector<std::string> keys() const;

  /// Throws unless the setting is absent or has the only value that Catena implements.
  void expect(const std::string& key, const Json& value) const;
  /// Marks settings that do not affect any result. A key that ends in '*' stands for all that start so.
  void ignore(const std::vector<std::string>& keys) const;
  /// Throws if a setting was neither read nor ignored, unless it is false or empty. `advice` ends the message.
  void check_all_known(std::string_view advice = "") const;
  /// Throws an error that names the setting, and goes on with `fault`.
  [[noreturn]] void refuse(const std::string& key, std::string_view fault) const;
  /// Throws an error that quotes the setting's value as one that Catena does not implement.
  [[noreturn]] void refuse_value(const std::string& key) const;

 private:
  Settings(const Settings& parent, const Json& value, const std::string& key);

  std::shared_ptr<const Json> document_;
  const Json* object_;
  std::string origin_;
  std::string prefix_;
  mutable std::set<std::string> known_;
};

}  // namespace catena::detail
