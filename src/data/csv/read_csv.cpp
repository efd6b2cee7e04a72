#include <algorithm>
#include <array>
#include <catena/core/warning.hpp>
#include <catena/data/text.hpp>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "data/csv/layout.hpp"
#include "data/csv/number.hpp"
#include "data/csv/table_body.hpp"

namespace catena::detail::csv {
namespace {

void name_columns(TableBody& table, const Row& header, bool has_names) {
  for (std::size_t i = 0; i < header.size; ++i) {
    const std::string name = has_names ? std::string(table.rows.cell(header, i)) : std::to_string(i + 1);
    const auto is_used = [&](const Row& row) { return !table.rows.cell(row, i).empty(); };
    if (has_names ? !name.empty() : std::ranges::any_of(table.rows, is_used)) {
      table.columns.push_back({name, i});
    } else if (i > 0 && std::ranges::any_of(table.rows, is_used)) {  // the first usually numbers the rows
      warn(format("'{}': column {} has no name, and is left out", table.path, i + 1));
    }
  }
}

// A note has a blank row above it, or lacks the table's delimiters. Sums say what they are.
void drop_footer(TableBody& table) {
  constexpr std::array<std::string_view, 5> sums{"total", "totals", "sum", "grand total", "subtotal"};
  Rows& rows = table.rows;
  const auto is_note = [&](const Row& row) {
    return table.columns.size() > 1 && row.extent == 1 && !read_number(rows.cell(row, 0)).is_number();
  };
  auto first = rows.end();
  for (auto row = rows.end(); row - rows.begin() > 1 && is_note(row[-1]); --row) {
    if (row[-1].size == 1 || row[-1].number > row[-2].number + 1) first = row - 1;
  }
  if (first - rows.begin() > 1) {
    const auto name_of = [&](const Row& row) {
      const std::string name = folded(rows.cell(row, 0));
      return name.ends_with(':') ? name.substr(0, name.size() - 1) : name;
    };
    const std::string name = name_of(first[-1]);
    if (std::ranges::find(sums, name) != sums.end() &&
        std::none_of(rows.begin(), first - 1, [&](const Row& row) { return name_of(row) == name; })) {
      --first;
    }
  }
  if (first == rows.end()) return;
  warn(format("'{}': the end, from row {} ('{}'), is taken for a footer and left out", table.path, first->number,
              displayable(rows.cell(*first, 0))));
  rows.erase(first, rows.end());
}

TableBody parse_table(const std::string& path, std::string_view text, datasets::CsvOptions options) {
  std::int64_t first_number = 1;
  // Excel's way to name the delimiter.
  if (lower_ascii(text.substr(0, 4)) == "sep=" && text.find_first_of("\r\n") == 5) {
    options.delimiter = options.delimiter.value_or(text[4]);
    text.remove_prefix(text.substr(5, 2) == "\r\n" ? 7 : 6);
    ++first_number;
  }
  const Layout layout = find_layout(text, first_number, options);
  TableBody table{path, layout.delimiter, options.decimal, Rows(text, layout.delimiter, first_number)};
  Rows& rows = table.rows;
  const Row header = *std::ranges::find_if(rows, [&](const Row& row) { return row.number >= layout.header_row; });
  // Files that were joined repeat their header.
  const auto is_header = [&](const Row& row) {
    std::size_t same = 0;
    while (same < header.extent && rows.cell(row, same) == rows.cell(header, same)) ++same;
    return same == header.extent && same > 1;
  };
  if (layout.header_row > 0)
    std::erase_if(rows, [&](const Row& row) { return row.number <= header.number || is_header(row); });
  name_columns(table, header, layout.header_row > 0);
  drop_footer(table);

  for (const Row& row : rows) {
    if (row.size >= header.extent && row.extent <= header.size) continue;
    fail<FileError>("row {} has {} cells, but row {} has {}{}", row.number, row.size, header.number, header.extent,
                    row.size > header.size ? "; a cell that holds the delimiter needs quotes" : "");
  }
  if (rows.empty()) fail<FileError>("it has a header but no data");
  return table;
}

}  // namespace
}  // namespace catena::detail::csv

namespace catena::datasets {

Table read_csv(const std::string& path, const CsvOptions& options) {
  using detail::fail;
  if (options.decimal && options.decimal != '.' && options.decimal != ',')
    fail<ValueError>("read_csv: the decimal mark must be '.' or ','");
  if (options.header_row.value_or(0) < 0) fail<ValueError>("read_csv: the header row must not be negative");
  const std::string text = read_text(path, options.encoding);
  try {
    return Table(std::make_shared<detail::TableBody>(detail::csv::parse_table(path, text, options)));
  } catch (const FileError& error) {
    fail<FileError>("'{}': {}", path, error.what());
  }
}

}  // namespace catena::datasets
