#include "serializers/npz.hpp"

#include <zip.h>

#include <catena/core/creation.hpp>
#include <deque>
#include <filesystem>
#include <sstream>

#include "core/atomic_file.hpp"
#include "core/fail.hpp"
#include "core/storage.hpp"
#include "serializers/npy.hpp"

namespace catena::detail {
namespace {

constexpr std::int64_t format_version = 1;
constexpr std::string_view suffix = ".npy";
constexpr const char* reserved_prefix = "_catena/";
constexpr const char* version_key = "_catena/format_version";
constexpr const char* absent_key = "_catena/absent";
constexpr const char* bfloat16_key = "_catena/bfloat16";
// Deflate cannot shrink data more than this.
constexpr std::uint64_t highest_ratio = 1040;

using ZipArchive = std::unique_ptr<zip, void (*)(zip*)>;

ZipArchive open_zip(const std::string& path, int flags) {
  int code = 0;
  ZipArchive archive(zip_open(path.c_str(), flags, &code), zip_discard);
  if (archive) return archive;
  if (code == ZIP_ER_NOZIP) fail<FileError>("it is not an NPZ file, or is cut short");
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  const std::string reason = zip_error_strerror(&error);
  zip_error_fini(&error);
  throw FileError(reason);
}

// Moves what NPY cannot say into lists of keys, one a line.
Entries with_metadata(const Entries& entries, bool versioned) {
  Entries members;
  std::string absent;
  std::string bfloat16;
  for (const auto& [key, entry] : entries) {
    if (key.empty() || key.starts_with(reserved_prefix) ||
        key.find_first_of(std::string_view("\0\n", 2)) != std::string::npos) {
      fail<ValueError>("save: '{}' cannot be a key", key);
    }
    const auto* array = std::get_if<Array>(&entry);
    if (array != nullptr && !array->defined()) {
      absent += key + '\n';
      continue;
    }
    if (array != nullptr && array->dtype() == Dtype::bfloat16) bfloat16 += key + '\n';
    members.emplace(key, entry);
  }
  if (!absent.empty()) members[absent_key] = absent;
  if (!bfloat16.empty()) members[bfloat16_key] = bfloat16;
  if (versioned || members.empty()) members[version_key] = full({}, format_version, Dtype::int64);
  return members;
}

void add_member(zip* archive, const std::string& key, NpyEncoding& npy, bool compress) {
  std::vector<zip_buffer_fragment_t> pieces{{reinterpret_cast<zip_uint8_t*>(npy.head.data()), npy.head.size()}};
  if (npy.data.defined() && npy.data.size() > 0) {
    pieces.push_back(
        {reinterpret_cast<zip_uint8_t*>(host_bytes(npy.data)), static_cast<zip_uint64_t>(npy.data.nbytes())});
  }
  zip_source_t* source = zip_source_buffer_fragment(archive, pieces.data(), pieces.size(), 0);
  const zip_int64_t index =
      source == nullptr ? -1 : zip_file_add(archive, (key + std::string(suffix)).c_str(), source, ZIP_FL_ENC_UTF_8);
  if (index < 0) {
    zip_source_free(source);
    fail<FileError>("entry '{}': {}", key, zip_strerror(archive));
  }
  const auto member = static_cast<zip_uint64_t>(index);
  // Weights hardly compress, so the fastest level loses little. A fixed date makes equal content equal files.
  constexpr zip_uint16_t first_of_1980 = 0x21;
  if (zip_set_file_compression(archive, member, compress ? ZIP_CM_DEFLATE : ZIP_CM_STORE, compress ? 1 : 0) != 0 ||
      zip_file_set_dostime(archive, member, 0, first_of_1980, 0) != 0) {
    fail<FileError>("entry '{}': {}", key, zip_strerror(archive));
  }
}

}  // namespace

void write_npz(const std::string& path, const Entries& entries, bool versioned, bool compress) {
  const Entries members = with_metadata(entries, versioned);
  write_atomically(path, [&](const std::string& temporary) {
    std::deque<NpyEncoding> encodings;  // libzip reads them when it closes the archive
    ZipArchive archive = open_zip(temporary, ZIP_CREATE | ZIP_TRUNCATE);
    for (const auto& [key, entry] : members)
      add_member(archive.get(), key, encodings.emplace_back(encode_npy(entry)), compress);
    if (zip_close(archive.get()) != 0) throw FileError(zip_strerror(archive.get()));
    std::ignore = archive.release();
  });
}

NpzReader::NpzReader(const std::string& path, std::optional<Dtype> void_dtype)
    : archive_(nullptr, zip_discard), void_dtype_(void_dtype) {
  std::error_code error;
  file_size_ = std::filesystem::file_size(path, error);
  if (error) throw FileError(error.message());
  if (file_size_ == 0) fail<FileError>("the file is empty");
  archive_ = open_zip(path, ZIP_RDONLY);
  for (std::int64_t index = 0; index < zip_get_num_entries(archive_.get(), 0); ++index) {
    const char* name = zip_get_name(archive_.get(), static_cast<zip_uint64_t>(index), 0);
    if (name == nullptr) throw FileError(zip_strerror(archive_.get()));
    std::string key = name;
    if (key.ends_with('/')) continue;
    if (key.ends_with(suffix)) key.resize(key.size() - suffix.size());
    if (!members_.emplace(key, index).second) fail<FileError>("it has two entries '{}'", key);
  }
  read_metadata();
}

void NpzReader::read_metadata() {
  if (contains(version_key)) {
    const Entry entry = read(version_key);
    const auto* version = std::get_if<Array>(&entry);
    if (version == nullptr || !version->defined() || version->size() != 1)
      fail<FileError>("its format version is not a number");
    if (version->item<std::int64_t>() > format_version) {
      fail<FileError>("it has format version {}, but this Catena reads only up to {}; upgrade it",
                      version->item<std::int64_t>(), format_version);
    }
    members_.erase(version_key);
  }
  for (const std::string& key : take_key_list(absent_key)) members_.emplace(key, no_member);
  bfloat16_ = take_key_list(bfloat16_key);
}

std::set<std::string> NpzReader::take_key_list(const std::string& key) {
  std::set<std::string> keys;
  if (!contains(key)) return keys;
  const Entry entry = read(key);
  if (!std::holds_alternative<std::string>(entry)) fail<FileError>("entry '{}' is not text", key);
  std::istringstream lines(std::get<std::string>(entry));
  for (std::string line; std::getline(lines, line);) keys.insert(line);
  members_.erase(key);
  return keys;
}

Entry NpzReader::read(const std::string& key) const {
  const std::int64_t index = members_.at(key);
  if (index == no_member) return Array();
  try {
    return read_member(static_cast<std::uint64_t>(index), bfloat16_.contains(key) ? Dtype::bfloat16 : void_dtype_);
  } catch (const OutOfMemoryError&) {
    throw;
  } catch (const Error& error) {
    fail<FileError>("entry '{}': {}", key, error.what());
  }
}

Entry NpzReader::read_member(std::uint64_t index, std::optional<Dtype> void_dtype) const {
  zip_stat_t stat;
  if (zip_stat_index(archive_.get(), index, 0, &stat) != 0) throw FileError(zip_strerror(archive_.get()));
  if (stat.comp_size > file_size_ ||
      stat.size > stat.comp_size * (stat.comp_method == ZIP_CM_STORE ? 1 : highest_ratio)) {
    fail<FileError>("it claims {} bytes, more than the file can hold", stat.size);
  }
  const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> member(zip_fopen_index(archive_.get(), index, 0), zip_fclose);
  if (!member) throw FileError(zip_strerror(archive_.get()));

  const auto read_some = [&](std::span<std::byte> target) {
    const zip_int64_t got = zip_fread(member.get(), target.data(), std::min<std::size_t>(target.size(), 1U << 30U));
    if (got < 0) fail<FileError>("it is damaged: {}", zip_file_strerror(member.get()));
    return static_cast<std::size_t>(got);
  };
  const auto read_all = [&](std::span<std::byte> target) {
    while (!target.empty()) {
      const std::size_t got = read_some(target);
      if (got == 0) fail<FileError>("it is cut short");
      target = target.subspan(got);
    }
  };
  Entry entry = decode_npy(static_cast<std::int64_t>(stat.size), read_all, void_dtype);
  // libzip checks the CRC at the end of a member.
  std::byte rest[4096];
  while (read_some(rest) > 0) {
  }
  return entry;
}

}  // namespace catena::detail
