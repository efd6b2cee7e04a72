// Fine-tunes GPT-2 on a text file, and generates a sample of text before and after.
#include <catena/pretrained.hpp>
#include <iostream>

#include "support/language.hpp"

using namespace catena;

namespace {

struct Settings {
  std::string model;
  examples::TextTraining training;
  std::string prompt = "In the beginning";
  int tokens = 60;
  double temperature = 0.8;
};

// Whenever the text fills the model's positions, it goes on from the second half of them.
TokenIds continued(pretrained::Gpt2& model, TokenIds text, const Settings& settings) {
  const std::int64_t positions = model.config.positions;
  for (const std::int64_t end = std::ssize(text) + settings.tokens; std::ssize(text) < end;) {
    const std::int64_t kept = std::ssize(text) <= positions ? std::ssize(text) : (positions + 1) / 2;
    const TokenIds added = generate(model, {text.end() - kept, text.end()},
                                    {.max_tokens = std::min<std::int64_t>(end - std::ssize(text), positions - kept + 1),
                                     .temperature = settings.temperature,
                                     .top_k = 40});
    text.insert(text.end(), added.begin(), added.end());
  }
  return text;
}

void run(const examples::Program& program, const Settings& settings) {
  const Tokenizer tokenizer(settings.model);
  const std::string text = settings.training.read_text();
  pretrained::Gpt2 model = pretrained::Gpt2::load(settings.model);
  model.to(program.device());
  const auto encode = [&](const std::string& words) { return tokenizer.encode(words, {.plain_text = true}); };
  const auto write = [&] {
    std::cout << tokenizer.decode(continued(model, encode(settings.prompt), settings), {.skip_special_tokens = false})
              << "\n\n";
  };
  write();
  if (settings.training.data.empty()) return;
  settings.training.run(program, model, model.config.positions, encode(text));
  save(program.output("model.safetensors"), model);
  write();
}

}  // namespace

int main(int argc, char** argv) {
  Settings settings;
  examples::Program program("finetune_gpt2", "Fine-tunes GPT-2 on a text file, and lets it write before and after.");
  program.required("--model", settings.model,
                   "A folder with config.json, model.safetensors, vocab.json and merges.txt of "
                   "huggingface.co/openai-community/gpt2");
  settings.training.add_options(program);
  program.option("--prompt", settings.prompt, "The text to go on from");
  program.option("--tokens", settings.tokens, "How many tokens to write", 0);
  program.option("--temperature", settings.temperature, "How freely to write; 0 takes the likeliest token");
  return program.run(argc, argv, [&] { run(program, settings); });
}
