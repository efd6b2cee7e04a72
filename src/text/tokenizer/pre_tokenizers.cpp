#include "text/tokenizer/components.hpp"
#include "text/unicode/characters.hpp"

namespace catena::detail {
namespace {

// What becomes of the matches at which a text is split.
enum class Delimiter : std::uint8_t { removed, isolated, merged_with_previous, merged_with_next, contiguous };

Delimiter read_delimiter(const Settings& settings) {
  constexpr std::string_view names[] = {"Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous"};
  const auto* const found = std::ranges::find(names, settings.get<std::string>("behavior", "Isolated"));
  if (found == std::end(names)) settings.refuse_value("behavior");
  return static_cast<Delimiter>(found - names);
}

bool are_joined(Delimiter delimiter, bool first_is_match, bool second_is_match) {
  switch (delimiter) {
    case Delimiter::merged_with_previous:
      return !first_is_match && second_is_match;
    case Delimiter::merged_with_next:
      return first_is_match && !second_is_match;
    case Delimiter::contiguous:
      return first_is_match == second_is_match;
    default:
      return false;
  }
}

// With `inverts`, the text between the matches is the delimiter.
PreTokenizer splitter(Pattern pattern, Delimiter delimiter, bool inverts = false) {
  return [=, pattern = std::move(pattern)](std::string_view text, bool is_first, const TakePiece& take) {
    TextSpan piece{0, 0};
    std::optional<bool> was_delimiter;
    const auto finish_piece = [&] {
      if (piece.end > piece.start && (delimiter != Delimiter::removed || !*was_delimiter))
        take(piece.of(text), is_first && piece.start == 0);
      piece.start = piece.end;
    };
    const auto go_to = [&](std::size_t end, bool is_delimiter) {
      if (was_delimiter && !are_joined(delimiter, *was_delimiter, is_delimiter)) finish_piece();
      piece.end = end;
      was_delimiter = is_delimiter;
    };
    for (const TextSpan& match : pattern(text)) {
      if (match.start > piece.end) go_to(match.start, inverts);
      go_to(match.end, !inverts);
    }
    if (piece.end < text.size()) go_to(text.size(), inverts);
    finish_piece();
  };
}

PreTokenizer one_after_another(PreTokenizer first, PreTokenizer second) {
  return [first = std::move(first), second = std::move(second)](std::string_view text, bool is_first,
                                                                const TakePiece& take) {
    first(text, is_first, [&](std::string_view piece, bool starts) { second(piece, starts, take); });
  };
}

void keep_whole(std::string_view text, bool is_first, const TakePiece& take) { take(text, is_first); }

PreTokenizer byte_level(const Settings& settings) {
  settings.ignore({"trim_offsets"});
  // GPT-2's words: a contraction, or a run of letters, digits or other signs with the space before it.
  const PreTokenizer split =
      settings.get("use_regex", true)
          ? splitter(regex_pattern(R"('(?:s|t|re|ve|m|ll|d)| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)"),
                     Delimiter::isolated)
          : keep_whole;
  return [split, prepends = settings.get<bool>("add_prefix_space")](std::string_view text, bool is_first,
                                                                    const TakePiece& take) {
    const std::string longer = prepends && !text.starts_with(' ') ? ' ' + std::string(text) : "";
    std::string spelled;
    split(longer.empty() ? text : longer, is_first, [&](std::string_view word, bool starts) {
      spelled.clear();
      append_spelled_bytes(spelled, word);
      take(spelled, starts);
    });
  };
}

PreTokenizer metaspace(const Settings& settings) {
  const Metaspace rules(settings);
  const PreTokenizer split =
      rules.splits ? splitter(literal_pattern(rules.space), Delimiter::merged_with_next) : keep_whole;
  return [rules, split, blank = literal_pattern(" ")](std::string_view text, bool is_first, const TakePiece& take) {
    std::string marked = replace_all(text, blank, rules.space);
    const bool prepends =
        rules.prepend == Metaspace::Prepend::always || (rules.prepend == Metaspace::Prepend::first && is_first);
    if (prepends && !marked.starts_with(rules.space)) marked.insert(0, rules.space);
    split(marked, is_first, take);
  };
}

PreTokenizer at_white_space(const Settings& /*settings*/) {
  return splitter(character_pattern(is_white_space), Delimiter::removed);
}

PreTokenizer at_punctuation(const Settings& settings) {
  return splitter(character_pattern(is_punctuation), read_delimiter(settings));
}

PreTokenizer bert_words(const Settings& settings) {
  return one_after_another(at_white_space(settings), splitter(character_pattern(is_punctuation), Delimiter::isolated));
}

PreTokenizer words_and_signs(const Settings& /*settings*/) {
  return splitter(regex_pattern(R"([\w\u200c\u200d]+|[^\w\u200c\u200d\s]+)"), Delimiter::removed, true);
}

PreTokenizer at_digits(const Settings& settings) {
  return splitter(character_pattern(is_number),
                  settings.get<bool>("individual_digits") ? Delimiter::isolated : Delimiter::contiguous);
}

PreTokenizer at_character(const Settings& settings) {
  return splitter(literal_pattern(read_character(settings, "delimiter")), Delimiter::removed);
}

PreTokenizer at_pattern(const Settings& settings) {
  return splitter(read_pattern(settings), read_delimiter(settings), settings.get("invert", false));
}

PreTokenizer pre_tokenizer_sequence(const Settings& settings) {
  constexpr std::size_t most_steps = 64;  // each step calls the next
  const std::vector<Settings> steps = settings.children("pretokenizers");
  if (steps.size() > most_steps)
    settings.refuse("pretokenizers", format("has more than the limit of {} steps", most_steps));
  PreTokenizer all = keep_whole;
  for (const Settings& step : steps) all = one_after_another(std::move(all), read_pre_tokenizer(step));
  return all;
}

}  // namespace

PreTokenizer read_pre_tokenizer(const Settings& settings) {
  return read_by_type<PreTokenizer>(settings, {{"BertPreTokenizer", bert_words},
                                               {"ByteLevel", byte_level},
                                               {"CharDelimiterSplit", at_character},
                                               {"Digits", at_digits},
                                               {"Metaspace", metaspace},
                                               {"Punctuation", at_punctuation},
                                               {"Sequence", pre_tokenizer_sequence},
                                               {"Split", at_pattern},
                                               {"Whitespace", words_and_signs},
                                               {"WhitespaceSplit", at_white_space}});
}

}  // namespace catena::detail
