// Characters, their classes and their normal forms, exactly as Hugging Face's tokenizers sees them. Unless a function
// says otherwise, its text must be valid UTF-8.
#pragma once

#include <string>
#include <string_view>

namespace catena::detail {

inline constexpr std::string_view replacement_character = "\ufffd";

/// Returns the number of bytes in the character that starts with `lead`.
constexpr std::size_t character_size(char lead) {
  const auto byte = static_cast<unsigned char>(lead);
  return byte < 0xe0 ? 1 + std::size_t{byte >= 0x80} : 3 + std::size_t{byte >= 0xf0};
}
/// Removes the first character from a text that is not empty, and returns it.
char32_t take_character(std::string_view& text);
char32_t last_character(std::string_view text);
void append_character(std::string& text, char32_t code);

/// Returns how many of any bytes, from the first on, are valid UTF-8.
std::size_t valid_utf8_size(std::string_view bytes);
/// Replaces each broken character among any bytes by U+FFFD.
std::string repaired_utf8(std::string_view bytes);

bool is_white_space(char32_t code);
bool is_number(char32_t code);
bool is_punctuation(char32_t code);
bool is_mark(char32_t code);
/// The classes of BERT's normalizer.
bool is_control(char32_t code);
bool is_accent(char32_t code);
bool is_ideograph(char32_t code);

std::string_view without_leading_space(std::string_view text);
std::string_view without_trailing_space(std::string_view text);

std::string lower_case(std::string_view text);

struct NormalForm {
  bool is_compatible;  // NFKC or NFKD
  bool is_composed;    // NFC or NFKC
};
std::string in_normal_form(std::string_view text, NormalForm form);

/// Removes the first grapheme cluster from a text that is not empty, and returns it.
std::string_view take_grapheme(std::string_view& text);

/// Tells whether `newer_members_of` covers a script, such as "Han".
bool is_known_script(std::string_view name);

/// Returns, as the inside of a class in a regular expression, the characters that joined a known script or a general
/// category, such as "L" or "Nd", after the Unicode of PCRE2 10.42.
std::string newer_members_of(std::string_view property);

/// Byte-level vocabularies spell each byte as a visible character. These two convert any bytes to that spelling, and
/// back. A token that is not so spelled stands for itself.
void append_spelled_bytes(std::string& text, std::string_view bytes);
std::string bytes_spelled_by(std::string_view token);

}  // namespace catena::detail
