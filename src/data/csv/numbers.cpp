#include <algorithm>
#include <catena/core/creation.hpp>
#include <cmath>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "data/csv/number.hpp"
#include "data/csv/table_body.hpp"

namespace catena::detail::csv {
namespace {

using Column = TableBody::Column;

// The first rows whose cell can be read with only one decimal mark, or differently with each.
struct Evidence {
  void add(const Row& row, const Reading& reading) {
    if (point == nullptr && reading.with_point && !reading.with_comma) point = &row;
    if (comma == nullptr && reading.with_comma && !reading.with_point) comma = &row;
    if (ambiguous == nullptr && reading.is_ambiguous()) ambiguous = &row;
  }

  const Row* point = nullptr;
  const Row* comma = nullptr;
  const Row* ambiguous = nullptr;
};

Evidence evidence_of_all_columns(const TableBody& table) {
  Evidence evidence;
  for (const Column& column : table.columns) {
    if (!is_numeric_column(table, column)) continue;
    for (const Row& row : table.rows) evidence.add(row, read_number(table.cell(row, column)));
  }
  return evidence;
}

char decimal_mark(const TableBody& table, const Column& column, const std::vector<Reading>& readings) {
  if (table.decimal) return *table.decimal;
  Evidence own;
  for (std::size_t i = 0; i < readings.size(); ++i) own.add(table.rows[i], readings[i]);
  if (own.point != nullptr && own.comma != nullptr) {
    table.refuse(*own.comma, column,
                 format("'{}' has a decimal comma, but '{}' in row {} has a point", table.cell(*own.comma, column),
                        table.cell(*own.point, column), own.point->number));
  }
  if (own.comma != nullptr) return ',';
  if (own.point != nullptr || own.ambiguous == nullptr) return '.';

  const Evidence all = evidence_of_all_columns(table);
  if ((all.point == nullptr) != (all.comma == nullptr)) return all.point != nullptr ? '.' : ',';
  const bool has_comma = std::ranges::any_of(
      table.rows, [&](const Row& row) { return table.cell(row, column).find(',') != std::string_view::npos; });
  if (!has_comma && (table.delimiter == ',' || table.delimiter == no_delimiter)) return '.';
  const Reading reading = read_number(table.cell(*own.ambiguous, column));
  table.refuse(*own.ambiguous, column,
               format("'{}' may mean {} or {}; set the decimal mark to '.' or ','", table.cell(*own.ambiguous, column),
                      reading.with_point.value_or(0), reading.with_comma.value_or(0)));
}

// Beside a currency, a plain number is harmless. Beside percentages, it may be off by a factor of 100.
void check_units(const TableBody& table, const Column& column, const std::vector<Reading>& readings) {
  const auto first = std::ranges::find_if(
      readings, [](const Reading& reading) { return !reading.unit.empty() && reading.is_number(); });
  for (std::size_t i = 0; first != readings.end() && i < readings.size(); ++i) {
    const Reading& reading = readings[i];
    if (!reading.is_number() || reading.unit == first->unit || reading.with_point == 0) continue;
    if (reading.unit.empty() && first->unit != "%") continue;
    table.refuse(table.rows[i], column,
                 format("'{}' lacks the '{}' that other cells have", table.cell(table.rows[i], column), first->unit));
  }
}

// It converts as the result will, and looks at what came out.
void check_dtype_holds(const TableBody& table, const Column& column, const std::vector<double>& values, Dtype dtype) {
  const std::vector<double> stored = make_array(values).astype(dtype).to_vector<double>();
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (is_floating(dtype) ? std::isinf(stored[i]) == std::isinf(values[i])
                           : stored[i] == values[i] && std::abs(values[i]) < 0x1p53) {
      continue;
    }
    table.refuse(table.rows[i], column, format("{} cannot be read as {}", values[i], dtype));
  }
}

}  // namespace

bool is_numeric_column(const TableBody& table, const Column& column) {
  std::int64_t lead = 0;
  for (const Row& row : table.rows) {
    const std::string_view cell = table.cell(row, column);
    if (!is_missing(cell)) lead += read_number(cell).is_number() ? 1 : -1;
  }
  return lead >= 0;
}

std::vector<double> numbers_in(const TableBody& table, const Column& column, const NumberOptions& options) {
  std::vector<Reading> readings;
  readings.reserve(table.rows.size());
  for (const Row& row : table.rows) readings.push_back(read_number(table.cell(row, column)));
  const char decimal = decimal_mark(table, column, readings);
  check_units(table, column, readings);

  std::vector<double> values(readings.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (const std::optional<double>& value = readings[i].with(decimal)) {
      values[i] = *value;
      continue;
    }
    const Row& row = table.rows[i];
    const std::string_view cell = table.cell(row, column);
    if (!is_missing(cell)) {
      table.refuse(row, column,
                   format("'{}' is not a number{}", displayable(cell.substr(0, 60)),
                          readings[i].is_number() ? format(" with the decimal mark '{}'", decimal) : ""));
    }
    if (!options.missing) {
      table.refuse(row, column,
                   format("the cell is {}; fill it in, or say what stands for missing values",
                          cell.empty() ? "empty" : format("'{}'", cell)));
    }
    values[i] = *options.missing;
  }
  check_dtype_holds(table, column, values, options.dtype);
  return values;
}

}  // namespace catena::detail::csv
