#include "platform/whole_file.hpp"

#include <cerrno>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <random>
#include <system_error>

#include "base/fail.hpp"
#include "base/immovable.hpp"
#include "base/path.hpp"
#include "platform/file.hpp"
#include "platform/system.hpp"

namespace catena::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view temporary_prefix = ".catena-";

void throw_if(std::error_code error) {
  if (error) throw FileError(error.message());
}

// Follows symbolic links to the file that they name, which need not exist yet.
fs::path final_target(const fs::path& path) {
  std::error_code error;
  std::error_code absent;
  fs::path target = fs::weakly_canonical(fs::absolute(path, error), error);
  for (int links = 0; !error && fs::is_symlink(target, absent); ++links) {
    if (links == 40) throw_if(std::make_error_code(std::errc::too_many_symbolic_link_levels));
    target = fs::weakly_canonical(target.parent_path() / fs::read_symlink(target, error), error);
  }
  throw_if(error);
  return target;
}

// A path for a temporary file. The destructor removes the file, unless it has been renamed.
class TemporaryFile : Immovable {
 public:
  // Processes on other machines may share the folder and have the same id, so the name has a random part.
  explicit TemporaryFile(const fs::path& folder)
      : path_(folder / format("{}{}-{}.tmp", temporary_prefix, os::process_id(), std::random_device()())) {}
  ~TemporaryFile() {
    std::error_code absent;
    fs::remove(path_, absent);
  }

  const fs::path& path() const noexcept { return path_; }

 private:
  fs::path path_;
};

using WriteFile = std::function<void(const std::string&)>;

void replace_regular_file(const fs::path& target, const WriteFile& write) {
  std::error_code error;
  fs::create_directories(target.parent_path(), error);
  throw_if(error);
  os::check_writable(target);  // renaming needs only the folder's permission, so it would replace even such a file
  const TemporaryFile temporary(target.parent_path());
  write(path_text(temporary.path()));
  os::replace_file(temporary.path(), target);
}

// Writes to a pipe or a device, which renaming would replace with a regular file.
void send_to_stream(const fs::path& path, const WriteFile& write) {
  std::error_code error;
  const TemporaryFile temporary(fs::temp_directory_path(error));
  throw_if(error);
  write(path_text(temporary.path()));
  std::ifstream source(temporary.path(), std::ios::binary);
  std::ofstream stream(path, std::ios::binary);
  if (source.peek() != EOF) stream << source.rdbuf();
  if (!stream.flush() || source.peek() != EOF) throw FileError(std::generic_category().message(errno));
}

}  // namespace

void write_atomically(const std::string& path, const WriteFile& write) {
  try {
    std::error_code absent;
    const fs::path file = native_path(path);
    fs::is_other(file, absent) ? send_to_stream(file, write) : replace_regular_file(final_target(file), write);
  } catch (const FileError& failure) {
    fail<FileError>("cannot write '{}': {}", path, failure.message());
  }
}

void remove_abandoned_files(const std::string& folder) {
  std::error_code error;
  for (fs::directory_iterator at(native_path(folder.empty() ? "." : folder), error), end; at != end;
       at.increment(error)) {
    const std::string name = path_text(at->path().filename());
    if (!name.starts_with(temporary_prefix) || name.find(".tmp") == std::string::npos) continue;
    std::int32_t writer = 0;
    std::from_chars(name.data() + temporary_prefix.size(), name.data() + name.size(), writer);
    if (writer > 0 && !os::has_process(writer)) fs::remove(at->path(), error);
  }
}

std::string read_whole_file(const std::string& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(os::open_stream(native_path(path), 'r'), std::fclose);
  if (!file) fail<FileError>("cannot open '{}': {}", path, std::generic_category().message(errno));
  std::error_code unknown;
  const std::uintmax_t expected = fs::file_size(native_path(path), unknown);
  std::string bytes(unknown ? 4096 : expected + 1, '\0');
  std::size_t size = 0;
  while ((size += std::fread(bytes.data() + size, 1, bytes.size() - size, file.get())) == bytes.size())
    bytes.resize(2 * size);
  if (std::ferror(file.get()) != 0)
    fail<FileError>("cannot read '{}': {}", path, std::generic_category().message(errno));
  bytes.resize(size);
  return bytes;
}

void write_whole_file(const std::string& path, std::string_view bytes) {
  write_atomically(path, [&](const std::string& temporary) {
    OutputFile file(temporary);
    file.write(bytes);
    file.close();
  });
}

void append_to_file(const std::string& path, std::string_view bytes) {
  std::error_code unknown;
  const std::uintmax_t size = fs::file_size(native_path(path), unknown);
  try {
    OutputFile file(path, OutputFile::Mode::append);
    file.write(bytes);
    file.close();
  } catch (const FileError& failure) {
    if (!unknown || unknown == std::errc::no_such_file_or_directory)
      fs::resize_file(native_path(path), unknown ? 0 : size, unknown);
    fail<FileError>("cannot write '{}': {}", path, failure.message());
  }
}

std::string user_cache_folder() {
  for (const auto& [variable, below] : {std::pair("XDG_CACHE_HOME", "/catena"), std::pair("HOME", "/.cache/catena")}) {
    if (const char* base = std::getenv(variable); base != nullptr && *base == '/') return std::string(base) + below;
  }
  return {};
}

}  // namespace catena::detail
