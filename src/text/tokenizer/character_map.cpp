// SentencePiece compiles its normalization into a table, which tokenizer.json holds in Base64. The table is a 32-bit
// size, a double-array trie of that many bytes, and the replacements, each of which ends in a zero.
#include "base/byte_order.hpp"
#include "text/tokenizer/components.hpp"
#include "text/unicode/characters.hpp"

namespace catena::detail {
namespace {

std::optional<std::string> from_base64(std::string_view text) {
  constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string bytes;
  std::size_t bits = 0;
  for (unsigned count = 0; const char digit : text.substr(0, text.find_last_not_of('=') + 1)) {
    if (digits.find(digit) == std::string_view::npos) return std::nullopt;
    bits = bits << 6U | digits.find(digit);
    count += 6;
    if (count >= 8) bytes += static_cast<char>(bits >> (count -= 8));
  }
  return bytes;
}

class CharacterMap {
 public:
  explicit CharacterMap(const Settings& settings) {
    const std::string table = from_base64(settings.get<std::string>("precompiled_charsmap")).value_or("");
    const std::size_t size = table.size() >= 4 ? words_of(table.substr(0, 4))[0] : 0;
    if (size < 4 || size % 4 != 0 || size > table.size() - 4) settings.refuse("precompiled_charsmap", "is damaged");
    units_ = words_of(table.substr(4, size));
    replacements_ = table.substr(4 + size);
    if (valid_utf8_size(replacements_) != replacements_.size()) settings.refuse("precompiled_charsmap", "is damaged");
  }

  // Hugging Face looks a short grapheme up as a whole, and replaces all of it if any start of it has an entry.
  std::string operator()(std::string_view text) const {
    std::string normal;
    while (!text.empty()) {
      std::string_view grapheme = take_grapheme(text);
      if (const auto whole = grapheme.size() < 6 ? look_up(grapheme) : std::nullopt) {
        normal += *whole;
        continue;
      }
      for (std::size_t size = 0; !grapheme.empty(); grapheme.remove_prefix(size)) {
        const std::string_view character = grapheme.substr(0, size = character_size(grapheme[0]));
        normal += look_up(character).value_or(character);
      }
    }
    return normal;
  }

 private:
  static std::vector<std::uint32_t> words_of(const std::string& bytes) {
    std::vector<std::uint32_t> words(bytes.size() / 4);
    std::memcpy(words.data(), bytes.data(), bytes.size());
    to_native_order(std::as_writable_bytes(std::span(words)), 4, std::endian::little);
    return words;
  }

  // A unit has its label in the low byte, a flag for a leaf in bit 8, and from bit 9 on the place of its children.
  std::uint32_t unit(std::uint32_t place) const { return place < units_.size() ? units_[place] : 0; }
  std::uint32_t children_of(std::uint32_t place) const {
    return place ^ (unit(place) >> 10U << (unit(place) >> 6U & 8U));
  }

  // Returns the replacement of the shortest start of `text` that has one.
  std::optional<std::string_view> look_up(std::string_view text) const {
    for (std::uint32_t place = 0; const char letter : text) {
      const auto byte = static_cast<unsigned char>(letter);
      place = children_of(place) ^ byte;
      if (byte == 0 || (unit(place) & 0x800000ffU) != byte) break;
      if ((unit(place) & 0x100U) == 0) continue;
      const std::size_t start = unit(children_of(place)) & 0x7fffffffU;
      if (start > replacements_.size() || static_cast<unsigned char>(replacements_[start]) >> 6U == 2)
        fail<FileError>("the tokenizer's 'precompiled_charsmap' is damaged");
      return replacements_.c_str() + start;
    }
    return std::nullopt;
  }

  std::vector<std::uint32_t> units_;
  std::string replacements_;
};

}  // namespace

Normalizer read_character_map(const Settings& settings) { return CharacterMap(settings); }

}  // namespace catena::detail
