#pragma once

#include <catena/core/serializer.hpp>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace catena {

/// The file formats for saving and loading, with the file name extensions that select them.
enum class FileFormat : std::uint8_t {
  npz,          ///< .npz
  npy,          ///< .npy, for one array
  safetensors,  ///< .safetensors
  hdf5,         ///< .h5 or .hdf5
  marshal,      ///< .marshal, red-chainer's
  pytorch,      ///< What `torch.save` writes, such as a .pt, .pth or .bin file. It can only be loaded.
  shards,       ///< The JSON index of a checkpoint in several files. It can only be loaded.
};

/// A function that renames or transforms arrays during a save or a load. It is called once for each array, with its key
/// in the file, and returns the entries that replace it: the same entry, other entries, or none.
using EntryConverter = std::function<std::map<std::string, Array>(const std::string& key, const Array& array)>;

/// Options for `save`, `save_arrays` and `save_array`.
struct SaveOptions {
  /// Whether the arrays are compressed. Only NPZ and HDF5 support compression.
  bool compress = false;
  /// The file format. By default the file name extension selects it.
  std::optional<FileFormat> format = {};
  /// The framework whose conventions the keys follow, in their names and in the numbering of a Sequential's layers.
  Naming naming = Naming::catena;
  /// A function that renames or transforms the arrays before they are written.
  EntryConverter convert = {};
  /// Whether each built-in link is stored as its twin in `torch.nn` is, such as attention with one `in_proj_weight`, so
  /// that PyTorch can load the file as a state dict. It implies PyTorch's naming.
  bool twin_layout = false;
};

/// Options for `load`, `load_arrays` and `load_array`.
struct LoadOptions {
  /// A key prefix that selects the part of the file to load, such as "predictor" for the model inside a Classifier.
  std::string path = {};
  /// Whether an entry that is missing, is only in the file or has another shape is a FileError. If false, the
  /// LoadReport lists such entries. A file in which nothing matches is always an error.
  bool strict = true;
  /// A predicate for the keys, relative to `path`, that are not loaded. They are no error even with `strict`.
  std::function<bool(const std::string& key)> ignore = {};
  /// The dtype of entries that NumPy stored as raw bytes, as it does for bfloat16.
  std::optional<Dtype> void_dtype = {};
  /// The framework whose conventions the file's keys follow. It is needed only if that cannot be detected, and then the
  /// error asks for it.
  std::optional<Naming> naming = {};
  /// A function that renames or transforms the file's arrays before they are loaded. It gets keys relative to `path`.
  EntryConverter convert = {};
};

/// The outcome of a `load`, as lists of keys relative to `LoadOptions::path`.
struct LoadReport {
  std::vector<std::string> loaded;   ///< The keys that were loaded.
  std::vector<std::string> missing;  ///< The keys that the object has and the file lacks.
  std::vector<std::string> extra;    ///< The keys that the file has and the object lacks.
  std::vector<std::string> skipped;  ///< The keys that were ignored, or whose shape or kind did not fit.
};

namespace detail {
using SerializeCall = std::function<void(Serializer&)>;
void save_object(const std::string& path, const SerializeCall& serialize, const SaveOptions& options);
/// What is loaded into, which decides what a failed load has to restore.
enum class LoadTarget : std::uint8_t { object, model, new_model };
LoadReport load_object(const std::string& path, const SerializeCall& serialize, const LoadOptions& options,
                       LoadTarget target = LoadTarget::object);
}  // namespace detail

/// Saves a link, an optimizer, a trainer or any other object with `serialize`. The save is atomic: an existing file is
/// replaced only once the new one is complete and on disk.
template <Serializable T>
void save(const std::string& path, const T& object, const SaveOptions& options = {}) {
  detail::save_object(path, [&](Serializer& serializer) { const_cast<T&>(object).serialize(serializer); }, options);
}

/// Loads a file into `object` in place, and initializes its lazy parameters from it. The format is detected from the
/// content, and floating-point values are cast to the object's dtype. A file that cannot be read or does not fit is a
/// FileError. If it throws, nothing has changed.
///
///     load("model.npz", model);
///     LoadReport report = load("classifier.npz", backbone, {.path = "predictor", .strict = false});
template <Serializable T>
LoadReport load(const std::string& path, T& object, const LoadOptions& options = {}) {
  constexpr bool is_model = requires { object.catena_class(); };
  return detail::load_object(
      path, [&](Serializer& serializer) { object.serialize(serializer); }, options,
      is_model ? detail::LoadTarget::model : detail::LoadTarget::object);
}

/// Saves arrays to one file, with their names as the keys.
void save_arrays(const std::string& path, const std::map<std::string, Array>& arrays, const SaveOptions& options = {});
/// Returns all numeric entries of a file by key, on the CPU. The array in an NPY file has the key "arr_0". An entry
/// that Catena cannot read is skipped with a warning, or is a FileError if no entry can be read.
std::map<std::string, Array> load_arrays(const std::string& path, const LoadOptions& options = {});

///@{
/// Saves or loads a file with a single array, such as an NPY file. `load_array` throws a FileError unless the file has
/// exactly one numeric entry.
void save_array(const std::string& path, const Array& array, const SaveOptions& options = {});
Array load_array(const std::string& path, const LoadOptions& options = {});
///@}

}  // namespace catena
