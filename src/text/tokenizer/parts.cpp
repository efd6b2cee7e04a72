// Reads a tokenizer's files.
#include "text/tokenizer/parts.hpp"

#include <catena/data/text.hpp>
#include <filesystem>

#include "base/path.hpp"
#include "base/text.hpp"
#include "text/unicode/characters.hpp"

namespace catena::detail {
namespace {

// Describes GPT-2's tokenizer as tokenizer.json would. Other models have files of the same names, but those do not say
// how to split a text, nor which tokens are special. Such a token gives them away, since no merge produces it.
Settings gpt2_description(const std::string& folder) {
  const std::string end_of_text = "<|endoftext|>";
  const Settings vocabulary = Settings::read(folder + "/vocab.json");
  Json model{{"type", "BPE"}, {"merges", Json::array()}};
  std::set<std::string> merged{end_of_text};
  const std::string merges = datasets::read_text(folder + "/merges.txt");
  for (const std::string_view whole_line : lines_of(merges)) {
    std::string line(trimmed(whole_line));
    if (line.empty() || line.starts_with("#version")) continue;
    model["merges"].push_back(line);
    std::erase(line, ' ');
    merged.insert(line);
  }
  const auto refuse = [&](std::string_view reason) {
    fail<FileError>("'{}' has no tokenizer.json, and its vocab.json and merges.txt are not GPT-2's: {}", folder,
                    reason);
  };
  if (path_exists(folder + "/added_tokens.json")) refuse("there is an added_tokens.json");
  for (const std::string& token : vocabulary.keys()) {
    if (!token.empty() && character_size(token[0]) < token.size() && !merged.contains(token))
      refuse(format("no merge gives the token '{}'", displayable(token)));
    model["vocab"][token] = vocabulary.at(token);
  }
  const Json byte_level{{"type", "ByteLevel"}, {"add_prefix_space", false}};
  Json file{{"model", std::move(model)}, {"pre_tokenizer", byte_level}, {"decoder", byte_level}};
  if (vocabulary.has(end_of_text)) file["added_tokens"].push_back({{"content", end_of_text}, {"special", true}});
  return {std::move(file), folder + "/merges.txt"};
}

Settings description_at(const std::string& path) {
  if (std::error_code error; !std::filesystem::is_directory(native_path(path), error)) return Settings::read(path);
  if (path_exists(path + "/tokenizer.json")) return Settings::read(path + "/tokenizer.json");
  if (path_exists(path + "/vocab.json")) return gpt2_description(path);
  fail<FileError>("'{}' has neither a tokenizer.json nor GPT-2's vocab.json and merges.txt", path);
}

// Older files do not give the type, which then shows in the settings.
WordModel read_model(const Settings& model) {
  if (model.has("type")) {
    return read_by_type<WordModel>(
        model, {{"BPE", read_byte_pairs}, {"Unigram", read_unigrams}, {"WordPiece", read_word_pieces}});
  }
  if (!model.has("merges") && !model.has("max_input_chars_per_word") && !model.at("vocab").is_array())
    model.refuse("type", "is missing, and the settings are not those of BPE, WordPiece or Unigram");
  const auto read_other = model.at("vocab").is_array() ? read_unigrams : read_word_pieces;
  WordModel found = model.has("merges") ? read_byte_pairs(model) : read_other(model);
  model.check_all_known();
  return found;
}

}  // namespace

TokenizerParts::TokenizerParts(const std::string& path) {
#ifndef CATENA_WITH_TOKENIZERS
  regex_pattern({});  // this says what the build lacks, whatever the tokenizer
#endif
  const Settings file = description_at(path);
  file.expect("version", "1.0");
  model = read_model(file.child("model"));
  if (file.has("normalizer")) normalize = read_normalizer(file.child("normalizer"));
  if (file.has("pre_tokenizer")) split = read_pre_tokenizer(file.child("pre_tokenizer"));
  if (file.has("post_processor")) templates = read_templates(file.child("post_processor"));
  if (file.has("decoder")) decode = read_decoder(file.child("decoder"));
  if (file.has("padding")) padding_id = file.child("padding").get<std::int32_t>("pad_id");
  file.ignore({"truncation"});  // the caller's options give the lengths
  size = static_cast<std::int32_t>(model.vocabulary->tokens.size());
  if (file.has("added_tokens")) read_added_tokens(file);
  file.check_all_known();
}

// As in Hugging Face's library, a token gets its id from the vocabulary or else the next free one, whatever the file
// says.
void TokenizerParts::read_added_tokens(const Settings& file) {
  std::vector<AddedToken> tokens[2];
  std::vector<std::string> spellings[2];
  for (const Settings& entry : file.children("added_tokens")) {
    const auto content = entry.get<std::string>("content");
    if (content.empty()) continue;
    const std::optional<std::int32_t> known =
        added_ids.contains(content) ? added_ids.at(content) : model.vocabulary->find(content);
    const AddedToken token{content,
                           known ? *known : size++,
                           entry.get("special", false),
                           entry.get("normalized", false),
                           entry.get("single_word", false),
                           entry.get("lstrip", false),
                           entry.get("rstrip", false)};
    entry.ignore({"id"});
    entry.check_all_known();
    const std::size_t kind = token.is_normalized ? 1 : 0;
    tokens[kind].push_back(token);
    spellings[kind].push_back(token.is_normalized && normalize ? normalize(content) : content);
    added_ids[content] = token.id;
    added_by_id[token.id] = spellings[kind].back();
    is_special.resize(static_cast<std::size_t>(size));
    is_special[static_cast<std::size_t>(token.id)] = token.is_special;
  }
  raw_tokens = {tokens[0], spellings[0]};
  normalized_tokens = {tokens[1], spellings[1]};
}

}  // namespace catena::detail
