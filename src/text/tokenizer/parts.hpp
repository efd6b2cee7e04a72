#pragma once

#include <map>

#include "text/tokenizer/added_tokens.hpp"

namespace catena::detail {

/// Everything that tokenizer.json describes. A stage that the file lacks is an empty function.
struct TokenizerParts {
  /// Reads the file or the folder that a Tokenizer is made from.
  explicit TokenizerParts(const std::string& path);

  AddedTokenFinder raw_tokens;
  Normalizer normalize;
  AddedTokenFinder normalized_tokens;
  PreTokenizer split;
  WordModel model;
  Templates templates;
  Detokenizer decode;

  std::map<std::int32_t, std::string> added_by_id;  // as they are looked for and decoded, which may be normalized
  std::map<std::string, std::int32_t, std::less<>> added_ids;
  std::vector<bool> is_special;  // by id
  std::int32_t size = 0;
  std::optional<std::int32_t> padding_id;

 private:
  void read_added_tokens(const Settings& file);
};

}  // namespace catena::detail
