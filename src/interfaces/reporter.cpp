#include <catena/core/creation.hpp>
#include <catena/core/reporter.hpp>
#include <catena/core/warning.hpp>
#include <utility>

#include "array/recording.hpp"
#include "base/fail.hpp"
#include "base/first_warning.hpp"
#include "base/thread_context.hpp"

namespace catena {
namespace {

using detail::thread_context;

// Checks that `value` is one number. It returns a copy, so that later writes do not change what was reported.
Array single_number(std::string_view key, const Array& value) {
  if (value.size() != 1) {
    detail::fail<ShapeError>("report: '{}' has shape {} but must be a single number", key, value.shape());
  }
  return value.reshape({}).copy();
}

void warn_of_unknown_observer(std::string_view key) {
  if (!detail::is_first_warning(detail::format("report {}", key))) return;
  warn(
      detail::format("report: '{}' is left out because its observer has no name; make the observer a member of the "
                     "model, or call Reporter::add_observer",
                     key));
}

// The key with the name of its observer, unless nothing is to be reported.
std::optional<std::string> full_key(std::string_view key, const void* observer) {
  if (thread_context.report_scope == nullptr) return {};
  if (observer == nullptr) return std::string(key);
  if (const std::string* prefix = thread_context.report_scope->reporter().find_observer(observer))
    return *prefix + '/' + std::string(key);
  warn_of_unknown_observer(key);
  return {};
}

}  // namespace

void Reporter::add_observer(std::string name, const void* observer) { names_[observer] = std::move(name); }

const std::string* Reporter::find_observer(const void* observer) const {
  const auto found = names_.find(observer);
  return found == names_.end() ? nullptr : &found->second;
}

ReportScope::ReportScope(Reporter& reporter, Observation& observation) noexcept
    : reporter_(&reporter), observation_(&observation), outer_(std::exchange(thread_context.report_scope, this)) {}

ReportScope::~ReportScope() { thread_context.report_scope = outer_; }

ReportScope* ReportScope::current() noexcept { return thread_context.report_scope; }

void detail::report_as_it_is(std::string_view key, Observed observed, const void* observer) {
  if (const std::optional<std::string> name = full_key(key, observer))
    thread_context.report_scope->observation()[*name] = std::move(observed);
}

void report(std::string_view key, const Array& value, const void* observer, const Array& weight) {
  const std::optional<std::string> name = full_key(key, observer);
  if (!name) return;
  Observed observed{single_number(*name, value), weight.defined() ? single_number(*name, weight) : weight};
  if (thread_context.recording != nullptr) thread_context.recording->on_report(key, observer, observed);
  thread_context.report_scope->observation()[*name] = std::move(observed);
}

void report(std::string_view key, Scalar value, const void* observer, const Array& weight) {
  if (thread_context.report_scope != nullptr) report(key, full({}, value, Dtype::float64), observer, weight);
}

}  // namespace catena
