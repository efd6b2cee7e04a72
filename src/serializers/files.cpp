#include <algorithm>
#include <catena/serializers/files.hpp>
#include <cctype>

#include "core/fail.hpp"
#include "serializers/file_deserializer.hpp"
#include "serializers/memory_archives.hpp"
#include "serializers/npz.hpp"

namespace catena {

using namespace detail;

namespace {

void write_entries(const std::string& path, const Entries& entries, bool versioned, const SaveOptions& options) {
  std::string lower = path;
  std::ranges::transform(lower, lower.begin(),
                         [](unsigned char letter) { return static_cast<char>(std::tolower(letter)); });
  if (!lower.ends_with(".npz"))
    fail<FileError>("cannot write '{}': the name must end in .npz, which picks the format", path);
  write_npz(path, entries, versioned, options.compress);
}

void run(const SerializeCall& serialize, Archive& archive) {
  Serializer serializer(archive);
  serialize(serializer);
}

template <class Read>
auto reading(const std::string& path, const LoadOptions& options, const Read& read) {
  try {
    return read(NpzReader(path, options.void_dtype));
  } catch (const OutOfMemoryError&) {
    throw;
  } catch (const Error& error) {
    fail<FileError>("cannot load '{}': {}", path, error.what());
  }
}

}  // namespace

void detail::save_object(const std::string& path, const SerializeCall& serialize, const SaveOptions& options) {
  Recorder recorder;
  run(serialize, recorder);
  write_entries(path, recorder.entries(), true, options);
}

// A serialize method may act on each value as it arrives, so values cannot wait for the end. Instead, a load that
// fails is undone: the overwritten elements go back, and then the object loads what it saved a moment ago.
LoadReport detail::load_object(const std::string& path, const SerializeCall& serialize, const LoadOptions& options) {
  Recorder before;
  run(serialize, before);
  return reading(path, options, [&](const NpzReader& file) {
    FileDeserializer deserializer(file, options);
    try {
      run(serialize, deserializer);
      return deserializer.finish();
    } catch (...) {
      deserializer.undo();
      Restorer restorer(before.entries());
      run(serialize, restorer);
      throw;
    }
  });
}

void save_arrays(const std::string& path, const std::map<std::string, Array>& arrays, const SaveOptions& options) {
  for (const auto& [key, array] : arrays) {
    if (!array.defined()) fail<ValueError>("save_arrays: '{}' is undefined", key);
  }
  write_entries(path, {arrays.begin(), arrays.end()}, false, options);
}

std::map<std::string, Array> load_arrays(const std::string& path, const LoadOptions& options) {
  return reading(path, options, [&](const NpzReader& file) {
    const std::string prefix = key_prefix(options.path);
    const std::vector<std::string> keys = file.keys(prefix);
    if (keys.empty() && !prefix.empty()) fail<FileError>("it has no entry under '{}'", prefix);
    std::map<std::string, Array> arrays;
    for (const std::string& key : keys) {
      if (options.ignore && options.ignore(key)) continue;
      const Entry entry = file.read(prefix + key);
      if (const auto* array = std::get_if<Array>(&entry); array != nullptr && array->defined()) arrays[key] = *array;
    }
    return arrays;
  });
}

}  // namespace catena
