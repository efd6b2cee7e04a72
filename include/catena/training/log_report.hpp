#pragma once

#include <catena/training/detail/periodic_means.hpp>
#include <catena/training/extension.hpp>
#include <string>
#include <vector>

namespace catena::extensions {

/// Options for LogReport.
struct LogReportOptions {
  /// The trigger that ends an averaging period and writes a row. Set the period here and not in `Trainer::extend`: the
  /// extension must run in every iteration to see all values.
  Trigger trigger = epochs(1);
  /// The name of the log file in the trainer's output folder. If it is empty, no file is written.
  std::string filename = "log.jsonl";
  /// The reported keys to log. If it is empty, all are logged.
  std::vector<std::string> keys = {};
};

/// Averages the reported values over each period, and writes the means with "epoch", "iteration" and "elapsed_time" as
/// one row of a JSON Lines file.
class LogReport : public Extension {
 public:
  explicit LogReport(LogReportOptions options = {});

  /// The rows logged so far.
  const std::vector<Metrics>& log() const noexcept { return log_; }

  void initialize(Trainer& trainer) override;
  void operator()(Trainer& trainer) override;
  void serialize(Serializer& serializer) override;
  std::string default_name() const override { return "LogReport"; }
  /// It runs just before the other readers, such as PrintReport, which read its log.
  int default_priority() const override { return priority::reader + 1; }

 private:
  void write_rows(const Trainer& trainer, std::size_t first) const;

  LogReportOptions options_;
  detail::PeriodicMeans means_;
  std::vector<Metrics> log_;
};

}  // namespace catena::extensions
