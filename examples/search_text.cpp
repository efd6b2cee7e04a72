// Embeds the lines of a file with a sentence encoder, and finds those whose meaning is closest to a query.
#include <algorithm>
#include <catena/pretrained.hpp>
#include <iomanip>
#include <iostream>

#include "support/program.hpp"
#include "support/terminal.hpp"

using namespace catena;

namespace {

struct Settings {
  std::string model;
  std::string data;
  std::string encoding;
  std::string query;
  int top = 5;
  int batch_size = 32;
  int length = 256;
};

struct Line {
  std::int64_t number;
  std::string text;
};

// Returns the lines that are not blank, from the shortest on, so that a batch needs little padding.
std::vector<Line> read_lines(const Settings& settings) {
  const TextDataset file(settings.data, {}, {.encoding = settings.encoding});
  std::vector<Line> lines;
  for (std::int64_t i = 0; i < file.size(); ++i) {
    const auto bytes = file[i][0].to_vector<std::uint8_t>();
    const std::string text(bytes.begin(), bytes.end());
    if (text.find_first_not_of(" \t") != std::string::npos) lines.push_back({i + 1, text});
  }
  if (lines.empty()) throw ValueError("'" + settings.data + "' has no text");
  std::ranges::sort(lines, {}, [](const Line& line) { return std::pair(line.text.size(), line.number); });
  return lines;
}

void run(const examples::Program& program, const Settings& settings) {
  const Tokenizer tokenizer(settings.model);
  const std::vector<Line> lines = read_lines(settings);
  pretrained::Bert model = pretrained::Bert::load(settings.model);
  const Device device = program.device();
  model.to(device);
  const EvalMode evaluating;
  const NoBackprop no_graph;
  const auto embed = [&](const std::vector<std::string>& texts) {
    const TokenBatch batch = tokenizer.encode_batch(texts, {.plain_text = true, .max_length = settings.length});
    return model.embed(batch.ids.to(device), {batch.mask.to(device)});
  };

  std::vector<Variable> batches;
  std::vector<std::string> texts;
  for (const Line& line : lines) {
    texts.push_back(line.text);
    if (std::ssize(texts) == settings.batch_size || &line == &lines.back())
      batches.push_back(embed(std::exchange(texts, {})));
  }
  const Variable vectors = F::concat(batches, 0);

  // The vectors have a length of 1, so their products are cosine similarities.
  const auto answer = [&](const std::string& query) {
    const auto [scores, places] =
        F::top_k(F::linear(embed({query}), vectors)[0], std::min<std::int64_t>(settings.top, std::ssize(lines)));
    for (std::int64_t i = 0; i < scores.size(); ++i) {
      const Line& line = lines[static_cast<std::size_t>(places[i].item<std::int64_t>())];
      std::cout << std::fixed << std::setprecision(3) << scores[i].item<double>() << "  line " << line.number << ": "
                << examples::harmless(line.text) << '\n'
                << std::flush;
    }
  };
  if (!settings.query.empty()) {
    answer(settings.query);
    return;
  }
  for (std::string query; examples::ask(query);) answer(query);
}

}  // namespace

int main(int argc, char** argv) {
  Settings settings;
  examples::Program program("search_text", "Finds the lines of a file that mean what a query does.");
  program.required("--model", settings.model,
                   "A folder with config.json, model.safetensors and tokenizer.json of "
                   "huggingface.co/sentence-transformers/all-MiniLM-L6-v2");
  program.required("--data", settings.data, "The text file");
  program.option("--encoding", settings.encoding, "The text file's encoding, if it is not Unicode");
  program.option("--query", settings.query, "What to look for; without it, each line of the input is a query");
  program.option("--top", settings.top, "How many lines to show");
  program.option("--batch-size", settings.batch_size, "Lines in a batch");
  program.option("--length", settings.length, "The most tokens of a line that count");
  return program.run(argc, argv, [&] { run(program, settings); });
}
