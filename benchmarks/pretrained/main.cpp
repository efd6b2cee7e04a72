// Times one job on a published model, and prints its milliseconds. compare.py runs it in turn with Hugging Face's
// libraries.
#include <algorithm>
#include <catena/pretrained.hpp>
#include <chrono>
#include <iostream>
#include <sstream>

using namespace catena;

namespace {

// The median of several runs, after two that warm up.
double milliseconds(const std::function<void()>& job, int runs = 5) {
  std::vector<double> times;
  for (int run = -2; run < runs; ++run) {
    const auto start = std::chrono::steady_clock::now();
    job();
    if (run >= 0)
      times.push_back(std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

std::vector<std::string> lines_of(const std::string& path) {
  std::vector<std::string> lines;
  std::istringstream text(datasets::read_text(path));
  for (std::string line; std::getline(text, line);) lines.push_back(line);
  return lines;
}

double tokenize(const std::string& folder, const std::string& path) {
  const Tokenizer tokenizer(folder);
  const std::vector<std::string> lines = lines_of(path);
  return milliseconds(
      [&] {
        for (const std::string& line : lines) tokenizer.encode(line);
      },
      1);
}

double embed(const std::string& folder, const std::string& path) {
  const Tokenizer tokenizer(folder);
  pretrained::Bert model = pretrained::Bert::load(folder);
  const std::vector<std::string> lines = lines_of(path);
  const EvalMode evaluating;
  const NoBackprop no_graph;
  return milliseconds([&] {
    for (auto first = lines.begin(); lines.end() - first >= 32; first += 32) {
      const TokenBatch batch = tokenizer.encode_batch({first, first + 32}, {.max_length = 256});
      model.embed(batch.ids, {batch.mask});
    }
  });
}

double adapt(LanguageModel& model, std::int64_t length) {
  lora::add(model);
  optimizers::Adam optimizer(model);
  const Array tokens = random::randint(0, 1000, {2, length + 1});
  return milliseconds(
      [&] {
        model.cleargrads();
        const Variable logits = model(tokens.slice(1, {0, length}));
        F::softmax_cross_entropy(F::reshape(logits, {2 * length, -1}), F::flatten(tokens.slice(1, {1}))).backward();
        optimizer.update();
      },
      3);
}

double run(const std::string& job, const std::string& folder, const std::string& argument) {
  if (job == "tokenize") return tokenize(folder, argument);
  if (job == "embed") return embed(folder, argument);
  const auto model = pretrained::load_language_model(folder);
  const std::int64_t count = std::stoi(argument);
  if (job == "adapt") return adapt(*model, count);
  const TokenIds prompt = random::randint(0, 1000, {job == "prompt" ? count : 1}).to_vector<std::int32_t>();
  return milliseconds([&] { generate(*model, prompt, {.max_tokens = job == "prompt" ? 1 : count}); },
                      job == "prompt" ? 5 : 3);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4)
    throw ValueError("usage: catena-bench-pretrained tokenize|embed FOLDER FILE, or prompt|decode|adapt FOLDER TOKENS");
  std::cout << run(argv[1], argv[2], argv[3]) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
