#include <catena/core/creation.hpp>
#include <catena/text/tokenizer.hpp>
#include <unordered_map>

#include "text/tokenizer/parts.hpp"
#include "text/unicode/characters.hpp"

namespace catena {

using namespace detail;

namespace {

// Runs the stages on texts. It remembers the tokens of short words, since most words come again.
class Encoder {
 public:
  struct Row {
    TokenIds ids;
    TokenIds type_ids;
  };

  Encoder(const TokenizerParts& parts, const EncodeOptions& options) : parts_(parts), options_(options) {}

  Row encode(std::initializer_list<std::string_view> texts) {
    std::vector<TokenIds> tokens;
    for (const std::string_view text : texts) tokens.push_back(tokens_of(text));
    const std::vector<TemplatePart>& layout = texts.size() == 1 ? parts_.templates.single : parts_.templates.pair;
    if (options_.max_length) truncate(tokens, layout);
    Row row;
    for (const TemplatePart& part : layout) {
      if (part.text < 0 && !options_.add_special_tokens) continue;
      const TokenIds& ids = part.text < 0 ? part.ids : tokens[static_cast<std::size_t>(part.text)];
      row.ids.insert(row.ids.end(), ids.begin(), ids.end());
      row.type_ids.resize(row.ids.size(), part.type_id);
    }
    return row;
  }

 private:
  TokenIds tokens_of(std::string_view text) {
    if (const std::size_t valid = valid_utf8_size(text); valid < text.size()) {
      fail<ValueError>("Tokenizer: the text is not UTF-8: it has the byte 0x{:02x} at offset {}",
                       static_cast<unsigned char>(text[valid]), valid);
    }
    TokenIds ids;
    const TakePiece take_word = [&](std::string_view word, bool /*is_first*/) { append_word(word, ids); };
    const TakePiece take_normal = [&](std::string_view piece, bool is_first) {
      parts_.split ? parts_.split(piece, is_first, take_word) : take_word(piece, is_first);
    };
    parts_.raw_tokens.split(text, true, options_.plain_text, ids, [&](std::string_view piece, bool is_first) {
      if (!parts_.normalize) {
        parts_.normalized_tokens.split(piece, is_first, options_.plain_text, ids, take_normal);
        return;
      }
      const bool keeps_start = is_first && !parts_.normalize(piece.substr(0, character_size(piece[0]))).empty();
      parts_.normalized_tokens.split(parts_.normalize(piece), keeps_start, options_.plain_text, ids, take_normal);
    });
    return ids;
  }

  void append_word(std::string_view word, TokenIds& ids) {
    constexpr std::size_t longest_remembered = 64;
    constexpr std::size_t most_remembered = 1 << 16;
    static const std::vector<bool> nothing;
    const bool is_short = word.size() <= longest_remembered;
    if (const auto known = is_short ? words_.find(key_.assign(word)) : words_.end(); known != words_.end()) {
      ids.insert(ids.end(), known->second.begin(), known->second.end());
      return;
    }
    const auto start = std::ssize(ids);
    parts_.model.append_tokens(word, {options_.plain_text ? parts_.is_special : nothing}, ids);
    if (is_short && words_.size() < most_remembered) words_.try_emplace(key_, ids.begin() + start, ids.end());
  }

  // Of a pair that does not fit, the shorter text keeps up to half of the room, and the longer one gets the rest.
  void truncate(std::vector<TokenIds>& texts, const std::vector<TemplatePart>& layout) const {
    std::int64_t room = *options_.max_length;
    for (const TemplatePart& part : layout) room -= options_.add_special_tokens ? std::ssize(part.ids) : 0;
    if (room < 0)
      fail<ValueError>("Tokenizer: max_length is {}, too little for the special tokens", *options_.max_length);
    const auto keep = [&](TokenIds& ids, std::int64_t count) {
      const std::int64_t excess = std::max<std::int64_t>(std::ssize(ids) - count, 0);
      const auto first = options_.truncate_left ? ids.begin() : ids.end() - excess;
      ids.erase(first, first + excess);
      room -= std::ssize(ids);
    };
    const std::size_t longer = texts[0].size() > texts.back().size() ? 0 : texts.size() - 1;
    if (texts.size() == 2) keep(texts[1 - longer], room / 2);
    keep(texts[longer], room);
  }

  const TokenizerParts& parts_;
  const EncodeOptions& options_;
  std::unordered_map<std::string, TokenIds> words_;
  std::string key_;
};

TokenBatch padded_batch(const std::vector<Encoder::Row>& rows, const PaddingOptions& padding, std::int32_t filler) {
  std::int64_t longest = 0;
  for (const Encoder::Row& row : rows) longest = std::max<std::int64_t>(longest, std::ssize(row.ids));
  const std::int64_t length = padding.length.value_or(longest);
  if (length < longest)
    fail<ValueError>("Tokenizer: a text has {} tokens but the padding's length is {}; set max_length to truncate it",
                     longest, length);
  const Shape shape{std::ssize(rows), length};
  TokenBatch batch{full(shape, filler, Dtype::int32), zeros(shape, Dtype::bool_), zeros(shape, Dtype::int32)};
  for (std::int64_t i = 0; const auto& [ids, type_ids] : rows) {
    const Slice place = padding.left ? Slice{length - std::ssize(ids), length} : Slice{0, std::ssize(ids)};
    batch.ids[{i, place}] = make_array(ids);
    batch.type_ids[{i, place}] = make_array(type_ids);
    batch.mask[{i++, place}] = true;
  }
  return batch;
}

std::int32_t filler_of(const Tokenizer& tokenizer, const TokenizerParts& parts, const PaddingOptions& padding) {
  for (const auto id : {padding.id, parts.padding_id, tokenizer.id_of("[PAD]"), tokenizer.id_of("<pad>")}) {
    if (id) return *id;
  }
  return 0;
}

}  // namespace

Tokenizer::Tokenizer(const std::string& path) : parts_(std::make_shared<const TokenizerParts>(path)) {}

TokenIds Tokenizer::encode(std::string_view text, const EncodeOptions& options) const {
  return Encoder(*parts_, options).encode({text}).ids;
}

TokenIds Tokenizer::encode_pair(std::string_view first, std::string_view second, const EncodeOptions& options) const {
  return Encoder(*parts_, options).encode({first, second}).ids;
}

TokenBatch Tokenizer::encode_batch(const std::vector<std::string>& texts, const EncodeOptions& options,
                                   const PaddingOptions& padding) const {
  Encoder encoder(*parts_, options);
  std::vector<Encoder::Row> rows(texts.size());
  std::ranges::transform(texts, rows.begin(), [&](const std::string& text) { return encoder.encode({text}); });
  return padded_batch(rows, padding, filler_of(*this, *parts_, padding));
}

TokenBatch Tokenizer::encode_pairs(const std::vector<std::pair<std::string, std::string>>& pairs,
                                   const EncodeOptions& options, const PaddingOptions& padding) const {
  Encoder encoder(*parts_, options);
  std::vector<Encoder::Row> rows(pairs.size());
  std::ranges::transform(pairs, rows.begin(),
                         [&](const auto& pair) { return encoder.encode({pair.first, pair.second}); });
  return padded_batch(rows, padding, filler_of(*this, *parts_, padding));
}

std::string Tokenizer::decode(const TokenIds& ids, const DecodeOptions& options) const {
  std::vector<std::string> tokens;
  for (const std::int32_t id : ids) {
    if (!options.skip_special_tokens || !is_special(id)) tokens.push_back(token_of(id));
  }
  if (parts_->decode) tokens = parts_->decode(std::move(tokens));
  std::string text;
  for (std::size_t i = 0; i < tokens.size(); ++i) text.append(parts_->decode || i == 0 ? "" : " ").append(tokens[i]);
  return text;
}

std::int64_t Tokenizer::size() const { return parts_->size; }

std::optional<std::int32_t> Tokenizer::id_of(std::string_view token) const {
  const auto added = parts_->added_ids.find(token);
  return added != parts_->added_ids.end() ? added->second : parts_->model.vocabulary->find(token);
}

const std::string& Tokenizer::token_of(std::int32_t id) const {
  const std::vector<std::string>& tokens = parts_->model.vocabulary->tokens;
  const auto index = static_cast<std::size_t>(id);
  if (const auto added = parts_->added_by_id.find(id); added != parts_->added_by_id.end()) return added->second;
  if (index >= tokens.size() || tokens[index].empty())
    fail<IndexError>("Tokenizer: no token has the id {}; they end before {}", id, size());
  return tokens[index];
}

bool Tokenizer::is_special(std::int32_t id) const { return Forbidden{parts_->is_special}(id); }

std::string TokenDecoder::add(std::int32_t id) {
  tokenizer_.token_of(id);  // throws before the id is held
  if (options_.skip_special_tokens && tokenizer_.is_special(id)) return {};
  held_.push_back(id);
  std::string text = new_text();
  if (text.empty() || text.ends_with(replacement_character)) return {};
  given_ = std::exchange(held_, {});
  return text;
}

std::string TokenDecoder::finish() {
  std::string text = new_text();
  given_ = held_ = {};
  return text;
}

std::string TokenDecoder::new_text() const {
  TokenIds all = given_;
  all.insert(all.end(), held_.begin(), held_.end());
  const std::string before = tokenizer_.decode(given_, options_);
  const std::string text = tokenizer_.decode(all, options_);
  // A broken byte token spoils the whole run that it ends, but the start of that run has been returned already.
  return text.starts_with(before) ? text.substr(before.size()) : tokenizer_.decode(held_, options_);
}

}  // namespace catena
