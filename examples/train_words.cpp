// Word vectors by skip-gram with negative sampling (Mikolov and others, 2013). Both tables are sparse, so the time of a
// step does not depend on the size of the vocabulary.
#include <algorithm>
#include <catena/catena.hpp>
#include <iostream>
#include <sstream>

#include "support/program.hpp"
#include "support/text_file.hpp"

using namespace catena;

namespace {

struct Settings {
  std::string data;
  int epochs = 3;
  int size = 64;
  int window = 2;
  int min_count = 5;
};

// Sentences in which the words of one kind can stand for each other.
std::string generated_text() {
  const std::vector<std::vector<std::string>> kinds{{"two", "three", "four", "five", "six", "seven"},
                                                    {"red", "green", "blue", "yellow", "white", "black"},
                                                    {"cats", "dogs", "horses", "birds", "mice", "goats"},
                                                    {"eat", "find", "carry", "drop", "want", "hide"},
                                                    {"apples", "plums", "nuts", "beans", "pears", "figs"},
                                                    {"here", "there", "inside", "outside", "nearby", "upstairs"},
                                                    {"today", "often", "again", "slowly", "gladly", "tonight"}};
  std::string text;
  for (std::size_t place = 0; const std::size_t choice : random::randint(0, 6, {70'000}).to_vector<std::uint8_t>())
    text += kinds[place++ % kinds.size()][choice] + ' ';
  return text;
}

struct Corpus {
  // A word is a run of ASCII letters and digits, in lower case, and of characters outside ASCII.
  Corpus(std::string text, int min_count) {
    for (char& letter : text) {
      const auto byte = static_cast<unsigned char>(letter);
      if (byte < 128) letter = std::isalnum(byte) != 0 ? static_cast<char>(std::tolower(byte)) : ' ';
    }
    std::map<std::string, std::int64_t> counted;
    std::string word;
    for (std::istringstream stream(text); stream >> word;) ++counted[word];
    for (const auto& [known, count] : counted) {
      if (count >= min_count) words.push_back(known);
    }
    if (words.size() < 8) throw ValueError("the text has fewer than 8 different words that occur --min-count times");
    std::ranges::sort(words, {},
                      [&](const std::string& known) { return std::pair(-counted[known], std::string_view(known)); });
    std::map<std::string, std::int32_t> numbers;
    for (std::int32_t number = 0; const std::string& known : words) {
      numbers[known] = number++;
      counts.push_back(counted[known]);
    }
    for (std::istringstream stream(text); stream >> word;) {
      if (const auto found = numbers.find(word); found != numbers.end()) ids.push_back(found->second);
    }
  }

  std::vector<std::string> words;  // the most frequent first
  std::vector<std::int64_t> counts;
  std::vector<std::int32_t> ids;
};

struct SkipGram : Chain {
  SkipGram(const Corpus& corpus, std::int64_t size)
      : embed(std::ssize(corpus.words), size,
              {.initialW = initializers::Uniform(0.5 / static_cast<double>(size)), .sparse = true}),
        out(size, corpus.counts, 5, {.sparse = true}) {}

  L::EmbedID embed;
  L::NegativeSampling out;
  CATENA_MEMBERS(embed, out)

  // Each row is a run of words. Its middle one has to predict each of the others.
  Variable forward(const Variable& runs) {
    const std::int64_t window = runs.shape()[1] / 2;
    const Variable others = F::concat({runs[{Slice{}, Slice{0, window}}], runs[{Slice{}, Slice{window + 1}}]});
    const Variable middles = F::repeat(embed(runs[{Slice{}, window}]), 2 * window, 0);
    return out(middles, F::flatten(others), F::Reduce::mean);
  }
};

// Places the words by the first two principal components of their vectors.
std::string word_map(const std::vector<std::string>& words, const Variable& vectors) {
  const Variable components = F::svd(vectors - F::mean(vectors, {.axis = 0})).u[{Slice{}, Slice{0, 2}}];
  const std::vector<float> places =
      (400 + 350 * components / F::max(F::absolute(components))).array().to_vector<float>();
  std::ostringstream svg;
  svg << "<svg xmlns='http://www.w3.org/2000/svg' width='800' height='800' font-family='sans-serif' "
         "text-anchor='middle'>\n"
      << "<rect width='100%' height='100%' fill='white'/>\n";
  for (std::size_t i = 0; 2 * i < places.size(); ++i)  // no word has a character that XML reserves
    svg << "<text x='" << places[2 * i] << "' y='" << places[2 * i + 1] << "'>" << words[i] << "</text>\n";
  return svg.str() + "</svg>\n";
}

void run(const examples::Program& program, const Settings& settings) {
  const Corpus corpus(settings.data.empty() ? generated_text() : datasets::read_text(settings.data),
                      settings.min_count);
  const std::int64_t length = 2 * std::int64_t{settings.window} + 1;
  if (std::ssize(corpus.ids) < length) throw ValueError("the text has fewer than 2 * --window + 1 words");
  const TupleDataset runs(
      F::as_strided(make_array(corpus.ids), {std::ssize(corpus.ids) - length + 1, length}, {1, 1}).array());
  SkipGram model(corpus, settings.size);
  model.to(program.device());
  Trainer trainer(StandardUpdater(SerialIterator(runs, 256), optimizers::Adam(model, {.alpha = 0.01}), model),
                  {.stop = epochs(settings.epochs), .out = program.out()});
  examples::show_progress(trainer, {"main/loss"});
  program.train(trainer);
  save(program.output("model.npz"), model);

  const NoBackprop no_graph;
  const Variable vectors = F::normalize(model.embed.W);
  const Variable frequent = vectors[Slice{0, 100}];
  examples::write_text(program.output("words.svg"), word_map(corpus.words, frequent));
  const Array nearest = F::top_k(F::linear(frequent, vectors), 5).second.array();
  for (std::int64_t i = 0; i < nearest.shape()[0]; ++i) {
    std::cout << corpus.words[static_cast<std::size_t>(i)] << ':';
    for (const std::int64_t id : nearest[{i, Slice{1}}].to_vector<std::int64_t>())
      std::cout << ' ' << corpus.words[static_cast<std::size_t>(id)];
    std::cout << '\n';
  }
  std::cout << "A map of these words is in " << program.output("words.svg") << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  Settings settings;
  examples::Program program("train_words",
                            "Learns word vectors, lists the neighbours of frequent words, and draws a map.");
  program.option("--data", settings.data, "A text file; without one, it generates simple sentences");
  program.option("--epochs", settings.epochs, "Passes over the text");
  program.option("--size", settings.size, "Numbers in a vector", 2);
  program.option("--window", settings.window, "Words on each side that a word predicts");
  program.option("--min-count", settings.min_count, "How often a word must occur to be kept");
  return program.run(argc, argv, [&] { run(program, settings); });
}
