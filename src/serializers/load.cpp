#include <catena/serializers/files.hpp>

#include "base/fail.hpp"
#include "serializers/file_deserializer.hpp"
#include "serializers/foreign/naming.hpp"
#include "serializers/formats/formats.hpp"
#include "serializers/memory_archives.hpp"

namespace catena {

using namespace detail;

namespace {

template <class Read>
auto reading(const std::string& path, const Read& read) {
  return in_context(format("cannot load '{}'", path), [&] { return read(*open_file(path)); });
}

// A serialize method may act on each value as it arrives, so a load cannot check everything first. Instead, a load that
// fails is undone: the overwritten elements are restored, and then the object loads the state that was recorded before.
LoadReport load_or_undo(const FileReader& file, const SerializeCall& serialize, const LoadOptions& options,
                        Naming naming, LoadTarget target) {
  const Recorder before(serialize, Naming::catena);
  const auto run = [&](LargeParameters treatment) {
    FileDeserializer deserializer(file, options, naming, treatment);
    const auto undo = [&] {
      deserializer.undo();
      Restorer restorer(before.entries());
      run_on(serialize, restorer);
    };
    try {
      run_on(serialize, deserializer);
      LoadReport report = deserializer.finish();
      if (treatment == LargeParameters::untouched) undo();
      return report;
    } catch (...) {
      undo();
      throw;
    }
  };
  if (target == LoadTarget::new_model) return run(LargeParameters::overwritten);
  // Keeping the old weights of a large model would double its memory, so its load is rehearsed instead. A converter
  // rules that out, because it must be called only once for each entry.
  constexpr std::int64_t large_model_bytes = 32 << 20;
  if (target == LoadTarget::object || options.convert || before.parameter_bytes() < large_model_bytes)
    return run(LargeParameters::backed_up);
  run(LargeParameters::untouched);
  return in_context("it changed while it was loaded, so some weights may be overwritten",
                    [&] { return run(LargeParameters::rehearsed); });
}

}  // namespace

LoadReport detail::load_object(const std::string& path, const SerializeCall& serialize, const LoadOptions& options,
                               LoadTarget target) {
  return reading(path, [&](const FileReader& file) {
    return foreign::load_with_naming(file, serialize, options, [&](Naming naming) {
      return load_or_undo(file, serialize, options, naming, target);
    });
  });
}

std::map<std::string, Array> load_arrays(const std::string& path, const LoadOptions& options) {
  return reading(path, [&](const FileReader& file) {
    Selection selection(file, options, foreign::naming_of_path(file, options));
    if (!options.path.empty() && selection.unused_keys().empty())
      fail<FileError>("it has no entry under '{}'", selection.whole_key(""));
    return selection.take_arrays();
  });
}

Array load_array(const std::string& path, const LoadOptions& options) {
  const std::map<std::string, Array> arrays = load_arrays(path, options);
  if (arrays.size() != 1)
    fail<FileError>("cannot load '{}' as one array: it has {} numeric entries", path, arrays.size());
  return arrays.begin()->second;
}

}  // namespace catena
