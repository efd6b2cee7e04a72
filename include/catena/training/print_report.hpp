#pragma once

#include <catena/training/extension.hpp>
#include <iosfwd>
#include <string>
#include <vector>

namespace catena::extensions {

/// Options for PrintReport.
struct PrintReportOptions {
  /// The name of the LogReport to print from.
  std::string log_report = "LogReport";
  /// The stream to print to. If it is null, the table goes to standard output.
  std::ostream* out = nullptr;
};

/// Prints the rows of a LogReport as a table, with a column for each key in `entries`. The trainer must have that
/// LogReport.
class PrintReport : public Extension {
 public:
  explicit PrintReport(std::vector<std::string> entries, PrintReportOptions options = {});
  // Without this, two string literals in braces would be taken for a pair of iterators.
  explicit PrintReport(std::initializer_list<std::string> entries, PrintReportOptions options = {});

  void initialize(Trainer& trainer) override;
  void operator()(Trainer& trainer) override;
  bool is_output() const override { return true; }

 private:
  std::vector<std::string> entries_;
  PrintReportOptions options_;
  std::size_t printed_rows_ = 0;
};

}  // namespace catena::extensions
