#pragma once

#include <catena/core/serializer.hpp>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace catena {

struct SaveOptions {
  bool compress = false;
};

struct LoadOptions {
  /// The part of the file to load from, such as "predictor".
  std::string path = {};
  /// Whether entries that are missing, left over or of another shape are errors. No match at all always is.
  bool strict = true;
  /// Keys, below `path`, to leave alone.
  std::function<bool(const std::string& key)> ignore = {};
  /// The dtype of entries that NumPy stored as raw bytes, as it does for bfloat16.
  std::optional<Dtype> void_dtype = {};
};

/// What a load did, by key below `LoadOptions::path`.
struct LoadReport {
  std::vector<std::string> loaded;
  std::vector<std::string> missing;  ///< in the object only
  std::vector<std::string> extra;    ///< in the file only
  std::vector<std::string> skipped;  ///< ignored, or of another shape or kind
};

namespace detail {
using SerializeCall = std::function<void(Serializer&)>;
void save_object(const std::string& path, const SerializeCall& serialize, const SaveOptions& options);
LoadReport load_object(const std::string& path, const SerializeCall& serialize, const LoadOptions& options);
}  // namespace detail

/// Saves a link, an optimizer, a trainer or anything else with `serialize`. The extension picks the format: ".npz".
/// An existing file is replaced only once the new one is whole and on disk.
template <Serializable T>
void save(const std::string& path, const T& object, const SaveOptions& options = {}) {
  detail::save_object(path, [&](Serializer& serializer) { const_cast<T&>(object).serialize(serializer); }, options);
}

/// Loads in place, and fills what is lazy. Floating-point values take the object's dtype. If it throws, nothing has
/// changed.
template <Serializable T>
LoadReport load(const std::string& path, T& object, const LoadOptions& options = {}) {
  return detail::load_object(path, [&](Serializer& serializer) { object.serialize(serializer); }, options);
}

void save_arrays(const std::string& path, const std::map<std::string, Array>& arrays, const SaveOptions& options = {});
/// All numeric entries of a file, on the CPU.
std::map<std::string, Array> load_arrays(const std::string& path, const LoadOptions& options = {});

}  // namespace catena
