#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace catena::detail {

/// Nothing if the text is not valid UTF-8.
std::optional<std::u32string> to_utf32(std::string_view text);
/// Nothing if a code is beyond Unicode.
std::optional<std::string> to_utf8(std::u32string_view codes);

}  // namespace catena::detail
