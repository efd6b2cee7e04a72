// Talks to an instruction-tuned language model in the terminal, after fine-tuning it with LoRA if there is a text file.
#include <catena/pretrained.hpp>
#include <iostream>

#include "support/language.hpp"
#include "support/terminal.hpp"

using namespace catena;

namespace {

struct Settings {
  std::string model;
  std::string weights = "float32";
  std::string adapter;
  examples::TextTraining training{.rate = 1e-3};
  int rank = 8;
  std::string system = "You are a helpful AI assistant named SmolLM, trained by Hugging Face";
  int tokens = 256;
  double temperature = 0.2;
  double top_p = 0.9;
};

// A conversation in the ChatML format, in which each turn is "<|im_start|>" role "\n" text "<|im_end|>\n".
class Conversation {
 public:
  Conversation(const Tokenizer& tokenizer, const Settings& settings)
      : tokenizer_(tokenizer), settings_(settings), start_(marker("<|im_start|>")), end_(marker("<|im_end|>")) {}

  void answer(pretrained::Llama& model, const std::string& question) {
    const auto turn = [&] { return joined({opened("user\n" + question), closing(), opened("assistant\n")}); };
    const auto fits = [&](const TokenIds& prompt) {
      return (caches_.empty() ? 0 : caches_[0].size()) + std::ssize(prompt) + settings_.tokens <=
             model.config.positions;
    };
    TokenIds prompt = joined({closing(), turn()});
    if (caches_.empty() || !fits(prompt)) {
      if (!std::exchange(caches_, {}).empty())
        std::cerr << "The conversation is too long for the model, so it starts anew.\n";
      prompt = joined({opened("system\n" + settings_.system), closing(), turn()});
    }
    if (!fits(prompt))
      throw ValueError("the question and --tokens exceed the model's " + std::to_string(model.config.positions) +
                       " positions");

    TokenDecoder decoder(tokenizer_);
    const auto show = [&](std::int32_t token, std::size_t /*prompt*/) {
      return static_cast<bool>(std::cout << examples::harmless(decoder.add(token)) << std::flush);
    };
    generate(model, prompt,
             {.max_tokens = settings_.tokens,
              .temperature = settings_.temperature,
              .top_k = 50,
              .top_p = settings_.top_p,
              .stop_tokens = {end_},
              .on_token = show,
              .caches = &caches_});
    std::cout << examples::harmless(decoder.finish()) << '\n' << std::flush;
  }

 private:
  std::int32_t marker(const std::string& token) const {
    if (const std::optional<std::int32_t> id = tokenizer_.id_of(token)) return *id;
    throw ValueError("the model does not use ChatML: its tokenizer lacks " + token);
  }

  // What the user types stays text, even if it spells a marker.
  TokenIds plain(const std::string& text) const {
    return tokenizer_.encode(text, {.add_special_tokens = false, .plain_text = true});
  }
  TokenIds opened(const std::string& text) const { return joined({{start_}, plain(text)}); }
  TokenIds closing() const { return joined({{end_}, plain("\n")}); }

  static TokenIds joined(std::initializer_list<TokenIds> parts) {
    TokenIds all;
    for (const TokenIds& part : parts) all.insert(all.end(), part.begin(), part.end());
    return all;
  }

  const Tokenizer& tokenizer_;
  const Settings& settings_;
  std::int32_t start_;
  std::int32_t end_;
  std::vector<L::KeyValueCache> caches_;
};

void run(const examples::Program& program, const Settings& settings) {
  const Tokenizer tokenizer(settings.model);
  Conversation conversation(tokenizer, settings);
  const std::string text = settings.training.read_text();
  pretrained::FolderOptions options;
  if (settings.weights.starts_with("int")) {
    options.quantize = QuantizeOptions{.bits = settings.weights == "int4" ? 4 : 8};
  } else {
    options.dtype = get_dtype(settings.weights);
  }
  pretrained::Llama model = pretrained::Llama::load(settings.model, options);
  model.to(program.device());
  if (!settings.adapter.empty()) lora::load(settings.adapter, model);
  if (!settings.training.data.empty()) {
    if (settings.adapter.empty()) lora::add(model, {.rank = settings.rank, .alpha = 2.0 * settings.rank});
    settings.training.run(program, model, model.config.positions, tokenizer.encode(text, {.plain_text = true}));
    lora::save(program.output("adapter"), model);
    std::cout << "Saved the adapter in " << program.output("adapter") << '\n';
  }
  if (!options.quantize) lora::merge(model);
  for (std::string question; examples::ask(question);) conversation.answer(model, question);
}

}  // namespace

int main(int argc, char** argv) {
  Settings settings;
  examples::Program program("chat",
                            "Answers each line of its input with a language model, which it can fine-tune first.");
  program.required("--model", settings.model,
                   "A folder with config.json, model.safetensors and tokenizer.json of "
                   "huggingface.co/HuggingFaceTB/SmolLM2-135M-Instruct");
  program.option("--weights", settings.weights, "How to hold the weights; fewer bits are faster",
                 {"float32", "bfloat16", "int8", "int4"});
  program.option("--adapter", settings.adapter, "A folder with a LoRA adapter, from this program or from PEFT");
  settings.training.add_options(program);
  program.option("--rank", settings.rank, "The rank of a new adapter");
  program.option("--system", settings.system, "The instructions that start the conversation");
  program.option("--tokens", settings.tokens, "The most tokens in an answer");
  program.option("--temperature", settings.temperature, "How freely to write; 0 takes the likeliest token");
  program.option("--top-p", settings.top_p, "The probability that the tokens to choose from have together");
  return program.run(argc, argv, [&] { run(program, settings); });
}
