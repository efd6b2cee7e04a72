#pragma once

#include <catena/serializers/files.hpp>
#include <unordered_set>

#include "serializers/selection.hpp"

namespace catena::detail {

/// What a load does with the large parameters of a model, once it has read and checked their entries.
enum class LargeParameters : std::uint8_t {
  backed_up,    ///< It overwrites them, and keeps the old elements for `undo`, as it does for every other array.
  untouched,    ///< It leaves them as they are. This rehearses the load.
  overwritten,  ///< It overwrites them for good.
  rehearsed,    ///< It overwrites them for good, after a rehearsal that has given all warnings.
};

/// Loads an object from a file. It matches their keys, and keeps what it overwrites so that a failed load can be
/// undone.
class FileDeserializer final : public Deserializer {
 public:
  FileDeserializer(const FileReader& file, const LoadOptions& options, Naming naming, LargeParameters treatment);

  Naming naming() const override { return naming_; }
  bool exchange(const std::string& key, Array& value) override;
  bool exchange(const std::string& key, std::string& value) override;
  std::vector<std::string> keys(const std::string& prefix) const override { return stored_.keys(prefix); }
  void skip(const std::string& key) override;
  void expect_model(const ModelLayout& layout) override;

  /// Throws if the file and the object did not match as closely as the options ask.
  LoadReport finish();
  /// Restores the elements of the arrays that were loaded in place.
  void undo();

 private:
  std::optional<Entry> fetch(const std::string& key);
  bool mismatch(const std::string& key, const std::string& stored, const std::string& wanted);
  void overwrite(const std::string& key, const Array& target, Array stored);

  const FileReader& file_;
  const LoadOptions& options_;
  Naming naming_;
  LargeParameters treatment_;
  std::unordered_set<const ArrayBody*> large_parameters_;  // empty if they are backed up
  bool has_read_much_ = false;
  Selection stored_;
  std::vector<std::string> asked_;
  std::vector<std::string> nil_;
  std::pair<std::string, Array> last_lazy_;  // the entry that the last call gave to a lazy value
  LoadReport report_;
  std::vector<std::pair<Array, Array>> overwritten_;
};

}  // namespace catena::detail
