// Times one job on a published model, and prints its milliseconds. beside_peers.py runs it in turn with Hugging Face's
// libraries.
#include <algorithm>
#include <catena/pretrained.hpp>
#include <chrono>
#include <cmath>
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

// The perplexity of the first 4,096 tokens of a text, in pieces of 512.
double perplexity(LanguageModel& model, const Tokenizer& tokenizer, const std::string& path) {
  const Array tokens = make_array(tokenizer.encode(datasets::read_text(path)));
  const EvalMode evaluating;
  const NoBackprop no_graph;
  double total = 0;
  for (std::int64_t start = 0; start < 4096; start += 512) {
    const Variable logits = F::cast(model(tokens[Slice{start, start + 512}].reshape({1, 512}))[0], Dtype::float32);
    total += F::softmax_cross_entropy(logits, tokens[Slice{start + 1, start + 513}]).item<double>();
  }
  return std::exp(total / 8);
}

pretrained::FolderOptions with_weights(const std::string& weights) {
  if (!weights.starts_with("int")) return {.dtype = get_dtype(weights)};
  return {.quantize = QuantizeOptions{.bits = std::stoi(weights.substr(3))}};
}

double run(const std::string& job, const std::string& folder, const std::string& argument, const std::string& weights) {
  if (job == "tokenize") return tokenize(folder, argument);
  if (job == "embed") return embed(folder, argument);
  const auto model = pretrained::load_language_model(folder, with_weights(weights));
  if (job == "perplexity") return perplexity(*model, Tokenizer(folder), argument);
  const std::int64_t count = std::stoi(argument);
  if (job == "adapt") return adapt(*model, count);
  const TokenIds prompt = random::randint(0, 1000, {job == "prompt" ? count : 1}).to_vector<std::int32_t>();
  return milliseconds([&] { generate(*model, prompt, {.max_tokens = job == "prompt" ? 1 : count}); },
                      job == "prompt" ? 5 : 3);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4 && argc != 5) {
    throw ValueError(
        "usage: catena-bench-pretrained tokenize|embed|perplexity FOLDER FILE [WEIGHTS]\n"
        "       catena-bench-pretrained prompt|decode|adapt FOLDER TOKENS [WEIGHTS]");
  }
  std::cout << run(argv[1], argv[2], argv[3], argc == 5 ? argv[4] : "float32") << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
