#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace catena::detail::csv {

/// The delimiter of a file with one column.
inline constexpr char no_delimiter = '\n';

struct Row {
  std::int64_t number;  // as a spreadsheet shows it
  std::size_t first_cell;
  std::size_t size = 0;
  std::size_t filled = 0;  // cells that are not empty
  std::size_t extent = 0;  // cells up to the last of those
};

/// The rows of a text that are not blank. Cells are unquoted and trimmed.
class Rows : public std::vector<Row> {
 public:
  /// Stops after `most` rows. Errors name the row but not the file.
  Rows(std::string_view text, char delimiter, std::int64_t first_number, std::size_t most = SIZE_MAX);

  /// Empty beyond the row's end.
  std::string_view cell(const Row& row, std::size_t column) const;

 private:
  std::string letters_;
  std::vector<std::size_t> starts_{0};
};

}  // namespace catena::detail::csv
