// The stages of a tokenizer, each made from its object in tokenizer.json. A text is normalized, split into words, cut
// into the tokens of a vocabulary, and put into a template. All text is valid UTF-8.
#pragma once

#include <catena/text/tokenizer.hpp>
#include <functional>

#include "data/json/settings.hpp"
#include "text/tokenizer/prefix_tree.hpp"
#include "text/unicode/pattern.hpp"

namespace catena::detail {

using Normalizer = std::function<std::string(std::string_view text)>;
Normalizer read_normalizer(const Settings& settings);
/// SentencePiece's table of replacements, which is the "Precompiled" normalizer.
Normalizer read_character_map(const Settings& settings);

/// Gets a piece of text that is not empty. `is_first` says whether it starts where the whole text does.
using TakePiece = std::function<void(std::string_view piece, bool is_first)>;
using PreTokenizer = std::function<void(std::string_view piece, bool is_first, const TakePiece& take)>;
PreTokenizer read_pre_tokenizer(const Settings& settings);

/// Maps a list of tokens to pieces of text.
using Detokenizer = std::function<std::vector<std::string>(std::vector<std::string> tokens)>;
Detokenizer read_decoder(const Settings& settings);

/// One part of a post-processor's template, such as "[CLS] $A [SEP]": special tokens, or the place of an input text.
struct TemplatePart {
  int text = -1;  // 0 or 1, or -1 for `ids`
  std::int32_t type_id = 0;
  TokenIds ids = {};
};
struct Templates {
  std::vector<TemplatePart> single = {{0, 0}};
  std::vector<TemplatePart> pair = {{0, 0}, {1, 1}};
};
Templates read_templates(const Settings& settings);

/// The tokens by their ids. An id that has no token has an empty one.
class Vocabulary {
 public:
  /// Reads "vocab" as an object from tokens to ids.
  explicit Vocabulary(const Settings& model);
  explicit Vocabulary(std::vector<std::string> listed);

  std::optional<std::int32_t> find(std::string_view token) const { return tree.find(token); }

  std::vector<std::string> tokens;
  PrefixTree tree;
};

/// Says of an id whether text must not become that token. It is empty if all tokens are allowed.
struct Forbidden {
  bool operator()(std::int32_t id) const {
    return static_cast<std::size_t>(id) < ids.size() && ids[static_cast<std::size_t>(id)];
  }
  const std::vector<bool>& ids;
};

/// Cuts words into tokens.
struct WordModel {
  std::shared_ptr<const Vocabulary> vocabulary;
  std::function<void(std::string_view word, const Forbidden& forbidden, TokenIds& ids)> append_tokens;
};
WordModel read_byte_pairs(const Settings& model);
WordModel read_word_pieces(const Settings& model);
WordModel read_unigrams(const Settings& model);

// What several components have in common.

/// Reads "pattern", which is a string or a regular expression.
Pattern read_pattern(const Settings& settings);
/// Reads a setting that must be one character.
std::string read_character(const Settings& settings, const std::string& key);

/// SentencePiece's way to keep spaces: a visible character stands for each, and one may be put before a text.
struct Metaspace {
  explicit Metaspace(const Settings& settings);

  std::string space;
  enum class Prepend : std::uint8_t { always, first, never } prepend = Prepend::always;
  bool splits;
};

/// Appends the tokens "<0x41>" and so on for the bytes of `text`, and returns true, if the vocabulary has all of them.
bool append_byte_tokens(const Vocabulary& vocabulary, std::string_view text, TokenIds& ids);

/// Calls the reader that the table has for the "type" of `settings`, and checks that it used every setting.
template <class Component>
Component read_by_type(const Settings& settings,
                       std::initializer_list<std::pair<std::string_view, Component (*)(const Settings&)>> readers) {
  for (const auto& [type, read] : readers) {
    if (settings.get<std::string>("type") != type) continue;
    Component component = read(settings);
    settings.check_all_known();
    return component;
  }
  settings.refuse_value("type");
}

}  // namespace catena::detail
