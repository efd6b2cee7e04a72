// scripts/pretrained-check also compares published tokenizers, on megabytes of text.
#include <catena/text/tokenizer.hpp>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "support/support.hpp"

namespace catena::tests {
namespace {

using Json = nlohmann::json;

const Json& small_tokenizers() {
  static const Json all = Json::parse(read_file(test_file("text/fixtures/tokenizers.json")));
  return all;
}

// The fixture stores each model and each list of added tokens once, under a name.
Json file_of(const Json& fixture, const Json& expected) {
  Json file = expected.at("file");
  for (const char* part : {"model", "added_tokens"})
    file[part] = fixture.at("shared").at(file[part].get<std::string>());
  return file;
}

Json file_with_model(const std::string& name) {
  Json last;
  for (const Json& listed : small_tokenizers().at("cases")) {
    if (listed["file"]["model"] == name) last = listed;
  }
  return file_of(small_tokenizers(), last);
}

Tokenizer tokenizer_of(const Json& file) {
  const TemporaryFolder folder;
  write_file(folder / "tokenizer.json", file.dump());
  return Tokenizer(folder.path());
}

std::string streamed(const Tokenizer& tokenizer, const TokenIds& ids) {
  TokenDecoder decoder(tokenizer);
  std::string text;
  for (const std::int32_t id : ids) text += decoder.add(id);
  return text + decoder.finish();
}

void expect_answers(const Tokenizer& tokenizer, const std::vector<std::string>& texts, const Json& expected) {
  int faults = 0;
  for (std::size_t i = 0; i < texts.size() && faults < 3; ++i) {
    const auto ids = expected.at("ids").at(i).get<TokenIds>();
    const auto decoded = expected.at("decoded").at(i).get<std::string>();
    const TokenIds ours = tokenizer.encode(texts[i]);
    const bool is_broken = decoded.find("\ufffd") != std::string::npos;
    if (ours == ids && tokenizer.decode(ids) == decoded && (is_broken || streamed(tokenizer, ids) == decoded)) continue;
    ++faults;
    const auto same = std::ranges::mismatch(ours, ids).in2 - ids.begin();
    ADD_FAILURE() << "Text " << i << ", " << Json(texts[i]).dump(-1, ' ', true).substr(0, 300) << ", agrees for "
                  << same << " of " << ids.size() << " ids, and is decoded as "
                  << Json(tokenizer.decode(ids)).dump().substr(0, 200);
  }
  for (std::size_t i = 0; const Json& pair : expected.at("pairs")) {
    const TokenBatch batch = tokenizer.encode_pairs(
        {{texts[i], texts[i + 6]}}, {.max_length = pair.at("length").get<int>(), .truncate_left = pair.at("left")});
    EXPECT_EQ(batch.ids.to_vector<std::int32_t>(), pair.at("ids").get<TokenIds>()) << "pair " << i;
    EXPECT_EQ(batch.type_ids.to_vector<std::int32_t>(), pair.at("type_ids").get<TokenIds>()) << "pair " << i;
    ++i;
  }
}

void expect_cases(const Json& fixture) {
  const auto texts = fixture.at("texts").get<std::vector<std::string>>();
  ASSERT_GE(fixture.at("cases").size(), 8U);
  for (const Json& expected : fixture.at("cases")) {
    const bool is_published = expected.contains("path");
    SCOPED_TRACE(expected.at(is_published ? "path" : "file").dump().substr(0, 500));
    expect_answers(is_published ? Tokenizer(expected.at("path")) : tokenizer_of(file_of(fixture, expected)), texts,
                   expected);
  }
}

TEST(Tokenizer, EachComponentAgreesWithHuggingFace) { expect_cases(small_tokenizers()); }

TEST(Tokenizer, PublishedOnesAgreeWithHuggingFace) {
  const char* const downloads = std::getenv("CATENA_PRETRAINED");
  if (downloads == nullptr) GTEST_SKIP() << "scripts/pretrained-check downloads them";
  for (const char* name : {"/tokenizers.json", "/tokenizers_small.json"})
    expect_cases(Json::parse(read_file(downloads + std::string(name))));
}

TEST(Tokenizer, TheModelNeedNotStateItsType) {
  for (const char* name : {"whole words", "pieces", "unigrams"}) {
    Json file = file_with_model(name);
    const TokenIds ids = tokenizer_of(file).encode("the other thing");
    file["model"].erase("type");
    EXPECT_EQ(tokenizer_of(file).encode("the other thing"), ids) << name;
  }
}

TEST(Tokenizer, PlainTextNeverBecomesASpecialToken) {
  for (const char* name : {"whole words", "pieces", "unigrams", "pairs with bytes"}) {
    Json file = file_with_model(name);
    file["pre_tokenizer"] = file["normalizer"] = nullptr;  // so that the model itself meets the whole token
    const Tokenizer tokenizer = tokenizer_of(file);
    const std::int32_t end = tokenizer.id_of("</s>").value();
    EXPECT_EQ(tokenizer.encode("</s>", {.add_special_tokens = false}), TokenIds{end});
    const TokenIds plain = tokenizer.encode("</s>", {.add_special_tokens = false, .plain_text = true});
    EXPECT_FALSE(plain.empty());
    EXPECT_EQ(std::ranges::count(plain, end), 0) << name;
  }
}

TEST(Tokenizer, BatchesArePaddedAndMasked) {
  const Tokenizer tokenizer = tokenizer_of(file_with_model("pieces"));
  const double the = tokenizer.id_of("the").value();
  const TokenBatch right = tokenizer.encode_batch({"the the the", ""}, {.max_length = 4}, {.id = 7});
  EXPECT_EQ(values(right.ids), (Values{1, the, the, 2, 1, 2, 7, 7}));
  EXPECT_EQ(values(right.mask), (Values{1, 1, 1, 1, 1, 1, 0, 0}));
  const TokenBatch left = tokenizer.encode_batch({"the"}, {}, {.length = 4, .left = true});
  EXPECT_EQ(values(left.ids), (Values{0, 1, the, 2}));
  EXPECT_EQ(values(left.mask), (Values{0, 1, 1, 1}));
  EXPECT_EQ(tokenizer.encode_batch({}).ids.shape(), (Shape{0, 0}));
  EXPECT_ERROR(ValueError, tokenizer.encode_batch({"the the"}, {}, {.length = 3}), "max_length");
  EXPECT_ERROR(ValueError, tokenizer.encode("the", {.max_length = 1}), "special tokens");
}

TEST(Tokenizer, DecodingHoldsBackAnIncompleteCharacter) {
  const Tokenizer tokenizer = tokenizer_of(file_with_model("whole words"));
  const TokenIds ids = tokenizer.encode("€", {.add_special_tokens = false});
  ASSERT_EQ(ids.size(), 3U);
  TokenDecoder decoder(tokenizer);
  for (const std::size_t i : {0U, 1U, 2U, 0U, 1U}) EXPECT_EQ(decoder.add(ids[i]), i == 2 ? "€" : "");
  EXPECT_EQ(decoder.finish(), "\ufffd");  // one for the whole start of a character, as Unicode recommends
  EXPECT_EQ(tokenizer.decode({ids[1], ids[2]}), "\ufffd\ufffd");
  EXPECT_EQ(tokenizer.decode({1}, {.skip_special_tokens = false}), "<s>");
  EXPECT_ERROR(IndexError, decoder.add(100000), "100000");
  EXPECT_ERROR(ValueError, tokenizer.encode("ab\xed\xa0\x80"), "UTF-8", "offset 2");
}

TEST(Tokenizer, WhatItDoesNotKnowIsAnError) {
  const auto with = [](const std::string& place, const Json& value) {
    Json file = file_with_model("whole words");
    file[Json::json_pointer(place)] = value;
    return tokenizer_of(file);
  };
  for (const std::string part : {"normalizer", "pre_tokenizer", "post_processor", "decoder", "model"})
    EXPECT_ERROR(FileError, with("/" + part + "/type", "Novel"), "tokenizer.json", part + ".type", "Novel");
  EXPECT_ERROR(FileError, with("/pre_tokenizer/novel", 1), "pre_tokenizer.novel");
  EXPECT_ERROR(FileError, with("/novel", true), "'novel'");
  EXPECT_ERROR(FileError, with("/model/dropout", 0.1), "model.dropout");
  EXPECT_ERROR(FileError, with("/model/merges/0", "a"), "not two tokens");
  EXPECT_ERROR(FileError, with("/model/vocab/a", -1), "model.vocab");
  EXPECT_ERROR(FileError, with("/model/vocab/a", 2000000000), "2000000000");
  EXPECT_ERROR(FileError, with("/normalizer", {{"type", "Precompiled"}, {"precompiled_charsmap", "AAAA////"}}),
               "damaged");
  for (const char* pattern :
       {"(", "\\h", "[a[b]]", "(?m).", "a{1,2}+", "\\", "\\p{Cn}", "\\p{Ogham}", "\\p{l}", "[a\\P{L}]", "[a\\W]"}) {
    EXPECT_ERROR(FileError,
                 with("/normalizer", {{"type", "Replace"}, {"pattern", {{"Regex", pattern}}}, {"content", ""}}),
                 "Regex")
        << pattern;
  }
  EXPECT_ERROR(FileError, with("/normalizer", Json::parse(std::string(40, '[') + std::string(40, ']'))), "32 levels");
}

TEST(Tokenizer, ReadsGpt2sTwoFilesAndNoOtherModels) {
  const std::string gpt2 = test_file("pretrained/fixtures/gpt2");
  const auto expected = load_arrays(gpt2 + "/tokens.safetensors");
  const auto bytes = expected.at("text").to_vector<std::uint8_t>();
  const std::string text(bytes.begin(), bytes.end());
  const Tokenizer tokenizer(gpt2);
  EXPECT_EQ(tokenizer.encode(text), expected.at("tokens").to_vector<std::int32_t>());
  EXPECT_EQ(tokenizer.decode(tokenizer.encode(text)), text);

  const TemporaryFolder other;
  EXPECT_ERROR(FileError, Tokenizer{other.path()}, "neither");
  const std::string merges = read_file(gpt2 + "/merges.txt");
  Json vocabulary = Json::parse(read_file(gpt2 + "/vocab.json"));
  write_file(other / "vocab.json", vocabulary.dump());
  for (const std::string line : {"\nt\n", "\nt h e\n", "\nZ Q\n"}) {
    write_file(other / "merges.txt", merges + line);
    EXPECT_ERROR(FileError, Tokenizer{other.path()}, "merges.txt", "merges");
  }
  write_file(other / "merges.txt", merges);
  vocabulary["<|im_start|>"] = 300;
  write_file(other / "vocab.json", vocabulary.dump());
  EXPECT_ERROR(FileError, Tokenizer{other.path()}, "no tokenizer.json", "<|im_start|>");
}

}  // namespace
}  // namespace catena::tests
