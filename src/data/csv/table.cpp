#include <algorithm>
#include <catena/core/creation.hpp>
#include <clocale>
#include <cwctype>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "core/unicode.hpp"
#include "data/csv/table_body.hpp"

namespace catena {

using namespace detail;

std::string csv::folded(std::string_view name) {
  static const locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const std::string lower = lower_ascii(trimmed(name));
  const std::optional<std::u32string> codes = to_utf32(lower);
  std::u32string result;
  for (const char32_t code : codes.value_or(U"")) {
    const bool is_gap = code <= ' ' || code == '_' || code == 0xa0 || (code == '-' && !result.empty());
    if (is_gap && result.ends_with(' ')) continue;
    const char32_t letter = is_gap ? U' ' : code;
    result += unicode != nullptr ? static_cast<char32_t>(towlower_l(letter, unicode)) : letter;
  }
  return codes ? to_utf8(result).value_or(lower) : lower;
}

const TableBody::Column* TableBody::find(std::string_view name) const {
  const auto only = [&](const auto& matches) -> const Column* {
    const auto first = std::ranges::find_if(columns, matches);
    if (first == columns.end()) return nullptr;
    if (const auto second = std::find_if(first + 1, columns.end(), matches); second != columns.end()) {
      fail<FileError>("'{}': columns {} and {} are both named '{}'; rename one", path, first->position + 1,
                      second->position + 1, displayable(name));
    }
    return &*first;
  };
  if (const Column* exact = only([&](const Column& column) { return column.name == name; })) return exact;
  return only([wanted = csv::folded(name)](const Column& column) { return csv::folded(column.name) == wanted; });
}

const TableBody::Column& TableBody::at(std::string_view name) const {
  if (const Column* column = find(name)) return *column;
  std::vector<std::string> names(columns.size());
  std::ranges::transform(columns, names.begin(), &Column::name);
  fail<FileError>("'{}' has no column '{}'; it has {}", path, displayable(name), quoted_list(names));
}

void TableBody::refuse(const csv::Row& row, const Column& column, const std::string& cause) const {
  fail<FileError>("'{}': row {}, column '{}': {}", path, row.number, displayable(column.name), cause);
}

std::int64_t Table::size() const noexcept { return std::ssize(body_->rows); }

std::vector<std::string> Table::columns(const std::vector<std::string>& except) const {
  std::vector<const TableBody::Column*> left_out(except.size());
  std::ranges::transform(except, left_out.begin(), [&](const std::string& name) { return &body_->at(name); });
  std::vector<std::string> names;
  for (const TableBody::Column& column : body_->columns) {
    if (std::ranges::find(left_out, &column) == left_out.end()) names.push_back(column.name);
  }
  return names;
}

bool Table::has_column(std::string_view name) const { return body_->find(name) != nullptr; }

bool Table::is_numeric(std::string_view name) const { return csv::is_numeric_column(*body_, body_->at(name)); }

Array Table::numbers(const std::vector<std::string>& names, const NumberOptions& options) const {
  Array matrix = empty({size(), names.size()}, options.dtype);
  for (std::size_t i = 0; i < names.size(); ++i) matrix[{Slice{}, i}] = column(names[i], options);
  return matrix;
}

Array Table::column(std::string_view name, const NumberOptions& options) const {
  return make_array(csv::numbers_in(*body_, body_->at(name), options)).astype(options.dtype);
}

Labels Table::labels(std::string_view name, const std::vector<std::string>& classes) const {
  return csv::labels_in(*body_, body_->at(name), classes);
}

std::vector<std::string> Table::texts(std::string_view name) const {
  const TableBody::Column& column = body_->at(name);
  std::vector<std::string> cells;
  cells.reserve(body_->rows.size());
  for (const csv::Row& row : body_->rows) cells.emplace_back(body_->cell(row, column));
  return cells;
}

}  // namespace catena
