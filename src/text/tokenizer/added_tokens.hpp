#pragma once

#include "text/tokenizer/components.hpp"

namespace catena::detail {

/// A token that is looked for in the text before the text is split into words.
struct AddedToken {
  std::string content;
  std::int32_t id;
  bool is_special;
  bool is_normalized;   // it is looked for in the normalized text
  bool is_single_word;  // it does not match inside a word
  bool strips_left;     // it takes the white space before it along
  bool strips_right;
};

/// Finds added tokens: at each place the longest, from left to right.
class AddedTokenFinder {
 public:
  AddedTokenFinder() : AddedTokenFinder({}, {}) {}
  /// `spellings` are what to look for, one for each token.
  AddedTokenFinder(std::vector<AddedToken> tokens, const std::vector<std::string>& spellings);

  /// Appends the ids of the added tokens to `ids`, and passes the text between them to `take`, in their order.
  void split(std::string_view text, bool is_first, bool skips_special, TokenIds& ids, const TakePiece& take) const;

 private:
  bool stands_alone(std::string_view text, TextSpan match) const;

  std::vector<AddedToken> tokens_;
  PrefixTree tree_;
  Pattern word_character_;  // only if a token needs it
};

}  // namespace catena::detail
