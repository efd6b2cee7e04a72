#pragma once

#include <catena/core/array.hpp>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// catena.hpp does not include this header.
namespace catena {

namespace detail {
struct TokenizerParts;
}

/// A text as the ids of its tokens.
using TokenIds = std::vector<std::int32_t>;

/// Options for `Tokenizer::encode`.
struct EncodeOptions {
  /// Whether the tokenizer's template adds its special tokens, such as [CLS] and [SEP].
  bool add_special_tokens = true;
  /// If true, a special token that is spelled out in the text counts as ordinary text. Set this for what a user types.
  bool plain_text = false;
  /// The most ids in the result, with the special ones. A longer text is truncated. Of a pair, the longer text is
  /// truncated first.
  std::optional<std::int64_t> max_length = {};
  /// Whether truncation drops the start of a text, and not its end.
  bool truncate_left = false;
};

/// Options for the padding of a batch.
struct PaddingOptions {
  /// The length of every row. A longer text is a ValueError. The default is the length of the longest.
  std::optional<std::int64_t> length = {};
  /// Whether the padding comes before a text, and not after it.
  bool left = false;
  /// The id that fills the rows. The default is the file's, or else that of "[PAD]" or "<pad>", or else 0.
  std::optional<std::int32_t> id = {};
};

/// Several texts as arrays of the shape (texts, length), on the CPU.
struct TokenBatch {
  Array ids;       ///< The int32 ids.
  Array mask;      ///< True for a token, and false for padding.
  Array type_ids;  ///< The int32 number of the segment, which tells the two texts of a pair apart.
};

/// Options for `Tokenizer::decode` and TokenDecoder.
struct DecodeOptions {
  /// Whether special tokens are left out.
  bool skip_special_tokens = true;
};

/// Turns UTF-8 text into token ids and back, as Hugging Face's `tokenizers` does. It reads byte-pair encodings,
/// WordPiece and Unigram. Copies share their tables, and several threads may use one at once.
///
///     const Tokenizer tokenizer("SmolLM2-135M-Instruct");
///     TokenIds ids = tokenizer.encode("Hello!");
///     std::string text = tokenizer.decode(ids);
class Tokenizer {
 public:
  /// `path` is a `tokenizer.json`, a folder that has one, or a folder with GPT-2's `vocab.json` and `merges.txt`. A
  /// component or a setting that Catena does not implement is a FileError.
  explicit Tokenizer(const std::string& path);

  /// Returns the ids of a text, or of a pair of texts. Invalid UTF-8 is a ValueError. Only the options truncate, and
  /// not the lengths in the file.
  TokenIds encode(std::string_view text, const EncodeOptions& options = {}) const;
  /// See `encode`.
  TokenIds encode_pair(std::string_view first, std::string_view second, const EncodeOptions& options = {}) const;
  /// Encodes each text, and pads the results to one length.
  TokenBatch encode_batch(const std::vector<std::string>& texts, const EncodeOptions& options = {},
                          const PaddingOptions& padding = {}) const;
  /// Encodes each pair of texts, and pads the results to one length.
  TokenBatch encode_pairs(const std::vector<std::pair<std::string, std::string>>& pairs,
                          const EncodeOptions& options = {}, const PaddingOptions& padding = {}) const;

  /// Returns the text of the ids. Bytes that form no character become U+FFFD. An id without a token is an IndexError.
  std::string decode(const TokenIds& ids, const DecodeOptions& options = {}) const;

  /// One more than the highest id.
  std::int64_t size() const;
  /// Returns the id of a token as the vocabulary spells it, or nothing.
  std::optional<std::int32_t> id_of(std::string_view token) const;
  /// Returns a token as the vocabulary spells it. An id without a token is an IndexError.
  const std::string& token_of(std::int32_t id) const;
  /// Whether the id is that of a special token.
  bool is_special(std::int32_t id) const;

 private:
  std::shared_ptr<const detail::TokenizerParts> parts_;
};

/// Decodes a text token by token, as while it is generated. It holds back the bytes of a character until it is
/// complete.
///
///     TokenDecoder decoder(tokenizer);
///     for (const std::int32_t id : ids) std::cout << decoder.add(id) << std::flush;
///     std::cout << decoder.finish();
class TokenDecoder {
 public:
  explicit TokenDecoder(Tokenizer tokenizer, const DecodeOptions& options = {})
      : tokenizer_(std::move(tokenizer)), options_(options) {}

  /// Returns the text that this token adds, which may be empty.
  std::string add(std::int32_t id);
  /// Returns what was held back, and gets ready for a new text.
  std::string finish();

 private:
  std::string new_text() const;

  Tokenizer tokenizer_;
  DecodeOptions options_;
  TokenIds given_;  // the latest tokens whose text was returned; how a token is decoded may depend on them
  TokenIds held_;
};

}  // namespace catena
