// Every file that Catena keeps is written through these functions.
#include "platform/whole_file.hpp"

#ifndef _WIN32
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#endif

#include "platform/file.hpp"
#include "support/support.hpp"

namespace catena::tests {
namespace {

class WholeFile : public testing::Test {
 protected:
  std::ptrdiff_t count_files() const { return std::distance(std::filesystem::directory_iterator(folder.path()), {}); }

  TemporaryFolder folder;
  std::string path = folder / "file";
};

TEST_F(WholeFile, AReaderKeepsTheFileThatItOpened) {
  detail::write_whole_file(path, "old\r\n\x1a");
  {
    const detail::InputFile reader(path);
    detail::write_whole_file(path, "new\n");
    detail::append_to_file(path, "\n");
    EXPECT_EQ(reader.text(0, reader.size()), "old\r\n\x1a");
  }
  EXPECT_EQ(detail::read_whole_file(path), "new\n\n");
  EXPECT_EQ(count_files(), 1);
}

#ifdef _WIN32
TEST_F(WholeFile, AReadOnlyFileAndAFolderAreRefused) {
  write_file(path, "old");
  std::filesystem::permissions(path, std::filesystem::perms{0444});
  EXPECT_ERROR(FileError, detail::write_whole_file(path, "new"), "read-only");
  std::filesystem::permissions(path, std::filesystem::perms::all);
  EXPECT_ERROR(FileError, detail::write_whole_file(folder.path(), "new"), "directory");
  EXPECT_ERROR(FileError, detail::write_whole_file(folder / "\xe9", "new"), "UTF-8");
  EXPECT_EQ(read_file(path), "old");
  EXPECT_EQ(count_files(), 1);
}
#else
TEST_F(WholeFile, SymbolicLinksStayAlsoIfTheirFileIsYetToCome) {
  std::filesystem::create_symlink("file", folder / "link");
  std::filesystem::create_symlink("link", folder / "latest");
  for (const char* text : {"first", "second"}) {
    detail::write_whole_file(folder / "latest", text);
    EXPECT_TRUE(std::filesystem::is_symlink(folder / "latest") && std::filesystem::is_symlink(folder / "link"));
    EXPECT_EQ(read_file(path), text);
  }
  std::filesystem::create_symlink("circle", folder / "circle");
  EXPECT_ERROR(FileError, detail::write_whole_file(folder / "circle", ""), "circle", "symbolic links");
}

TEST_F(WholeFile, AFailureLeavesTheOldFileAndNoOther) {
  write_file(path, "old");
  std::filesystem::create_symlink("file", folder / "link");
  for (const auto write : {detail::write_whole_file, detail::append_to_file}) {
    for (const std::size_t size : {20U, 100'000U}) {
      std::optional<FullDisk> full_disk(10);
      const auto failed = throws<FileError>([&] { write(folder / "link", std::string(size, 'x')); }, {"too large"});
      full_disk.reset();
      EXPECT_TRUE(failed);
      EXPECT_EQ(read_file(path), "old");
      EXPECT_EQ(count_files(), 2);
    }
  }
  std::filesystem::create_directory(folder / "folder");
  EXPECT_ERROR(FileError, detail::write_whole_file(folder / "folder", "x"), "directory");
  EXPECT_EQ(count_files(), 3);
}

TEST_F(WholeFile, APipeIsWrittenToAndNotReplaced) {
  ASSERT_EQ(mkfifo(path.c_str(), 0600), 0);
  const int reader = open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  detail::write_whole_file(path, "text");
  std::string got(4, ' ');
  EXPECT_EQ(read(reader, got.data(), got.size()), 4);
  close(reader);
  EXPECT_EQ(got, "text");
  EXPECT_TRUE(std::filesystem::is_fifo(path));
}

TEST_F(WholeFile, PermissionsAreKept) {
  write_file(path, "old");
  std::filesystem::permissions(path, std::filesystem::perms{0640});
  detail::write_whole_file(path, "new");
  EXPECT_EQ(std::filesystem::status(path).permissions(), std::filesystem::perms{0640});
}

TEST(WholeFileDeathTest, AWriteProtectedFileIsRefused) {
  const TemporaryFolder folder;
  write_file(folder / "file", "old");
  std::filesystem::permissions(folder.path(), std::filesystem::perms::all);
  std::filesystem::permissions(folder / "file", std::filesystem::perms{0444});
  const auto write_as_a_user = [&] {
    if (geteuid() == 0 && seteuid(65534) != 0) _exit(2);  // root may write to any file
    detail::write_whole_file(folder / "other", "new");
    _exit(throws<FileError>([&] { detail::write_whole_file(folder / "file", "new"); }, {"Permission denied"}) ? 0 : 1);
  };
  EXPECT_EXIT(write_as_a_user(), testing::ExitedWithCode(0), "");
  EXPECT_EQ(read_file(folder / "file"), "old");
}
#endif

}  // namespace
}  // namespace catena::tests
