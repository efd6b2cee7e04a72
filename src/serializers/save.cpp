#include <catena/serializers/files.hpp>

#include "base/fail.hpp"
#include "serializers/foreign/naming.hpp"
#include "serializers/foreign/translate.hpp"
#include "serializers/formats/formats.hpp"
#include "serializers/memory_archives.hpp"

namespace catena {

using namespace detail;

namespace {

void add_once(Entries& entries, const std::string& key, Entry entry) {
  if (!entries.emplace(key, std::move(entry)).second) fail<ValueError>("save: two entries would get the key '{}'", key);
}

Entries as_saved(const Entries& given, const SaveOptions& options) {
  Entries entries;
  for (const auto& [own_key, entry] : given) {
    const std::string key = foreign::stored_key(options.naming, own_key);
    const auto* array = std::get_if<Array>(&entry);
    if (array == nullptr || !array->defined()) {
      add_once(entries, key, entry);
      continue;
    }
    const Array value = foreign::stored_array(options.naming, *array);
    if (!options.convert) {
      add_once(entries, key, value);
      continue;
    }
    for (const auto& [new_key, result] : options.convert(key, value)) add_once(entries, new_key, result);
  }
  return entries;
}

}  // namespace

Contents detail::contents_of(const SerializeCall& serialize, const SaveOptions& options) {
  if (options.twin_layout && options.naming != Naming::catena && options.naming != Naming::pytorch)
    fail<ValueError>("save: twin_layout goes with PyTorch's naming, and no other");
  const Recorder recorder(serialize, options.twin_layout ? Naming::pytorch : options.naming);
  for (const std::string& key : recorder.order()) check_complete("save", key);
  if (options.twin_layout) {
    const Entries entries = foreign::in_twin_layout(recorder.entries(), recorder.translations());
    return {as_saved(entries, {.convert = options.convert}), std::nullopt, options.compress, true};
  }
  return {as_saved(recorder.entries(), options), options.naming, options.compress};
}

void detail::save_object(const std::string& path, const SerializeCall& serialize, const SaveOptions& options) {
  write_file(path, options.format, contents_of(serialize, options));
}

void save_arrays(const std::string& path, const std::map<std::string, Array>& arrays, const SaveOptions& options) {
  for (const auto& [key, array] : arrays) {
    if (!array.defined()) fail<ValueError>("save_arrays: '{}' is undefined", key);
  }
  write_file(path, options.format, {as_saved({arrays.begin(), arrays.end()}, options), std::nullopt, options.compress});
}

void save_array(const std::string& path, const Array& array, const SaveOptions& options) {
  save_arrays(path, {{npy_key, array}}, options);
}

}  // namespace catena
