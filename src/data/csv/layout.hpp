#pragma once

#include <catena/data/table.hpp>

#include "data/csv/rows.hpp"

namespace catena::detail::csv {

struct Layout {
  char delimiter;
  /// 0 if there is none.
  std::int64_t header_row;
};

/// Works out from the first rows what the options leave open, or throws.
Layout find_layout(std::string_view text, std::int64_t first_number, const datasets::CsvOptions& options);

}  // namespace catena::detail::csv
