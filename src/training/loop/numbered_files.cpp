#include "training/loop/numbered_files.hpp"

#include <algorithm>
#include <charconv>

#include "base/fail.hpp"
#include "base/path.hpp"

namespace catena::detail {
namespace {

constexpr std::string_view iteration_field = "{iteration}";
constexpr std::string_view epoch_field = "{epoch}";

bool is_field(std::string_view piece) { return piece == iteration_field || piece == epoch_field; }

}  // namespace

NumberedFiles::NumberedFiles(const std::string& pattern) : subfolder_(path_text(native_path(pattern).parent_path())) {
  const std::string name = path_text(native_path(pattern).filename());
  bool is_valid = !name.empty() && subfolder_.find_first_of("{}") == std::string::npos;
  for (std::size_t start = 0; is_valid && start < name.size(); start += pieces_.back().size()) {
    const std::size_t end =
        name[start] == '{' ? std::min(name.find('}', start), name.size()) + 1 : name.find('{', start);
    const std::string piece = name.substr(start, end - start);
    // A digit or another field right after a field would make the number ambiguous.
    const bool runs_on = start > 0 && is_field(pieces_.back()) && piece.find_first_of("0123456789{") == 0;
    is_valid = !runs_on && (is_field(piece) || piece.find_first_of("{}") == std::string::npos);
    pieces_.push_back(piece);
  }
  if (!is_valid) {
    fail<ValueError>(
        "snapshot: '{}' is no pattern for a file; its last part may hold {{iteration}} and {{epoch}}, with no digit or "
        "field just after",
        pattern);
  }
}

bool NumberedFiles::counts_iterations() const { return std::ranges::find(pieces_, iteration_field) != pieces_.end(); }

std::int64_t NumberedFiles::number(std::int64_t iteration, std::int64_t epoch) const {
  if (counts_iterations()) return iteration;
  return std::ranges::any_of(pieces_, is_field) ? epoch : 0;
}

std::string NumberedFiles::path(const std::string& folder, std::int64_t iteration, std::int64_t epoch) const {
  std::string name;
  for (const std::string& piece : pieces_)
    name += is_field(piece) ? std::to_string(piece == iteration_field ? iteration : epoch) : piece;
  return joined_path(joined_path(folder, subfolder_), name);
}

std::optional<std::int64_t> NumberedFiles::number_in(std::string_view name) const {
  std::int64_t iteration = 0;
  std::int64_t epoch = 0;
  for (const std::string& piece : pieces_) {
    std::string expected = piece;
    if (is_field(piece)) {
      std::int64_t& count = piece == iteration_field ? iteration : epoch;
      std::from_chars(name.data(), name.data() + name.size(), count);
      expected = std::to_string(std::max<std::int64_t>(count, 0));
    }
    if (!name.starts_with(expected)) return std::nullopt;
    name.remove_prefix(expected.size());
  }
  return name.empty() ? std::optional(number(iteration, epoch)) : std::nullopt;
}

std::vector<NumberedFile> NumberedFiles::find(const std::string& folder) const {
  const std::string parent = joined_path(folder, subfolder_);
  std::vector<NumberedFile> files;
  std::error_code error;
  for (std::filesystem::directory_iterator at(native_path(parent.empty() ? "." : parent), error), end; at != end;
       at.increment(error)) {
    const std::string name = path_text(at->path().filename());
    std::error_code unknown;
    if (const auto found = number_in(name); found && !at->is_directory(unknown))
      files.push_back({*found, joined_path(parent, name)});
  }
  if (error && error != std::errc::no_such_file_or_directory)
    fail<FileError>("cannot list the snapshots in '{}': {}", parent, error.message());
  std::ranges::sort(files, {}, &NumberedFile::number);
  return files;
}

}  // namespace catena::detail
