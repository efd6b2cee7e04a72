#include "core/unicode.hpp"

#include <bit>

namespace catena::detail {

std::optional<std::u32string> to_utf32(std::string_view text) {
  std::u32string codes;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    const int ones = std::countl_one(byte);
    if (ones == 1 && !codes.empty()) {
      codes.back() = codes.back() << 6U | (byte & 0x3fU);
    } else {
      codes.push_back(byte & (0x7fU >> ones));
    }
  }
  // Only valid text comes back as it was.
  return to_utf8(codes) == text ? std::optional(codes) : std::nullopt;
}

std::optional<std::string> to_utf8(std::u32string_view codes) {
  std::string text;
  for (const char32_t code : codes) {
    if (code > 0x10ffff) return std::nullopt;
    unsigned following = 0;
    for (const char32_t limit : {0x80U, 0x800U, 0x10000U}) following += code >= limit ? 1 : 0;
    const unsigned marker = following == 0 ? 0 : 0xff80U >> following;
    text.push_back(static_cast<char>((marker | code >> (6 * following)) & 0xffU));
    while (following-- > 0) text.push_back(static_cast<char>(0x80U | ((code >> (6 * following)) & 0x3fU)));
  }
  return text;
}

}  // namespace catena::detail
