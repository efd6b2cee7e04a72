#include <catena/training/log_report.hpp>
#include <catena/training/print_report.hpp>
#include <catena/training/trainer.hpp>
#include <cmath>
#include <iostream>

#include "base/fail.hpp"
#include "platform/console.hpp"

namespace catena::extensions {
namespace {

const std::vector<Metrics>& log_of(const Trainer& trainer, const std::string& name) {
  const auto* report = dynamic_cast<const LogReport*>(&trainer.extension(name));
  if (report == nullptr) detail::fail<ValueError>("PrintReport: the extension '{}' is not a LogReport", name);
  return report->log();
}

std::string cell(const Metrics& row, const std::string& entry) {
  const auto found = row.find(entry);
  if (found == row.end()) return "";
  const double value = found->second;
  return value == std::floor(value) && std::abs(value) < 1e12 ? fmt::format("{:.0f}", value)
                                                              : fmt::format("{:.6g}", value);
}

template <class Cell>
std::string line(const std::vector<std::string>& entries, const Cell& text_of) {
  constexpr std::size_t narrowest = 11;
  std::string text;
  for (const std::string& entry : entries)
    text += fmt::format("{:<{}}  ", text_of(entry), std::max(entry.size(), narrowest));
  return text.erase(text.find_last_not_of(' ') + 1) + '\n';
}

}  // namespace

PrintReport::PrintReport(std::initializer_list<std::string> entries, PrintReportOptions options)
    : PrintReport(std::vector<std::string>(entries), std::move(options)) {}

PrintReport::PrintReport(std::vector<std::string> entries, PrintReportOptions options)
    : entries_(std::move(entries)), options_(std::move(options)) {}

void PrintReport::initialize(Trainer& trainer) { log_of(trainer, options_.log_report); }

void PrintReport::operator()(Trainer& trainer) {
  const std::vector<Metrics>& log = log_of(trainer, options_.log_report);
  if (printed_rows_ >= log.size()) return;
  std::ostream& out = options_.out != nullptr ? *options_.out : std::cout;
  if (&out == &std::cout && detail::is_terminal(stdout)) out << detail::clear_line;  // a progress bar may stand there
  if (printed_rows_ == 0) out << line(entries_, [](const std::string& entry) { return entry; });
  for (; printed_rows_ < log.size(); ++printed_rows_) {
    out << line(entries_, [&](const std::string& entry) { return cell(log[printed_rows_], entry); });
  }
  out.flush();
}

}  // namespace catena::extensions
