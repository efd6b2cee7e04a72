#include <algorithm>
#include <catena/core/creation.hpp>
#include <catena/core/warning.hpp>
#include <cmath>
#include <map>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "data/csv/number.hpp"
#include "data/csv/table_body.hpp"

namespace catena::detail::csv {
namespace {

// Whole numbers are equal however they are written, and come first, in their own order.
using ClassKey = std::tuple<bool, double, std::string>;

ClassKey key_of(std::string_view text) {
  const Reading reading = read_number(text);
  const std::optional<double> value = reading.with_point ? reading.with_point : reading.with_comma;
  const bool is_whole = value && !reading.is_ambiguous() && *value == std::floor(*value) && std::abs(*value) < 0x1p53;
  return is_whole ? ClassKey{false, *value, ""} : ClassKey{true, 0, text};
}

std::vector<std::string> distinct_classes(const TableBody& table, const TableBody::Column& column) {
  std::map<ClassKey, std::string_view> found;
  for (const Row& row : table.rows) found.emplace(key_of(table.cell(row, column)), table.cell(row, column));
  std::vector<std::string> classes;
  std::map<std::string, std::string_view> spellings;
  bool has_warned = false;
  for (const auto& [key, name] : found) {
    classes.emplace_back(name);
    const auto [other, is_new] = spellings.emplace(folded(name), name);
    if (is_new || std::exchange(has_warned, true)) continue;
    warn(format("'{}', column '{}': '{}' and '{}' are spelled differently, and so are two classes", table.path,
                displayable(column.name), displayable(other->second), displayable(name)));
  }
  return classes;
}

}  // namespace

Labels labels_in(const TableBody& table, const TableBody::Column& column, const std::vector<std::string>& classes) {
  Labels labels{empty({table.rows.size()}, Dtype::int32), classes.empty() ? distinct_classes(table, column) : classes};
  std::map<ClassKey, std::int32_t> exact;
  std::multimap<std::string, std::int32_t> loose;
  for (std::int32_t index = 0; const std::string& name : labels.classes) {
    if (!exact.emplace(key_of(name), index).second) fail<ValueError>("labels: the class '{}' is given twice", name);
    loose.emplace(folded(name), index++);
  }
  std::ranges::transform(table.rows, labels.indices.mutable_span<std::int32_t>().begin(), [&](const Row& row) {
    const std::string_view cell = table.cell(row, column);
    if (cell.empty()) table.refuse(row, column, "the cell is empty, but needs a label");
    if (const auto found = exact.find(key_of(cell)); found != exact.end()) return found->second;
    if (loose.count(folded(cell)) == 1) return loose.find(folded(cell))->second;
    table.refuse(row, column, format("'{}' is none of the classes {}", displayable(cell), quoted_list(labels.classes)));
  });
  return labels;
}

}  // namespace catena::detail::csv
