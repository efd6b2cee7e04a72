#include "data/csv/rows.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/text.hpp"

namespace catena::detail::csv {
namespace {

class CellScanner {
 public:
  CellScanner(std::string_view text, char delimiter) : rest_(text), delimiter_(delimiter) {}

  bool at_end() const { return rest_.empty(); }

  std::string_view next_cell(const Row& row) {
    while (!at_end() && (rest_[0] == ' ' || rest_[0] == '\t') && rest_[0] != delimiter_) rest_.remove_prefix(1);
    if (!skip('"')) return trimmed(take_plain());
    unquoted_.clear();
    while (true) {
      const std::size_t quote = rest_.find('"');
      if (quote == std::string_view::npos) refuse_quote(row);
      unquoted_ += rest_.substr(0, quote);
      rest_.remove_prefix(quote + 1);
      if (!skip('"')) break;
      unquoted_ += '"';
    }
    // Spreadsheets keep what follows the quotes. Over several lines, that is a stray quote which has swallowed rows.
    const std::string_view after = take_plain();
    if (!trimmed(after).empty() && unquoted_.find_first_of("\r\n") != std::string::npos) refuse_quote(row);
    return trimmed(unquoted_ += after);
  }

  // Passes what follows a cell, and returns whether the row goes on.
  bool pass_separator() {
    if (delimiter_ != no_delimiter && skip(delimiter_)) return true;
    skip('\r');
    skip('\n');
    return false;
  }

 private:
  [[noreturn]] static void refuse_quote(const Row& row) {
    fail<FileError>("row {}, column {}: the cell opens a quote that it never closes", row.number, row.size + 1);
  }

  bool skip(char letter) {
    const bool is_there = rest_.starts_with(letter);
    rest_.remove_prefix(is_there ? 1 : 0);
    return is_there;
  }

  std::string_view take_plain() {
    const std::string_view plain(rest_.begin(), std::ranges::find_if(rest_, [&](char letter) {
                                   return letter == delimiter_ || letter == '\n' || letter == '\r';
                                 }));
    rest_.remove_prefix(plain.size());
    return plain;
  }

  std::string_view rest_;
  char delimiter_;
  std::string unquoted_;
};

}  // namespace

Rows::Rows(std::string_view text, char delimiter, std::int64_t first_number, std::size_t most) {
  CellScanner scanner(text, delimiter);
  for (std::int64_t number = first_number; !scanner.at_end() && size() < most; ++number) {
    Row row{number, starts_.size() - 1};
    do {
      const std::string_view content = scanner.next_cell(row);
      letters_ += content;
      starts_.push_back(letters_.size());
      ++row.size;
      if (content.empty()) continue;
      ++row.filled;
      row.extent = row.size;
    } while (scanner.pass_separator());
    if (row.filled > 0) push_back(row);
  }
}

std::string_view Rows::cell(const Row& row, std::size_t column) const {
  if (column >= row.size) return {};
  const std::size_t index = row.first_cell + column;
  return std::string_view(letters_).substr(starts_[index], starts_[index + 1] - starts_[index]);
}

}  // namespace catena::detail::csv
