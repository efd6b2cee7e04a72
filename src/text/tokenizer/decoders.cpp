#include <charconv>

#include "text/tokenizer/components.hpp"
#include "text/unicode/characters.hpp"

namespace catena::detail {
namespace {

using Pieces = std::vector<std::string>;

// Makes a decoder of `change(token, index, count)`, which edits one token.
Detokenizer for_each_token(const auto& change) {
  return [change](Pieces tokens) {
    for (std::size_t i = 0; i < tokens.size(); ++i) change(tokens[i], i, tokens.size());
    return tokens;
  };
}

Detokenizer fuser(const Settings& /*settings*/) {
  return [](const Pieces& tokens) {
    Pieces text(1);
    for (const std::string& token : tokens) text[0] += token;
    return text;
  };
}

Detokenizer byte_level_decoder(const Settings& settings) {
  settings.ignore({"add_prefix_space", "trim_offsets", "use_regex"});
  return [](const Pieces& tokens) {
    std::string bytes;
    for (const std::string& token : tokens) bytes += bytes_spelled_by(token);
    return Pieces{repaired_utf8(bytes)};
  };
}

Detokenizer word_piece_decoder(const Settings& settings) {
  std::vector<std::pair<Pattern, std::string>> repairs;  // of the spaces that English does not have
  if (settings.get<bool>("cleanup")) {
    for (const std::string sign : {".", "?", "!", ","}) repairs.emplace_back(literal_pattern(' ' + sign), sign);
    repairs.emplace_back(literal_pattern(" ' "), "'");
    for (const std::string end : {"n't", "'m"}) repairs.emplace_back(literal_pattern(' ' + end), end);
    repairs.emplace_back(literal_pattern(" do not"), " don't");
    for (const std::string end : {"'s", "'ve", "'re"}) repairs.emplace_back(literal_pattern(' ' + end), end);
  }
  return for_each_token(
      [repairs, prefix = settings.get<std::string>("prefix")](std::string& token, std::size_t index, std::size_t) {
        if (index > 0) token = token.starts_with(prefix) ? token.substr(prefix.size()) : ' ' + token;
        for (const auto& [pattern, repaired] : repairs) token = replace_all(token, pattern, repaired);
      });
}

Detokenizer metaspace_decoder(const Settings& settings) {
  const Metaspace rules(settings);
  return for_each_token(
      [rules, space = literal_pattern(rules.space)](std::string& token, std::size_t index, std::size_t) {
        token = replace_all(token, space, index == 0 && rules.prepend != Metaspace::Prepend::never ? "" : " ");
      });
}

Detokenizer suffix_decoder(const Settings& settings) {
  return for_each_token([suffix = literal_pattern(settings.get<std::string>("suffix"))](
                            std::string& token, std::size_t index, std::size_t count) {
    token = replace_all(token, suffix, index + 1 == count ? "" : " ");
  });
}

Detokenizer replacing_decoder(const Settings& settings) {
  return for_each_token(
      [pattern = read_pattern(settings), content = settings.get<std::string>("content")](
          std::string& token, std::size_t, std::size_t) { token = replace_all(token, pattern, content); });
}

Detokenizer stripping_decoder(const Settings& settings) {
  return for_each_token([content = read_character(settings, "content"), start = settings.get<int>("start"),
                         stop = settings.get<int>("stop")](std::string& token, std::size_t, std::size_t) {
    for (int i = 0; i < start && token.starts_with(content); ++i) token.erase(0, content.size());
    for (int i = 0; i < stop && token.ends_with(content); ++i) token.resize(token.size() - content.size());
  });
}

std::optional<char> byte_of(const std::string& token) {
  std::uint8_t byte = 0;
  if (token.size() != 6 || !token.starts_with("<0x") || token[5] != '>') return std::nullopt;
  return std::from_chars(&token[3], &token[5], byte, 16).ptr == &token[5] ? std::optional<char>(byte) : std::nullopt;
}

// Joins each run of tokens such as "<0x41>". If it is not valid UTF-8, each of its bytes becomes U+FFFD.
Pieces join_byte_tokens(const Pieces& tokens) {
  Pieces pieces;
  for (auto token = tokens.begin(); token != tokens.end();) {
    std::string bytes;
    for (std::optional<char> byte; token != tokens.end() && (byte = byte_of(*token)); ++token) bytes += *byte;
    if (valid_utf8_size(bytes) < bytes.size()) {
      pieces.insert(pieces.end(), bytes.size(), std::string(replacement_character));
    } else {
      pieces.push_back(bytes.empty() ? *token++ : bytes);
    }
  }
  return pieces;
}

Detokenizer decoder_sequence(const Settings& settings) {
  std::vector<Detokenizer> steps;
  for (const Settings& step : settings.children("decoders")) steps.push_back(read_decoder(step));
  return [steps](Pieces tokens) {
    for (const Detokenizer& step : steps) tokens = step(std::move(tokens));
    return tokens;
  };
}

}  // namespace

Detokenizer read_decoder(const Settings& settings) {
  return read_by_type<Detokenizer>(settings,
                                   {{"BPEDecoder", suffix_decoder},
                                    {"ByteFallback", [](const Settings&) { return Detokenizer(join_byte_tokens); }},
                                    {"ByteLevel", byte_level_decoder},
                                    {"Fuse", fuser},
                                    {"Metaspace", metaspace_decoder},
                                    {"Replace", replacing_decoder},
                                    {"Sequence", decoder_sequence},
                                    {"Strip", stripping_decoder},
                                    {"WordPiece", word_piece_decoder}});
}

}  // namespace catena::detail
