#include "base/unicode.hpp"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>

#include "base/fail.hpp"

namespace catena::detail {
namespace {

// This is UTF-32 in the machine's byte order. glibc would have to load a module for the usual name.
#ifdef __GLIBC__
constexpr const char* native_utf32 = "WCHAR_T";
#else
constexpr const char* native_utf32 = "UTF-32LE";
#endif

bool is_beyond_unicode(char32_t code) { return code > 0x10ffff; }

}  // namespace

std::string transcode(std::string_view& bytes, const char* from, const char* to) {
  iconv_t converter = iconv_open(to, from);
  if (reinterpret_cast<std::intptr_t>(converter) == -1)
    fail<ValueError>("there is no encoding '{}'; 'iconv --list' shows them", from);
  const std::unique_ptr<std::remove_pointer_t<iconv_t>, int (*)(iconv_t)> closer(converter, iconv_close);
  std::string text;
  char* input = const_cast<char*>(bytes.data());
  std::size_t left = bytes.size();
  // The last call of iconv has no input. It flushes a letter that the decoder held back in case an accent followed.
  for (bool has_input = true, goes_on = true; goes_on;) {
    std::array<char, 16384> chunk;
    char* output = chunk.data();
    std::size_t room = chunk.size();
    goes_on = has_input;
    // A call that writes nothing has met invalid input. On Windows, errno could be that of another C library.
    has_input =
        iconv(converter, has_input ? &input : nullptr, &left, &output, &room) == SIZE_MAX && room < chunk.size();
    text.append(chunk.data(), output);
  }
  bytes.remove_prefix(bytes.size() - left);
  return text;
}

std::optional<std::u32string> to_utf32(std::string_view text) {
  const std::string bytes = transcode(text, "UTF-8", native_utf32);
  std::u32string codes(bytes.size() / sizeof(char32_t), 0);
  std::memcpy(codes.data(), bytes.data(), bytes.size());
  return text.empty() && std::ranges::none_of(codes, is_beyond_unicode) ? std::optional(codes) : std::nullopt;
}

std::optional<std::string> to_utf8(std::u32string_view codes) {
  if (std::ranges::any_of(codes, is_beyond_unicode)) return std::nullopt;
  std::string_view bytes(reinterpret_cast<const char*>(codes.data()), codes.size() * sizeof(char32_t));
  std::string text = transcode(bytes, native_utf32, "UTF-8");
  // iconv stops at a lone surrogate, which a string in a stored NumPy file may hold.
  while (!bytes.empty()) {
    const char32_t code = codes[codes.size() - bytes.size() / sizeof(char32_t)];
    text += {'\xed', static_cast<char>(0x80U | (code >> 6U & 0x3fU)), static_cast<char>(0x80U | (code & 0x3fU))};
    bytes.remove_prefix(sizeof(char32_t));
    text += transcode(bytes, native_utf32, "UTF-8");
  }
  return text;
}

}  // namespace catena::detail
