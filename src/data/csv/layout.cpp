#include "data/csv/layout.hpp"

#include <algorithm>
#include <exception>
#include <map>
#include <span>
#include <tuple>

#include "core/fail.hpp"
#include "data/csv/number.hpp"

namespace catena::detail::csv {
namespace {

constexpr std::size_t sampled_rows = 200;

// How a file looks with one delimiter.
struct Candidate {
  Layout layout = {};
  std::size_t width = 0;
  bool header_is_data = false;
  double fitting_share = 0;  // of the rows: those from the header on that have its length
  double numeric_share = 0;  // of the cells below the header
};

// The commonest length. A single cell does not count, since titles can outnumber the rows of a small table.
std::size_t usual_extent(const Rows& rows) {
  std::map<std::size_t, std::size_t> counts;
  for (const Row& row : rows) ++counts[row.extent];
  if (counts.size() > 1 && counts.contains(1) && rows.back().size > 1) counts.erase(1);
  return std::ranges::max_element(counts, {}, [](const auto& count) { return std::pair(count.second, count.first); })
      ->first;
}

// A title fills few of the columns. A header may leave the first without a name.
std::size_t header_among(const Rows& rows, std::size_t width) {
  if (width == 1 && std::ranges::all_of(rows, [](const Row& row) { return row.extent == 1; })) {
    const auto is_value = [&](const Row& row) {
      return is_missing(rows.cell(row, 0)) || read_number(rows.cell(row, 0)).is_number();
    };
    const auto first = std::ranges::find_if(rows, is_value);
    const bool is_numeric = 2 * std::ranges::count_if(rows, is_value) >= std::ssize(rows);
    return is_numeric && first != rows.begin() ? static_cast<std::size_t>(first - rows.begin() - 1) : 0;
  }
  const auto header = std::ranges::find_if(rows, [&](const Row& row) {
    return row.extent >= width && 2 * (row.filled + (rows.cell(row, 0).empty() ? 1 : 0)) > width;
  });
  return header != rows.end() ? static_cast<std::size_t>(header - rows.begin()) : 0;
}

void weigh_numbers(const Rows& rows, const Row& header, std::span<const Row> body, Candidate& candidate) {
  std::size_t numbers = 0;
  std::size_t numeric_columns = 0;
  std::size_t numeric_names = 0;
  for (std::size_t column = 0; column < header.extent; ++column) {
    const auto holds_number = [&](const Row& row) { return read_number(rows.cell(row, column)).is_number(); };
    const auto count = static_cast<std::size_t>(std::ranges::count_if(body, holds_number));
    numbers += count;
    if (2 * count <= body.size() || is_missing(rows.cell(header, column))) continue;
    ++numeric_columns;
    numeric_names += holds_number(header) ? 1 : 0;
  }
  candidate.header_is_data = numeric_columns > 0 && numeric_names == numeric_columns;
  candidate.numeric_share =
      static_cast<double>(numbers) / static_cast<double>(std::max<std::size_t>(body.size() * header.extent, 1));
}

Candidate try_delimiter(std::string_view text, std::int64_t first_number, char delimiter,
                        std::optional<std::int64_t> header_row) {
  const Rows rows(text, delimiter, first_number, sampled_rows + static_cast<std::size_t>(header_row.value_or(0)));
  if (rows.empty()) fail<FileError>("it has no rows");
  const auto header = header_row ? std::ranges::find_if(rows, [&](const Row& row) { return row.number >= *header_row; })
                                 : rows.begin() + static_cast<std::ptrdiff_t>(header_among(rows, usual_extent(rows)));
  if (header_row > 0 && (header == rows.end() || header->number != header_row))
    fail<FileError>("row {} cannot be the header, as it is blank or beyond the end", header_row.value_or(0));

  Candidate candidate{{delimiter, header_row.value_or(header->number)}, header->extent};
  const auto fitting = std::count_if(
      header, rows.end(), [&](const Row& row) { return row.size >= header->extent && row.extent <= header->size; });
  // Rows above the header count by half, so that a title does not decide against its table.
  candidate.fitting_share = (static_cast<double>(fitting) + 0.5 * static_cast<double>(header - rows.begin())) /
                            static_cast<double>(rows.size());
  weigh_numbers(rows, *header, {header + 1, rows.end()}, candidate);
  candidate.header_is_data &= !header_row;
  return candidate;
}

// With decimal commas, a wrong delimiter also gives rows of equal length, but fewer numbers or no names.
Candidate best_candidate(std::string_view text, std::int64_t first_number, std::optional<std::int64_t> header_row) {
  std::optional<Candidate> best;
  std::exception_ptr failure;
  const auto rank = [](const Candidate& c) {
    return std::tuple(c.fitting_share > 0.6, c.numeric_share > 0, c.fitting_share + c.numeric_share);
  };
  for (const char delimiter : {'\t', ';', ',', '|'}) {
    try {
      const Candidate candidate = try_delimiter(text, first_number, delimiter, header_row);
      if (candidate.width > 1 && (!best || rank(candidate) > rank(*best))) best = candidate;
    } catch (const FileError&) {
      if (!failure) failure = std::current_exception();
    }
  }
  if (!best && failure) std::rethrow_exception(failure);
  if (best && !best->header_is_data) return *best;
  const Candidate alone = try_delimiter(text, first_number, no_delimiter, header_row);
  return !best || (alone.numeric_share > 0.5 && !alone.header_is_data) ? alone : *best;
}

}  // namespace

Layout find_layout(std::string_view text, std::int64_t first_number, const datasets::CsvOptions& options) {
  const Candidate chosen = options.delimiter ? try_delimiter(text, first_number, *options.delimiter, options.header_row)
                                             : best_candidate(text, first_number, options.header_row);
  if (chosen.header_is_data) {
    fail<FileError>(
        "row {0} should name the columns, but holds numbers; set the header row to 0 if there are no names, or to {0} "
        "if these are the names",
        chosen.layout.header_row);
  }
  return chosen.layout;
}

}  // namespace catena::detail::csv
