#include "data/images/image_list.hpp"

#include <algorithm>
#include <array>
#include <catena/core/warning.hpp>
#include <catena/data/text.hpp>
#include <charconv>
#include <filesystem>
#include <set>

#include "base/fail.hpp"
#include "base/path.hpp"
#include "base/text.hpp"

namespace catena::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::array<std::string_view, 5> readable_extensions{".jpg", ".jpeg", ".jpe", ".jfif", ".png"};
constexpr std::array<std::string_view, 8> other_extensions{".bmp",  ".gif",  ".tif",  ".tiff",
                                                           ".webp", ".heic", ".heif", ".avif"};

struct Found {
  std::vector<std::string> paths;
  std::vector<std::string> names;  // of their classes
};

template <std::size_t Count>
bool has_extension(const fs::path& path, const std::array<std::string_view, Count>& extensions) {
  return std::ranges::find(extensions, lower_ascii(path_text(path.extension()))) != extensions.end();
}

// Whether this is a file or folder that operating systems and editors create on their own.
bool is_clutter(const fs::path& path) {
  const std::string name = path_text(path.filename());
  return name.starts_with('.') || name == "__MACOSX" || name == "@eaDir";
}

void warn_of_other_formats(const std::string& place, const std::vector<std::string>& files) {
  if (!files.empty()) warn(format("'{}': only JPEG and PNG are read, which leaves out {}", place, quoted_list(files)));
}

class FolderSearch {
 public:
  Found run(const fs::path& folder, bool with_labels) {
    with_labels_ = with_labels;
    search(folder, {});
    warn_of_other_formats(path_text(folder), unreadable_);
    if (found_.paths.empty()) {
      fail<FileError>("'{}' has no JPEG or PNG files{}", path_text(folder),
                      with_labels ? " in subfolders; it needs a subfolder for each class" : "");
    }
    if (!unlabeled_.empty())
      warn(format("'{}': images outside the classes' folders are left out: {}", path_text(folder),
                  quoted_list(unlabeled_)));
    return std::move(found_);
  }

 private:
  void search(const fs::path& folder, const std::string& name) {
    const fs::path real = fs::canonical(folder);
    if (!open_folders_.insert(real).second) return;  // a link back to a folder above
    std::vector<fs::directory_entry> entries(fs::directory_iterator(folder), {});
    std::ranges::sort(entries);
    for (const fs::directory_entry& entry : entries) {
      const fs::path& path = entry.path();
      if (is_clutter(path)) continue;
      if (std::error_code broken; entry.is_directory(broken)) {
        search(path, name.empty() ? path_text(path.filename()) : name);
      } else if (has_extension(path, other_extensions)) {
        unreadable_.push_back(path_text(path));
      } else if (has_extension(path, readable_extensions)) {
        const bool is_unlabeled = with_labels_ && name.empty();
        (is_unlabeled ? unlabeled_ : found_.paths).push_back(path_text(path));
        if (!is_unlabeled) found_.names.push_back(name);
      }
    }
    open_folders_.erase(real);
  }

  bool with_labels_ = false;
  Found found_;
  std::vector<std::string> unreadable_;
  std::vector<std::string> unlabeled_;
  std::set<fs::path> open_folders_;
};

std::string without_quotes(std::string_view text) {
  text = trimmed(text);
  return std::string(text.size() > 1 && text.starts_with('"') && text.ends_with('"') ? text.substr(1, text.size() - 2)
                                                                                     : text);
}

// Splits a line into a path and a label. Both may contain spaces, so the path ends at the first separator after an
// image's extension, or else at the last separator.
std::pair<std::string, std::string> path_and_label(std::string_view line) {
  constexpr std::string_view separators = " \t,;";
  std::size_t end = line.find_first_of(separators);
  while (end != std::string_view::npos &&
         !has_extension(native_path(without_quotes(line.substr(0, end))), readable_extensions))
    end = line.find_first_of(separators, end + 1);
  if (end == std::string_view::npos && !has_extension(native_path(without_quotes(line)), readable_extensions))
    end = line.find_last_of(separators);
  if (end == std::string_view::npos) return {without_quotes(line), ""};
  const std::string_view label = line.substr(std::min(line.find_first_not_of(separators, end), line.size()));
  return {without_quotes(line.substr(0, end)), without_quotes(label.substr(0, label.find_last_not_of(separators) + 1))};
}

// Whether the separator before an unquoted label also stands within it, as in "cat.png,cat,train".
bool has_extra_cells(std::string_view line, const std::string& label) {
  const std::string_view before = line.substr(0, line.rfind(label));
  const std::size_t separator = before.find_first_of("\t,;", before.find_last_not_of(" \t,;"));
  return separator != std::string_view::npos && label.find(before[separator]) != std::string::npos;
}

bool read_integer(const std::string& text, std::int32_t& value) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size();
}

bool is_label_among(const std::string& text, const std::vector<std::string>& labels) {
  std::int32_t value = 0;
  return read_integer(text, value) || std::ranges::find(labels, text) != labels.end();
}

Found read_list(const fs::path& file, bool with_labels, const ImageDatasetOptions& options) {
  const fs::path root = options.root.empty() ? file.parent_path() : native_path(options.root);
  const std::string text = datasets::read_text(path_text(file), options.encoding);
  std::string header_label;
  Found found;
  std::int64_t number = 0;
  bool is_first = true;
  bool has_warned = false;
  for (std::string_view line : lines_of(text)) {
    ++number;
    line = trimmed(line);
    if (line.find_first_not_of(" \t,;") == std::string_view::npos) continue;
    auto [name, label] = with_labels ? path_and_label(line) : std::pair(without_quotes(line), std::string());
    if (!fs::exists(root / native_path(name))) std::ranges::replace(name, '\\', '/');
    const bool may_be_header = std::exchange(is_first, false) && !native_path(name).has_extension();
    if (!fs::is_regular_file(root / native_path(name))) {
      if (line.starts_with('#')) continue;
      if (!may_be_header)
        fail<FileError>("'{}', line {}: there is no file '{}'", path_text(file), number,
                        path_text(root / native_path(name)));
      header_label = label;
      continue;
    }
    if (with_labels && label.empty()) fail<FileError>("'{}', line {}: the label is missing", path_text(file), number);
    if (has_extra_cells(line, label) && !std::exchange(has_warned, true)) {
      warn(format("'{}', line {}: all of '{}' is taken for the label; remove further columns, or quote the label",
                  path_text(file), number, displayable(label)));
    }
    found.paths.push_back(path_text(root / native_path(name)));
    found.names.push_back(label);
  }
  if (found.paths.empty()) fail<FileError>("'{}' lists no images", path_text(file));
  if (with_labels && is_label_among(header_label, found.names))
    warn(format("'{}': the first line has a label but names no file, and is taken for a header", path_text(file)));
  return found;
}

// Names that are numbers are sorted as numbers.
std::vector<std::string> sorted_classes(const std::vector<std::string>& names) {
  const std::set<std::string> distinct(names.begin(), names.end());
  std::vector<std::string> classes(distinct.begin(), distinct.end());
  std::ranges::sort(classes, {}, [](const std::string& name) {
    std::int32_t value = 0;
    return read_integer(name, value) ? std::tuple(false, value, name) : std::tuple(true, 0, name);
  });
  return classes;
}

// Turns class names into labels. If `may_hold_numbers` is set and all names are integers, they are the labels
// themselves.
ImageList numbered(Found found, bool may_hold_numbers, const std::vector<std::string>& classes) {
  ImageList list{std::move(found.paths), std::vector<std::int32_t>(found.names.size()), classes};
  if (may_hold_numbers && classes.empty() && std::ranges::equal(found.names, list.labels, read_integer)) return list;
  if (classes.empty()) list.classes = sorted_classes(found.names);
  std::map<std::string_view, std::int32_t> numbers;
  for (std::int32_t number = 0; const std::string& name : list.classes) numbers.emplace(name, number++);
  for (std::size_t i = 0; i < list.labels.size(); ++i) {
    const auto number = numbers.find(found.names[i]);
    if (number == numbers.end()) {
      fail<FileError>("'{}' has the class '{}', which is none of {}", list.paths[i], found.names[i],
                      quoted_list(list.classes));
    }
    list.labels[i] = number->second;
  }
  return list;
}

}  // namespace

std::vector<std::size_t> choose_images(const std::vector<std::string>& names, const std::string& archive) {
  std::vector<std::size_t> chosen;
  std::vector<std::string> unreadable;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const fs::path path = native_path(names[i]);
    if (std::ranges::any_of(path, [](const fs::path& part) { return part != "." && is_clutter(part); })) continue;
    if (has_extension(path, readable_extensions)) chosen.push_back(i);
    if (has_extension(path, other_extensions)) unreadable.push_back(names[i]);
  }
  warn_of_other_formats(archive, unreadable);
  if (chosen.empty()) fail<FileError>("'{}' has no JPEG or PNG files", archive);
  std::ranges::sort(chosen, {}, [&](std::size_t i) { return std::pair<std::string_view, std::size_t>(names[i], i); });
  return chosen;
}

ImageList list_images(const std::string& folder_or_list, bool with_labels, const ImageDatasetOptions& options) try {
  const fs::path source = native_path(folder_or_list);
  const bool is_folder = fs::is_directory(source);
  Found found = is_folder ? FolderSearch().run(source, with_labels) : read_list(source, with_labels, options);
  return with_labels ? numbered(std::move(found), !is_folder, options.classes) : ImageList{std::move(found.paths)};
} catch (const fs::filesystem_error& error) {
  fail<FileError>("cannot read '{}': {}", path_text(error.path1()), error.code().message());
}

}  // namespace catena::detail
