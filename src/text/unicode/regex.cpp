#include "base/fail.hpp"
#include "text/unicode/characters.hpp"
#include "text/unicode/pattern.hpp"
#include "text/unicode/pcre2.hpp"

namespace catena::detail {
namespace {

// Returns what a class escape such as \s or \p{L} matches, as the inside of a class. `name` is what the braces hold.
std::string members_of(char letter, std::string_view name) {
  if (letter == 's') return "\\p{White_Space}";
  if (letter == 'd') return members_of('p', "Nd");
  if (letter == 'w')
    return "\\p{Alphabetic}\\p{Pc}" + members_of('p', "M") + members_of('p', "Nd") + newer_members_of("L");
  // Without the prefix, PCRE2 would include the signs that scripts share.
  if (is_known_script(name)) return format("\\p{{sc:{}}}{}", name, newer_members_of(name));
  // The two libraries differ in which characters are unassigned, and C and Cn hold those.
  const bool is_category = (name.size() == 1 || name.size() == 2) && name[0] >= 'A' && name[0] <= 'Z';
  if (!is_category || name == "C" || name == "Cn") fail<ValueError>("Catena does not implement \\p{{{}}}", name);
  return format("\\p{{{}}}{}", name, newer_members_of(name));
}

// Translates the escape at the start of `rest`, and removes it.
std::string take_escape(std::string_view& rest, bool is_in_class) {
  const char letter = rest.size() > 1 ? rest[1] : '\0';
  const bool has_braces =
      std::string_view("pPx").find(letter) != std::string_view::npos && rest.substr(2).starts_with('{');
  const std::string_view escape = rest.substr(0, has_braces ? rest.find('}') + 1 : 2);
  if (escape.empty() || std::string_view("bBhHQEXRNvV").find(letter) != std::string_view::npos)
    fail<ValueError>("Catena does not implement its escape \\{}", letter);
  rest.remove_prefix(escape.size());
  if (letter == 'u' && rest.size() >= 4) return format("\\x{{{}}}", std::exchange(rest, rest.substr(4)).substr(0, 4));
  const std::size_t kind = std::string_view("sdwpSDWP").find(letter);
  if (kind == std::string_view::npos) return std::string(escape);
  std::string members = members_of("sdwp"[kind % 4], has_braces ? escape.substr(3, escape.size() - 4) : "");
  // Outside a class, Oniguruma also counts the superscripts and fractions of Latin-1 as word characters.
  if (!is_in_class) return format("[{}{}{}]", kind < 4 ? "" : "^", members, kind % 4 == 2 ? "²³¹¼½¾" : "");
  if (kind < 4) return members;
  // Inside a class, PCRE2 can negate one property, but not a union.
  if (members.find('}') + 1 != members.size()) fail<ValueError>("Catena does not implement {} inside a class", escape);
  return "\\P" + members.substr(2);
}

bool starts_unshared_syntax(std::string_view rest, bool is_in_class) {
  if (is_in_class) return rest.starts_with('[') || rest.starts_with("&&");
  const std::string_view flags = rest.starts_with("(?") ? rest.substr(2, rest.find_first_of(":)=!<>") - 2) : "";
  return flags.find_first_not_of("i-") != std::string_view::npos || rest.starts_with("{,") || rest.starts_with("(*");
}

std::string in_pcre2_syntax(std::string_view rest) {
  std::string translated = "(*LF)";
  for (bool is_in_class = false; !rest.empty();) {
    if (rest[0] == '\\') {
      translated += take_escape(rest, is_in_class);
      continue;
    }
    // In Oniguruma, a plus after a count repeats it, and does not make it possessive.
    if (starts_unshared_syntax(rest, is_in_class) || (!is_in_class && rest.starts_with("}+")))
      fail<ValueError>("Catena does not implement the syntax at '{}'", rest.substr(0, 8));
    is_in_class = is_in_class ? rest[0] != ']' : rest[0] == '[';
    translated += rest[0];
    rest.remove_prefix(1);
  }
  return translated;
}

std::vector<TextSpan> find_matches(const pcre2_code_8& code, std::string_view text) {
  const Pcre2& api = Pcre2::get();
  const std::unique_ptr<pcre2_match_data_8, void (*)(pcre2_match_data_8*)> data(
      api.pcre2_match_data_create_8(1, nullptr), api.pcre2_match_data_free_8);
  if (data == nullptr) throw std::bad_alloc();
  const std::size_t* const bounds = api.pcre2_get_ovector_pointer_8(data.get());
  std::vector<TextSpan> matches;
  for (std::size_t start = 0; start <= text.size() && !text.empty();) {
    const int result = api.pcre2_match_8(&code, reinterpret_cast<PCRE2_SPTR8>(text.data()), text.size(), start,
                                         PCRE2_NO_UTF_CHECK, data.get(), nullptr);
    if (result == PCRE2_ERROR_NOMATCH) break;
    if (result < 0) fail<ValueError>("the tokenizer's regular expression fails on this text: {}", api.message(result));
    const bool is_empty = bounds[0] >= bounds[1];
    if (!is_empty || matches.empty() || matches.back().end != bounds[1]) matches.push_back({bounds[0], bounds[1]});
    start = bounds[1];
    if (is_empty) start += start < text.size() ? character_size(text[start]) : 1;
  }
  return matches;
}

}  // namespace

Pattern regex_pattern(std::string_view expression) {
  const Pcre2& api = Pcre2::get();
  const std::string source = in_pcre2_syntax(expression);
  int error = 0;
  std::size_t offset = 0;
  const std::shared_ptr<pcre2_code_8> code(
      api.pcre2_compile_8(reinterpret_cast<PCRE2_SPTR8>(source.data()), source.size(),
                          PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE | PCRE2_NEVER_BACKSLASH_C, &error, &offset, nullptr),
      api.pcre2_code_free_8);
  if (code == nullptr) throw ValueError(api.message(error));
  api.pcre2_jit_compile_8(code.get(), PCRE2_JIT_COMPLETE);  // if this fails, PCRE2 interprets the pattern
  return [code](std::string_view text) { return find_matches(*code, text); };
}

}  // namespace catena::detail
