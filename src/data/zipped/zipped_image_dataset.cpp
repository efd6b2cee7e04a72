#include <mutex>

#include "base/text.hpp"
#include "data/images/codecs.hpp"
#include "data/images/image_list.hpp"
#include "zip/zip_archive.hpp"

namespace catena::datasets {

using namespace detail;

struct ZippedImageDataset::Archive {
  explicit Archive(const std::string& file) : path(file), handle(open_named(file)) {
    std::vector<std::string> all;
    for (std::size_t i = 0; std::cmp_less(i, zip_get_num_entries(handle.get(), 0)); ++i) {
      const char* name = zip_get_name(handle.get(), i, 0);
      if (name == nullptr) fail<FileError>("cannot read '{}': {}", path, zip_strerror(handle.get()));
      all.emplace_back(name);
    }
    members = choose_images(all, path);
    for (const std::size_t member : members) names.push_back(all[member]);
  }

  static ZipArchive open_named(const std::string& file) try {
    return open_zip(file, ZIP_RDONLY);
  } catch (const FileError& error) {
    fail<FileError>("cannot read '{}': {}", file, error.message());
  }

  std::string bytes_of(std::size_t member, const std::string& name) try {
    constexpr std::uint64_t most_bytes = std::uint64_t{1} << 30U;
    const std::scoped_lock lock(mutex);
    zip_stat_t stat;
    if (zip_stat_index(handle.get(), member, 0, &stat) != 0) throw FileError(zip_strerror(handle.get()));
    if (stat.size > most_bytes) fail<FileError>("it has {} bytes, and the limit is 1 GB", stat.size);
    std::string bytes(stat.size, '\0');
    ZipMember reader(handle.get(), member);
    reader.read(std::as_writable_bytes(std::span(bytes)));
    if (reader.finish() != 0) throw FileError("it is longer than the archive's directory says");
    return bytes;
  } catch (const FileError& error) {
    fail<FileError>("cannot read the image '{}': {}", name, error.message());
  }

  std::string path;
  ZipArchive handle;
  std::mutex mutex;  // libzip lets one thread at a time use an archive
  std::vector<std::size_t> members;
  std::vector<std::string> names;
};

ZippedImageDataset::ZippedImageDataset(const std::string& path, const ImageOptions& options)
    : ZippedImageDataset(std::make_shared<Archive>(path), options) {}

ZippedImageDataset::ZippedImageDataset(const std::shared_ptr<Archive>& archive, const ImageOptions& options)
    : Dataset(std::ssize(archive->names),
              [archive, options](std::int64_t index) {
                const auto at = static_cast<std::size_t>(index);
                const std::string name = archive->path + "/" + displayable(archive->names[at]);
                return Example{images::image_from_bytes(archive->bytes_of(archive->members[at], name), name, options)};
              }),
      archive_(archive) {}

const std::vector<std::string>& ZippedImageDataset::names() const noexcept { return archive_->names; }

}  // namespace catena::datasets
