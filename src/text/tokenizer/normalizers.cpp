#include "text/tokenizer/components.hpp"
#include "text/unicode/characters.hpp"

namespace catena::detail {
namespace {

std::string without_characters(std::string_view text, bool (*is_unwanted)(char32_t)) {
  std::string kept;
  while (!text.empty()) {
    if (const char32_t code = take_character(text); !is_unwanted(code)) append_character(kept, code);
  }
  return kept;
}

Normalizer bert_normalizer(const Settings& settings) {
  const bool cleans = settings.get<bool>("clean_text");
  const bool isolates = settings.get<bool>("handle_chinese_chars");
  const bool lowers = settings.get<bool>("lowercase");
  const bool strips = settings.get("strip_accents", lowers);
  return [=](std::string_view text) {
    std::string clean;
    while (!text.empty()) {
      const char32_t code = take_character(text);
      if (cleans && is_control(code)) continue;
      const std::string_view margin = isolates && is_ideograph(code) ? " " : "";
      append_character(clean += margin, cleans && is_white_space(code) ? ' ' : code);
      clean += margin;
    }
    if (strips) clean = without_characters(in_normal_form(clean, {false, false}), is_accent);
    return lowers ? lower_case(clean) : clean;
  };
}

template <bool IsCompatible, bool IsComposed>
Normalizer normal_form(const Settings& /*settings*/) {
  return [](std::string_view text) { return in_normal_form(text, {IsCompatible, IsComposed}); };
}

Normalizer stripper(const Settings& settings) {
  return [left = settings.get<bool>("strip_left"), right = settings.get<bool>("strip_right")](std::string_view text) {
    if (left) text = without_leading_space(text);
    return std::string(right ? without_trailing_space(text) : text);
  };
}

Normalizer accent_stripper(const Settings& /*settings*/) {
  return [](std::string_view text) { return without_characters(text, is_mark); };
}

Normalizer replacer(const Settings& settings) {
  return [pattern = read_pattern(settings), content = settings.get<std::string>("content")](std::string_view text) {
    return replace_all(text, pattern, content);
  };
}

Normalizer prepender(const Settings& settings) {
  return [start = settings.get<std::string>("prepend")](std::string_view text) {
    return text.empty() ? "" : start + std::string(text);
  };
}

Normalizer byte_speller(const Settings& /*settings*/) {
  return [](std::string_view text) {
    std::string spelled;
    append_spelled_bytes(spelled, text);
    return spelled;
  };
}

// SentencePiece's rules for machine translation: control characters go, and other blanks become spaces.
Normalizer nmt_normalizer(const Settings& /*settings*/) {
  return [controls = regex_pattern(R"([\x01-\x08\x0b\x0e-\x1f\x7f\u008f\u009f])"),
          blanks = regex_pattern(R"([\t\n\f\r\u1680\u200b-\u200f\u2028\u2029\u2581\ufeff\ufffd])")](
             std::string_view text) { return replace_all(replace_all(text, controls, ""), blanks, " "); };
}

Normalizer normalizer_sequence(const Settings& settings) {
  std::vector<Normalizer> steps;
  for (const Settings& step : settings.children("normalizers")) steps.push_back(read_normalizer(step));
  return [steps](std::string_view text) {
    std::string normal(text);
    for (const Normalizer& step : steps) normal = step(normal);
    return normal;
  };
}

}  // namespace

Normalizer read_normalizer(const Settings& settings) {
  return read_by_type<Normalizer>(settings, {{"BertNormalizer", bert_normalizer},
                                             {"ByteLevel", byte_speller},
                                             {"Lowercase", [](const Settings&) { return Normalizer(lower_case); }},
                                             {"NFC", normal_form<false, true>},
                                             {"NFD", normal_form<false, false>},
                                             {"NFKC", normal_form<true, true>},
                                             {"NFKD", normal_form<true, false>},
                                             {"Nmt", nmt_normalizer},
                                             {"Precompiled", read_character_map},
                                             {"Prepend", prepender},
                                             {"Replace", replacer},
                                             {"Sequence", normalizer_sequence},
                                             {"Strip", stripper},
                                             {"StripAccents", accent_stripper}});
}

}  // namespace catena::detail
