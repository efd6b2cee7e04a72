#include "text/tokenizer/components.hpp"

#include "text/unicode/characters.hpp"

namespace catena::detail {
namespace {

std::vector<std::string> tokens_by_id(const Settings& model) {
  const Json& ids = model.at("vocab");
  if (!ids.is_object()) model.refuse("vocab", "must give an id for each token");
  std::vector<std::string> tokens(ids.size());
  for (const auto& [token, number] : ids.items()) {
    const auto id = model.converted<std::size_t>(number, "vocab");
    if (id > 2 * ids.size() + 65536) model.refuse("vocab", format("has {} tokens but the id {}", ids.size(), id));
    tokens.resize(std::max(tokens.size(), id + 1));
    if (!std::exchange(tokens[id], token).empty()) model.refuse("vocab", format("has two tokens with the id {}", id));
  }
  return tokens;
}

}  // namespace

Vocabulary::Vocabulary(const Settings& model) : Vocabulary(tokens_by_id(model)) {}

Vocabulary::Vocabulary(std::vector<std::string> listed) : tokens(std::move(listed)), tree(tokens) {}

Pattern read_pattern(const Settings& settings) {
  const Settings pattern = settings.child("pattern");
  if (pattern.has("String")) return literal_pattern(pattern.get<std::string>("String"));
  try {
    return regex_pattern(pattern.get<std::string>("Regex"));
  } catch (const ValueError& error) {
    pattern.refuse("Regex", format("cannot be used: {}", error.message()));
  }
}

std::string read_character(const Settings& settings, const std::string& key) {
  auto text = settings.get<std::string>(key);
  if (text.empty() || character_size(text[0]) != text.size()) settings.refuse(key, "must be one character");
  return text;
}

Metaspace::Metaspace(const Settings& settings)
    : space(read_character(settings, "replacement")), splits(settings.get("split", true)) {
  settings.expect("str_rep", space);
  const auto scheme = settings.get<std::string>("prepend_scheme", "always");
  if (scheme == "first") {
    prepend = Prepend::first;
  } else if (scheme != "always" && scheme != "never") {
    settings.refuse_value("prepend_scheme");
  }
  if (!settings.get("add_prefix_space", true) || scheme == "never") prepend = Prepend::never;
}

bool append_byte_tokens(const Vocabulary& vocabulary, std::string_view text, TokenIds& ids) {
  const std::size_t before = ids.size();
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    const std::optional<std::int32_t> id = vocabulary.find(format("<0x{:02X}>", byte));
    if (!id) {
      ids.resize(before);
      return false;
    }
    ids.push_back(*id);
  }
  return true;
}

}  // namespace catena::detail
