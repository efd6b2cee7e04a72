#include "support/program.hpp"

#include <CLI/CLI.hpp>
#include <catena/core/autocast.hpp>
#include <catena/core/threads.hpp>
#include <catena/training/log_report.hpp>
#include <catena/training/plot_report.hpp>
#include <catena/training/print_report.hpp>
#include <catena/training/progress_bar.hpp>
#include <catena/training/snapshot.hpp>
#include <catena/training/stop_on_signal.hpp>
#include <iostream>

namespace examples {

using namespace catena;

namespace {

struct Interrupted : std::exception {
  explicit Interrupted(int number) : signal(number) {}
  int signal;
};

}  // namespace

Program::Program(const std::string& name, const std::string& description)
    : app_(std::make_unique<CLI::App>(description, name)), threads_(get_num_threads()) {
  app_->option_defaults()->always_capture_default();
}

Program::~Program() = default;

void Program::option(const std::string& flag, int& value, const std::string& help, int least) {
  app_->add_option(flag, value, help)->check(CLI::Range(least, 1'000'000'000).description(""));
}

void Program::option(const std::string& flag, double& value, const std::string& help) {
  app_->add_option(flag, value, help)->check(CLI::Range(0.0, 1e9).description(""));
}

void Program::option(const std::string& flag, bool& value, const std::string& help) {
  app_->add_flag(flag, value, help);
}

void Program::option(const std::string& flag, std::string& value, const std::string& help,
                     const std::vector<std::string>& choices) {
  CLI::Option* added = app_->add_option(flag, value, help);
  if (!choices.empty()) added->check(CLI::IsMember(choices));
}

void Program::option(const std::string& flag, std::vector<std::string>& values, const std::string& help) {
  app_->add_option(flag, values, help)->default_str("");
}

void Program::required(const std::string& flag, std::string& value, const std::string& help) {
  app_->add_option(flag, value, help)->required();
}

int Program::run(int argc, char** argv, const std::function<void()>& body) try {
  option("--device", device_, "Where to train: cpu, cuda:N, opencl:N, intel64 or auto");
  option("--precision", precision_, "The dtype of products, convolutions and attention",
         {"float32", "bfloat16", "float16"});
  app_->add_option("--seed", seed_, "Decides all random numbers");
  app_->add_option("--threads", threads_, "CPU threads; the result does not depend on it");
  option("--out", out_, "The folder for the results");
  app_->add_option("--snapshot-every", snapshot_every_,
                   "Iterations between snapshots, in the place of the usual period")
      ->type_name("ITERATIONS")
      ->check(CLI::PositiveNumber)
      ->default_str("");
  option("--resume", resumes_, "Goes on from the newest good snapshot in the folder, if there is one");
  app_->footer("Ctrl-C saves a snapshot and exits.");
  CLI11_PARSE(*app_, argc, argv);
  device();
  set_num_threads(threads_);
  random::seed(seed_);
  const Autocast precision(get_dtype(precision_));
  body();
  return 0;
} catch (const Interrupted& interruption) {
  return 128 + interruption.signal;
} catch (const std::exception& error) {
  std::cerr << app_->get_name() << ": " << error.what() << '\n';
  return 1;
}

std::string Program::output(const std::string& name) const {
  return out_.empty() || out_.ends_with('/') ? out_ + name : out_ + '/' + name;
}

void Program::train(Trainer& trainer, const Trigger& snapshots, int keep) const {
  trainer.extend(extensions::snapshot({.keep = keep}),
                 {.trigger = snapshot_every_ > 0 ? iterations(snapshot_every_) : snapshots});
  for (const std::string& name : trainer.updater().optimizer_names()) {
    if (autocast_dtype() == Dtype::float16) trainer.updater().optimizer(name).loss_scaling();
  }
  const auto& interruption = trainer.extend(extensions::StopOnSignal());
  if (resumes_) {
    const std::optional<std::string> snapshot = resume(trainer);
    if (trainer.rank() == 0)
      std::cout << (snapshot ? "Resuming from " + *snapshot : "There is nothing to resume, so training starts afresh")
                << '\n';
  }
  trainer.run();
  if (!trainer.is_stopped()) return;
  if (trainer.rank() == 0)
    std::cout << "Stopped and saved at iteration " << trainer.iteration() << "; go on with --resume\n";
  throw Interrupted(interruption.signal());
}

void show_progress(Trainer& trainer, const std::vector<std::string>& keys, const Trigger& period) {
  const bool by_epoch = period.interval() != nullptr && period.interval()->unit() == IntervalTrigger::Unit::epoch;
  std::vector<std::string> columns{by_epoch ? "epoch" : "iteration"};
  trainer.extend(extensions::PlotReport(keys, {.trigger = period, .x_key = columns[0]}));
  columns.insert(columns.end(), keys.begin(), keys.end());
  columns.emplace_back("elapsed_time");
  trainer.extend(extensions::LogReport({.trigger = period}));
  trainer.extend(extensions::PrintReport(columns));
  trainer.extend(extensions::ProgressBar());
}

}  // namespace examples
