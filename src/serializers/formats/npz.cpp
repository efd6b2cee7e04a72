// An NPZ file is a ZIP archive with one member "<key>.npy" for each entry.
#include <deque>

#include "array/storage.hpp"
#include "base/fail.hpp"
#include "serializers/formats/elements.hpp"
#include "serializers/formats/formats.hpp"
#include "serializers/formats/metadata.hpp"
#include "serializers/formats/npy.hpp"
#include "zip/zip_archive.hpp"

namespace catena::detail {
namespace {

constexpr std::string_view member_suffix = ".npy";

void add_to_zip(zip* archive, const std::string& key, NpyEncoding& npy, bool compress) {
  std::vector<zip_buffer_fragment_t> pieces{{reinterpret_cast<zip_uint8_t*>(npy.head.data()), npy.head.size()}};
  if (npy.data.defined() && npy.data.size() > 0) {
    pieces.push_back(
        {reinterpret_cast<zip_uint8_t*>(host_bytes(npy.data)), static_cast<zip_uint64_t>(npy.data.nbytes())});
  }
  zip_source_t* source = zip_source_buffer_fragment(archive, pieces.data(), pieces.size(), 0);
  const zip_int64_t index =
      source == nullptr ? -1
                        : zip_file_add(archive, (key + std::string(member_suffix)).c_str(), source, ZIP_FL_ENC_UTF_8);
  if (index < 0) {
    zip_source_free(source);
    fail<FileError>("entry '{}': {}", key, zip_strerror(archive));
  }
  const auto member = static_cast<zip_uint64_t>(index);
  // Weights hardly compress, so the fastest level loses little. The date is fixed so that equal contents give identical
  // files.
  constexpr zip_uint16_t first_of_1980 = 0x21;
  if (zip_set_file_compression(archive, member, compress ? ZIP_CM_DEFLATE : ZIP_CM_STORE, compress ? 1 : 0) != 0 ||
      zip_file_set_dostime(archive, member, 0, first_of_1980, 0) != 0) {
    fail<FileError>("entry '{}': {}", key, zip_strerror(archive));
  }
}

class NpzReader final : public FileReader {
 public:
  explicit NpzReader(const std::string& path)
      : file_size_(static_cast<std::uint64_t>(InputFile(path).size())), archive_(open_zip(path, ZIP_RDONLY)) {
    for (std::size_t index = 0; std::cmp_less(index, zip_get_num_entries(archive_.get(), 0)); ++index) {
      const char* name = zip_get_name(archive_.get(), index, 0);
      if (name == nullptr) throw FileError(zip_strerror(archive_.get()));
      std::string key = name;
      if (key.ends_with('/')) continue;

      if (key.ends_with(member_suffix)) key.resize(key.size() - member_suffix.size());
      add_member(key, index);
    }
    read_metadata();
  }

 private:
  Entry read_member(std::size_t index, std::optional<Dtype> void_dtype) const override {
    const std::uint64_t size = checked_size(index);
    ZipMember member(archive_.get(), index);
    try {
      Entry entry = decode_npy(
          static_cast<std::int64_t>(size), [&](std::span<std::byte> target) { member.read(target); }, void_dtype);
      member.finish();
      return entry;
    } catch (const UnreadableEntry&) {
      member.finish();  // a damaged header must not pass for an unknown dtype
      throw;
    } catch (const FileError& error) {
      // An archive may hold other files beside its arrays.
      if (std::string_view(zip_get_name(archive_.get(), index, 0)).ends_with(member_suffix)) throw;
      throw UnreadableEntry(error.message());
    }
  }

  std::uint64_t checked_size(std::size_t index) const {
    zip_stat_t stat;
    if (zip_stat_index(archive_.get(), index, 0, &stat) != 0) throw FileError(zip_strerror(archive_.get()));
    // A large member that claims to compress better than weights do is inflated once to verify its size, before memory
    // is allocated for it.
    const bool is_doubtful = stat.size > (1U << 24U) && stat.size / 4 > stat.comp_size;
    if (stat.comp_size > file_size_ ||
        stat.size > stat.comp_size * (stat.comp_method == ZIP_CM_STORE ? 1 : highest_inflation) ||
        (is_doubtful && ZipMember(archive_.get(), index).finish() != stat.size)) {
      fail<FileError>("it claims {} bytes, more than the file holds", stat.size);
    }
    return stat.size;
  }

  std::uint64_t file_size_;
  ZipArchive archive_;
};

}  // namespace

std::unique_ptr<FileReader> open_npz(const std::string& path) { return std::make_unique<NpzReader>(path); }

void check_zip_directory(const std::string& path) { open_zip(path, ZIP_RDONLY | ZIP_CHECKCONS); }

void write_npz(const std::string& path, Contents& contents) {
  // Chainer needs a pickled None for an absent value. Other readers would refuse that, so they get a list of the absent
  // keys.
  if (contents.naming != Naming::chainer) metadata::list_absent(contents.entries);
  metadata::list_raw_arrays(contents.entries);
  // libzip does not write an empty archive, so a file without entries also gets the version.
  if (contents.naming || contents.entries.empty()) metadata::add_version(contents.entries, contents.naming);

  std::deque<NpyEncoding> encodings;  // libzip reads them when it closes the archive
  ZipArchive archive = open_zip(path, ZIP_CREATE | ZIP_TRUNCATE);
  for (const auto& [key, entry] : contents.entries)
    add_to_zip(archive.get(), key, encodings.emplace_back(encode_npy(entry)), contents.compress);
  if (zip_close(archive.get()) != 0) throw FileError(zip_strerror(archive.get()));
  std::ignore = archive.release();
}

}  // namespace catena::detail
