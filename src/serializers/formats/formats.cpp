#include "serializers/formats/formats.hpp"

#include <algorithm>
#include <array>

#include "base/fail.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "platform/file.hpp"
#include "platform/whole_file.hpp"
#include "serializers/formats/metadata.hpp"

namespace catena::detail {
namespace {

struct Format {
  std::string_view name;
  std::string_view magic;
  std::unique_ptr<FileReader> (*open)(const std::string&);
  void (*write)(const std::string&, Contents&);
};

// In the order of FileFormat. The last two cannot be written.
constexpr std::array<Format, 7> formats{{{"npz", "PK", open_npz, write_npz},
                                         {"npy", "\x93NUMPY", open_npy, write_npy},
                                         {"safetensors", "", open_safetensors, write_safetensors},
                                         {"hdf5", "\x89HDF\r\n\x1a\n", open_hdf5, write_hdf5},
                                         {"marshal", "\x04\x08", open_marshal, write_marshal},
                                         {"pytorch", "\x80", open_pytorch, nullptr},
                                         {"shards", "", open_shards, nullptr}}};

// JSON may have a byte-order mark and white space before its brace.
bool is_json_object(std::string_view start) {
  return trimmed(start.substr(start.starts_with("\ufeff") ? 3 : 0)).starts_with('{');
}

const Format& format_of(FileFormat kind) { return formats.at(static_cast<std::size_t>(kind)); }

// A safetensors file starts with a 64-bit length, which may look like another format's magic number. So this checks the
// upper half of the length, which is zero within the limits, and the brace that opens the header.
bool is_safetensors(std::string_view start) {
  return start.size() > 8 && start.substr(4, 5) == std::string_view("\0\0\0\0{", 5);
}

// HDF5 allows a user block of 512, 1024, ... bytes before its signature. MATLAB's files have one.
bool has_late_hdf5_signature(const InputFile& file) {
  const std::string_view magic = format_of(FileFormat::hdf5).magic;
  for (std::int64_t offset = 512; offset + std::ssize(magic) <= file.size(); offset *= 2) {
    if (file.text(offset, std::ssize(magic)) == magic) return true;
  }
  return false;
}

void check_key(const std::string& key) {
  if (key.empty() || key.ends_with('/') || key.starts_with(metadata::prefix) ||
      key.find_first_of(std::string_view("\0\n", 2)) != std::string::npos) {
    fail<ValueError>("save: '{}' cannot be a key", key);
  }
}

}  // namespace

std::string_view format_name(FileFormat kind) { return format_of(kind).name; }

std::optional<FileFormat> format_by_extension(const std::string& path) {
  const std::string name = lower_ascii(path_text(native_path(path).filename()));
  if (name.ends_with(".h5")) return FileFormat::hdf5;
  const auto* found = std::ranges::find_if(
      formats, [&](const Format& f) { return f.write != nullptr && name.ends_with(format(".{}", f.name)); });
  return found == formats.end() ? std::nullopt : std::optional(static_cast<FileFormat>(found - formats.begin()));
}

FileFormat format_by_content(const std::string& path) {
  const InputFile file(path);
  if (file.size() == 0) fail<FileError>("the file is empty");
  const std::string start = file.text(0, std::min<std::int64_t>(file.size(), 64));
  if (is_safetensors(start)) return FileFormat::safetensors;
  if (start.starts_with("PK") && is_pytorch_zip(path)) return FileFormat::pytorch;
  const auto* found =
      std::ranges::find_if(formats, [&](const Format& f) { return !f.magic.empty() && start.starts_with(f.magic); });
  if (found != formats.end()) return static_cast<FileFormat>(found - formats.begin());
  if (has_late_hdf5_signature(file)) return FileFormat::hdf5;
  if (is_json_object(start) && start.find('\0') == std::string::npos) return FileFormat::shards;
  if (start.size() > 8 && start[8] == '{') return FileFormat::safetensors;
  if (start.starts_with("version https://git-lfs")) fail<FileError>("it is a Git LFS pointer; run 'git lfs pull'");
  fail<FileError>("it is not an NPZ, NPY, safetensors, PyTorch, HDF5 or Marshal file");
}

std::unique_ptr<FileReader> open_file(const std::string& path) { return format_of(format_by_content(path)).open(path); }

void write_file(const std::string& path, std::optional<FileFormat> kind, Contents contents) {
  if (!kind) kind = format_by_extension(path);
  if (!kind) {
    fail<FileError>(
        "cannot write '{}': the name must end in .npz, .npy, .safetensors, .h5, .hdf5 or .marshal, unless a format is "
        "given",
        path);
  }
  if (format_of(*kind).write == nullptr)
    fail<FileError>("cannot write '{}': Catena only reads that format; PyTorch can load safetensors", path);
  for (const auto& [key, entry] : contents.entries) check_key(key);
  write_atomically(path, [&](const std::string& temporary) { format_of(*kind).write(temporary, contents); });
}

std::optional<std::string> find_damage(const std::string& path) {
  try {
    const std::unique_ptr<FileReader> file = open_file(path);
    for (const std::string& key : file->keys()) file->read(key);
    if (format_by_content(path) == FileFormat::npz) check_zip_directory(path);
  } catch (const UnsupportedFile&) {
    return std::nullopt;
  } catch (const FileError& error) {
    return error.what();
  }
  return std::nullopt;
}

}  // namespace catena::detail
