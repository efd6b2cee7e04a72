#pragma once

#include <iomanip>
#include <sstream>
#include <string>

namespace examples {

/// Quotes a text for a CSV file. A spreadsheet would run a text such as "=1+1" as a formula even within quotes, so such
/// a text gets an apostrophe in front. A plain negative number stays as it is.
inline std::string csv_cell(const std::string& text) {
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  const bool starts_formula = first != std::string::npos && first == text.find_first_of("=+-@");
  const bool is_number = text.find_first_not_of(".0123456789", 1) == std::string::npos && text.starts_with('-') &&
                         text.find('.') == text.rfind('.') && text.find_first_of("0123456789") != std::string::npos;
  std::ostringstream cell;
  cell << std::quoted(starts_formula && !is_number ? "'" + text : text, '"', '"');
  return cell.str();
}

}  // namespace examples
