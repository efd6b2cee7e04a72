#pragma once

#include <catena/serializers/files.hpp>
#include <memory>

#include "serializers/formats/file_reader.hpp"

// The file formats. Their errors do not name the file, except those of `write_file`.
namespace catena::detail {

struct Contents {
  Entries entries = {};
  /// The naming of an object's keys, or nullopt for plain arrays. Only a file with a naming gets a format version.
  std::optional<Naming> naming = {};
  bool compress = false;
  /// Whether the file is to be just what PyTorch would write for the model's twin. It then has no naming.
  bool has_twin_layout = false;
};

/// Returns what `save` would write for an object. The arrays are the object's own, and not copies.
Contents contents_of(const SerializeCall& serialize, const SaveOptions& options);

std::string_view format_name(FileFormat kind);
std::optional<FileFormat> format_by_extension(const std::string& path);
FileFormat format_by_content(const std::string& path);

std::unique_ptr<FileReader> open_file(const std::string& path);
/// Writes to a temporary file, and replaces `path` atomically once that is complete.
void write_file(const std::string& path, std::optional<FileFormat> kind, Contents contents);
/// Reads a whole file, and returns the error message if it is damaged. A file that is merely unsupported does not count
/// as damaged.
std::optional<std::string> find_damage(const std::string& path);

inline constexpr const char* npy_key = "arr_0";

std::unique_ptr<FileReader> open_npz(const std::string& path);
std::unique_ptr<FileReader> open_npy(const std::string& path);
std::unique_ptr<FileReader> open_safetensors(const std::string& path);
std::unique_ptr<FileReader> open_hdf5(const std::string& path);
std::unique_ptr<FileReader> open_marshal(const std::string& path);
std::unique_ptr<FileReader> open_pytorch(const std::string& path);
std::unique_ptr<FileReader> open_shards(const std::string& path);

void write_npz(const std::string& path, Contents& contents);
void write_npy(const std::string& path, Contents& contents);
void write_safetensors(const std::string& path, Contents& contents);
void write_hdf5(const std::string& path, Contents& contents);
void write_marshal(const std::string& path, Contents& contents);

/// Whether a ZIP file is one of torch.save, and not NumPy's.
bool is_pytorch_zip(const std::string& path);
/// A ZIP file has no checksum over its members' names, but stores each name twice. This throws if the two differ.
void check_zip_directory(const std::string& path);

}  // namespace catena::detail
