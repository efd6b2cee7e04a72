#pragma once

#include <algorithm>
#include <catena/pretrained.hpp>
#include <iostream>

#include "support/program.hpp"
#include "support/tokens.hpp"

namespace examples {

/// Trains the parameters of a language model that are not frozen on a text file.
struct TextTraining {
  void add_options(Program& program) {
    program.option("--data", data, "The text file to fine-tune on; without one, nothing is trained");
    program.option("--encoding", encoding, "The text file's encoding, if it is not Unicode");
    program.option("--iterations", steps, "Training steps");
    program.option("--batch-size", batch_size, "Pieces of text in a batch");
    program.option("--accumulate", accumulate, "Batches in a step");
    program.option("--length", length, "Tokens in a piece");
    program.option("--rate", rate, "The highest learning rate");
  }

  std::string read_text() const { return data.empty() ? "" : datasets::read_text(data, encoding); }

  void run(const Program& program, LanguageModel& model, std::int64_t positions, const TokenIds& tokens) const {
    if (length > positions)
      throw ValueError("--length must not exceed the model's " + std::to_string(positions) + " positions");
    const Dataset windows = token_windows(make_array(tokens), length);
    if (windows.size() < 2) throw ValueError("the text is too short for this --length");
    const auto [train_set, test_set] =
        datasets::split_dataset_random(windows, windows.size() - std::clamp<std::int64_t>(windows.size() / 10, 1, 8));
    const auto loss = [&](const Variable& x, const Variable& next) { return next_token_loss(model(x), next); };
    optimizers::Adam optimizer(model, {.alpha = rate, .weight_decay = 0.01});
    optimizer.add_hook(optimizers::GradientClipping(1));

    const Trigger period = iterations(std::max(steps / 6, 1));
    Trainer trainer(StandardUpdater(SerialIterator(train_set, batch_size), optimizer, loss, {.accumulate = accumulate}),
                    {.stop = iterations(steps), .out = program.out()});
    auto& evaluator =
        trainer.extend(extensions::Evaluator(SerialIterator(test_set, batch_size, {.repeat = false}), model, loss),
                       {.trigger = period});
    trainer.extend(extensions::CosineShift("alpha", steps));
    trainer.extend(extensions::WarmupShift("alpha", rate / 10, steps / 10 + 1));
    show_progress(trainer, {"main/loss", "validation/main/loss"}, period);
    std::cout << tokens.size() << " tokens; the validation loss starts at " << evaluator.evaluate().at("main/loss")
              << '\n';
    program.train(trainer, iterations(500), 1);
  }

  double rate = 1e-4;
  std::string data = {};
  std::string encoding = {};
  int steps = 60;
  int batch_size = 2;
  int accumulate = 1;
  int length = 128;
};

}  // namespace examples
