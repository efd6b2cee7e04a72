#pragma once

#include <catena/training/detail/periodic_means.hpp>
#include <catena/training/extension.hpp>
#include <string>
#include <vector>

namespace catena::extensions {

/// For LogReport.
struct LogReportOptions {
  /// When a row is written. The extension itself has to run in every iteration.
  Trigger trigger = epochs(1);
  /// In the trainer's folder; no file if empty.
  std::string filename = "log.jsonl";
  /// The observations to keep; all if empty.
  std::vector<std::string> keys = {};
};

/// Averages the observations, and writes them with "epoch", "iteration" and "elapsed_time" as one JSON object a line.
class LogReport : public Extension {
 public:
  explicit LogReport(LogReportOptions options = {}) : options_(std::move(options)), means_{options_.trigger} {}

  /// The rows so far.
  const std::vector<Metrics>& log() const noexcept { return log_; }

  void initialize(Trainer& trainer) override;
  void operator()(Trainer& trainer) override;
  void serialize(Serializer& serializer) override;
  std::string default_name() const override { return "LogReport"; }
  /// Just before the other readers, which may read the log.
  int default_priority() const override { return priority::reader + 1; }

 private:
  void write_rows(const Trainer& trainer, std::size_t first) const;

  LogReportOptions options_;
  detail::PeriodicMeans means_;
  std::vector<Metrics> log_;
};

}  // namespace catena::extensions
