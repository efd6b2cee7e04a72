#pragma once

#include <catena/data/table.hpp>

#include "data/csv/rows.hpp"

namespace catena::detail {

struct TableBody {
  struct Column {
    std::string name;
    std::size_t position;
  };

  /// Null if there is none.
  const Column* find(std::string_view name) const;
  const Column& at(std::string_view name) const;
  std::string_view cell(const csv::Row& row, const Column& column) const { return rows.cell(row, column.position); }
  [[noreturn]] void refuse(const csv::Row& row, const Column& column, const std::string& cause) const;

  std::string path;
  char delimiter;
  std::optional<char> decimal;
  csv::Rows rows;  // the data alone
  std::vector<Column> columns = {};
};

namespace csv {

/// Lower case, with one space for each run of spaces, dashes and underscores.
std::string folded(std::string_view name);

bool is_numeric_column(const TableBody& table, const TableBody::Column& column);
std::vector<double> numbers_in(const TableBody& table, const TableBody::Column& column, const NumberOptions& options);
Labels labels_in(const TableBody& table, const TableBody::Column& column, const std::vector<std::string>& classes);

}  // namespace csv
}  // namespace catena::detail
