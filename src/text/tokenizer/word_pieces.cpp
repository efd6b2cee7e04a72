// WordPiece takes the longest token that the rest of a word starts with. If there is none, the whole word is unknown.
#include "text/tokenizer/components.hpp"

namespace catena::detail {

WordModel read_word_pieces(const Settings& model) {
  const auto vocabulary = std::make_shared<const Vocabulary>(model);
  const std::optional<std::int32_t> unknown = vocabulary->find(model.get<std::string>("unk_token"));
  if (!unknown) model.refuse("unk_token", "is not in the vocabulary");
  const std::optional<std::uint32_t> continuing =
      vocabulary->tree.node_of(model.get<std::string>("continuing_subword_prefix"));
  const auto longest = model.get<std::ptrdiff_t>("max_input_chars_per_word");

  return {vocabulary, [=](std::string_view word, const Forbidden& forbidden, TokenIds& ids) {
            const std::size_t before = ids.size();
            const auto starts_character = [](unsigned char byte) { return byte >> 6U != 2; };
            std::optional<std::uint32_t> node = PrefixTree::root;
            if (std::ranges::count_if(word, starts_character) > longest) node.reset();
            for (; node && !word.empty(); node = continuing) {
              std::pair<std::size_t, std::int32_t> best{0, 0};
              const auto consider = [&](std::size_t size, std::int32_t id) {
                best = forbidden(id) ? best : std::pair(size, id);
              };
              vocabulary->tree.for_each_prefix(word, consider, *node);
              if (best.first == 0) break;
              ids.push_back(best.second);
              word.remove_prefix(best.first);
            }
            if (word.empty()) return;
            ids.resize(before);
            ids.push_back(*unknown);
          }};
}

}  // namespace catena::detail
