#pragma once

#include <catena/core/array.hpp>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace catena {

namespace detail {
struct TableBody;
}

/// For `Table::numbers` and `Table::column`.
struct NumberOptions {
  /// Of the result.
  Dtype dtype = Dtype::float32;
  /// What stands for a cell that is empty or says "NA", "NaN", "null", "?" or the like. Without it, that is an error.
  std::optional<double> missing = {};
};

/// A column of classes.
struct Labels {
  /// For each row, the int32 position of its class.
  Array indices;
  /// The text of each class.
  std::vector<std::string> classes;
};

/// Rows of cells under named columns. A name matches in any letter case. Errors are FileErrors that give the row, the
/// column and the cause. It is a handle.
class Table {
 public:
  explicit Table(std::shared_ptr<const detail::TableBody> body) noexcept : body_(std::move(body)) {}

  /// The number of rows.
  std::int64_t size() const noexcept;
  /// The names as the file has them, without those in `except`.
  std::vector<std::string> columns(const std::vector<std::string>& except = {}) const;
  /// Whether a column has that name.
  bool has_column(std::string_view name) const;
  /// Whether most of the cells that are not missing are numbers.
  bool is_numeric(std::string_view name) const;

  /// A matrix with a row for each row.
  Array numbers(const std::vector<std::string>& names, const NumberOptions& options = {}) const;
  /// One column as a vector.
  Array column(std::string_view name, const NumberOptions& options = {}) const;
  /// Numbers the distinct texts in sorted order, or else by the given `classes`, such as those of the training data.
  Labels labels(std::string_view name, const std::vector<std::string>& classes = {}) const;
  /// The cells of a column as they are.
  std::vector<std::string> texts(std::string_view name) const;

 private:
  std::shared_ptr<const detail::TableBody> body_;
};

namespace datasets {

/// What is not given is worked out from the file.
struct CsvOptions {
  /// What stands between cells.
  std::optional<char> delimiter = {};
  /// '.' or ','.
  std::optional<char> decimal = {};
  /// The row with the names, from 1. With 0 there is none, and the columns are named "1", "2" and so on.
  std::optional<std::int64_t> header_row = {};
  /// As for `read_text`.
  std::string encoding = {};
};

/// Reads a CSV file as people and spreadsheets save it.
Table read_csv(const std::string& path, const CsvOptions& options = {});

}  // namespace datasets
}  // namespace catena
