#pragma once

#include <catena/core/array.hpp>
#include <map>
#include <string>
#include <string_view>

namespace catena {

/// A reported number. It stays on its device until someone reads it.
struct Observed {
  /// It has one element.
  Array value = {};
  /// How many examples it is the mean of, if the reporting code knows better than the batch size.
  Array weight = {};
};

/// What was reported, by keys such as "main/loss".
using Observation = std::map<std::string, Observed, std::less<>>;

/// Knows the names of the objects that report.
class Reporter {
 public:
  /// Puts `name` and a slash before the keys that `observer` reports.
  void add_observer(std::string name, const void* observer);
  /// The observer's name, or null.
  const std::string* find_observer(const void* observer) const;

 private:
  std::map<const void*, std::string> names_;
};

/// Collects this thread's reports in `observation` until the end of the scope.
class ReportScope {
 public:
  [[nodiscard]] ReportScope(Reporter& reporter, Observation& observation) noexcept;
  ReportScope(const ReportScope&) = delete;
  ReportScope& operator=(const ReportScope&) = delete;
  ~ReportScope();

  /// The innermost scope of this thread, or null.
  static ReportScope* current() noexcept;
  /// Names the observers.
  Reporter& reporter() const noexcept { return *reporter_; }
  /// Takes the reports.
  Observation& observation() const noexcept { return *observation_; }

 private:
  Reporter* reporter_;
  Observation* observation_;
  ReportScope* outer_;
};

/// Reports a number, under the name of `observer` if there is one. Outside a ReportScope it does nothing.
void report(std::string_view key, const Array& value, const void* observer = nullptr, const Array& weight = {});
void report(std::string_view key, Scalar value, const void* observer = nullptr, const Array& weight = {});

}  // namespace catena
