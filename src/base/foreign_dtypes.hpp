// Translates dtypes to and from the names and codes of file formats and vendors' libraries. Each function either
// finds an exact match or says that there is none, so a new dtype is never mistaken for another.
#pragma once

#include <initializer_list>
#include <optional>
#include <string_view>
#include <utility>

#include "base/fail.hpp"

namespace catena::detail {

/// Returns the dtype that has `name` in a column of the table, such as `&DtypeTraits::safetensors`.
std::optional<Dtype> dtype_named(DtypeTraits::Name DtypeTraits::* column, std::string_view name);

/// Returns true if NumPy and HDF5 lack the dtype, so that their files hold its elements as raw bytes.
constexpr bool is_stored_raw(Dtype dtype) noexcept { return dtype_traits(dtype).numpy[0] == 'V'; }

/// Returns the dtype's entry in a column of the table, or throws a DtypeError that names the format.
template <class Entry>
const Entry& entry_in(std::string_view title, Entry DtypeTraits::* column, Dtype dtype) {
  const Entry& entry = dtype_traits(dtype).*column;
  if constexpr (std::is_array_v<Entry>) {
    if (entry[0] != '\0') return entry;
  } else if (entry >= 0) {
    return entry;
  }
  fail<DtypeError>("{} has no type for {}", title, dtype);
}

/// The same for a library whose codes come from its own header, and so are listed where it is called.
template <class Code>
Code code_in(std::string_view library, std::initializer_list<std::pair<Dtype, Code>> codes, Dtype dtype) {
  for (const auto& [listed, code] : codes) {
    if (listed == dtype) return code;
  }
  fail<DtypeError>("{} has no type for {}", library, dtype);
}

}  // namespace catena::detail
