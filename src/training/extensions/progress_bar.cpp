#include <algorithm>
#include <catena/training/progress_bar.hpp>
#include <catena/training/trainer.hpp>
#include <iostream>

#include "base/fail.hpp"
#include "platform/console.hpp"

namespace catena::extensions {
namespace {

constexpr std::size_t bar_length = 20;
constexpr std::size_t remembered_samples = 100;

// Returns the fraction of the training that is done, or 0 if the stop trigger has no known length.
double progress_of(Trainer& trainer) {
  const IntervalTrigger* length = trainer.stop_trigger().limit();
  return length != nullptr ? std::min(length->progress(trainer), 1.0) : 0;
}

std::string clock_time(double seconds) {
  const std::int64_t whole = Scalar(seconds + 0.5).to_int64();
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

}  // namespace

ProgressBar::ProgressBar(const ProgressBarOptions& options) : options_(options) {}

void ProgressBar::initialize(Trainer& trainer) {
  if (options_.out == nullptr && detail::is_terminal(stderr)) options_.out = &std::cerr;
  recent_ = {{trainer.elapsed_time(), trainer.iteration(), progress_of(trainer)}};
}

void ProgressBar::operator()(Trainer& trainer) {
  if (options_.out == nullptr || recent_.empty()) return;
  const Sample now{trainer.elapsed_time(), trainer.iteration(), progress_of(trainer)};
  if (now.seconds - recent_.back().seconds < options_.interval_seconds) return;
  recent_.push_back(now);
  if (recent_.size() > remembered_samples) recent_.pop_front();

  const Sample& then = recent_.front();
  const double seconds = std::max(now.seconds - then.seconds, 1e-9);
  std::string text = fmt::format("epoch {:.2f}, {:.1f} iter/s", trainer.epoch_detail(),
                                 static_cast<double>(now.iteration - then.iteration) / seconds);
  if (now.progress > then.progress) {
    const auto filled = static_cast<std::size_t>(now.progress * bar_length);
    text = fmt::format("[{:.<{}}] {:5.1f}%  {}, {} left", std::string(filled, '#'), bar_length, 100 * now.progress,
                       text, clock_time((1 - now.progress) * seconds / (now.progress - then.progress)));
  }
  // A line that wraps could not be redrawn.
  if (options_.out == &std::cerr) text.resize(std::min(text.size(), detail::terminal_width(stderr) - 1));
  *options_.out << std::string(detail::clear_line) + text << std::flush;
}

void ProgressBar::finalize(Trainer& /*trainer*/) {
  if (options_.out != nullptr) *options_.out << detail::clear_line << std::flush;
}

}  // namespace catena::extensions
