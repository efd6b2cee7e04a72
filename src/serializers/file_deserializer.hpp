#pragma once

#include <catena/serializers/files.hpp>
#include <set>

#include "serializers/npz.hpp"

namespace catena::detail {

/// Matches an object's keys with a file's, and remembers what it overwrites.
class FileDeserializer final : public Deserializer {
 public:
  FileDeserializer(const NpzReader& file, const LoadOptions& options);

  bool exchange(const std::string& key, Array& value) override;
  bool exchange(const std::string& key, std::string& value) override;
  std::vector<std::string> keys(const std::string& prefix) const override { return file_.keys(prefix_ + prefix); }

  /// Throws if the file and the object did not match as closely as the options ask.
  LoadReport finish();
  /// Puts back the elements of the arrays that were loaded in place.
  void undo();

 private:
  std::optional<Entry> fetch(const std::string& key);
  bool mismatch(const std::string& key, const std::string& stored, const std::string& wanted);

  const NpzReader& file_;
  const LoadOptions& options_;
  std::string prefix_;
  std::set<std::string> asked_;
  LoadReport report_;
  std::vector<std::pair<Array, Array>> overwritten_;
};

/// `LoadOptions::path` as a prefix of keys: with a slash at its end and none at its start.
std::string key_prefix(std::string_view path);

}  // namespace catena::detail
