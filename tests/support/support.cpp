#include "support/support.hpp"

#include <hwy/targets.h>
#ifndef _WIN32
#include <sys/resource.h>
#endif

#include <cmath>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <limits>
#include <random>
#include <sstream>

#include "base/path.hpp"
#include "serializers/formats/formats.hpp"

namespace catena::tests {

namespace {

double scale_of(const Values& expected) {
  double largest = 1e-30;
  for (const double value : expected) largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;
  return std::min(largest, 1.0);
}

}  // namespace

Tolerance::Tolerance(Dtype dtype) : relative(tolerance(dtype)), floor(std::numeric_limits<float>::min() / relative) {
  if (dtype == Dtype::float64) floor = std::numeric_limits<double>::min() / relative;
  if (dtype == Dtype::float16) floor = 0x1p-14;  // its smallest normal number
}

testing::AssertionResult sums_are_close(const Values& actual, const Values& expected, double relative) {
  return is_close(actual, expected, {relative, scale_of(expected) / 2});
}

testing::AssertionResult sums_are_close(const Values& actual, const Values& expected, Dtype dtype) {
  // The tolerance of a wide dtype is many roundings, and that of a 16-bit float only four.
  const double share = dtype == Dtype::float64 ? 1.0 / 16 : 1.0 / 2;
  return is_close(actual, expected, {tolerance(dtype), scale_of(expected) * (itemsize(dtype) == 2 ? 1 : share)});
}

testing::AssertionResult is_close(const Values& actual, const Values& expected, Tolerance allowed) {
  if (actual.size() != expected.size()) {
    return testing::AssertionFailure() << actual.size() << " values instead of " << expected.size();
  }
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const double got = actual[i];
    const double wanted = expected[i];
    const bool matches = std::isfinite(wanted)
                             ? std::abs(got - wanted) <= allowed.relative * std::max(allowed.floor, std::abs(wanted))
                             : got == wanted || (std::isnan(got) && std::isnan(wanted));
    if (!matches) return testing::AssertionFailure() << "element " << i << " is " << got << " instead of " << wanted;
  }
  return testing::AssertionSuccess();
}

double tolerance(Dtype dtype) {
  switch (dtype) {
    case Dtype::float64:
      return 1e-13;
    case Dtype::float32:
      return 5e-6;
    case Dtype::float16:
      return 4e-3;
    default:
      return 3e-2;
  }
}

void on_each_simd_target(const std::function<void()>& body) {
  if (!tested_device().name().starts_with("native")) {
    body();
    return;
  }
  const std::unique_ptr<const void, void (*)(const void*)> restore(
      &body, [](const void* /*unused*/) { hwy::SetSupportedTargetsForTest(0); });
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    body();
  }
}

void set_environment(const char* name, const char* value) {
#ifdef _WIN32
  _putenv_s(name, value != nullptr ? value : "");
#else
  value != nullptr ? setenv(name, value, 1) : unsetenv(name);
#endif
}

EnvironmentVariable::EnvironmentVariable(const char* name, const std::string& value) : name_(name) {
  if (const char* previous = std::getenv(name)) previous_ = previous;
  set_environment(name, value.c_str());
}

EnvironmentVariable::~EnvironmentVariable() { set_environment(name_, previous_ ? previous_->c_str() : nullptr); }

TemporaryFolder::TemporaryFolder() {
  const std::string start = detail::path_text(std::filesystem::temp_directory_path() / "catena-test-");
  do {
    path_ = start + std::to_string(std::random_device()());
  } while (!std::filesystem::create_directory(detail::native_path(path_)));
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(detail::native_path(path_), ignored);
}

std::string OutputFolder::operator/(const std::string& name) const {
  const char* kept = std::getenv("CATENA_TEST_OUTPUT");
  return kept != nullptr ? std::string(kept) + '/' + name : temporary_ / name;
}

#ifdef _WIN32
FullDisk::FullDisk(std::uint64_t bytes) : usual_limit_(bytes), usual_handler_(nullptr) {
  ADD_FAILURE() << "Windows cannot limit the size of files";
}

FullDisk::~FullDisk() = default;
#else
namespace {

// Returns the old limit.
std::uint64_t limit_file_size(std::uint64_t bytes) {
  rlimit limits{};
  getrlimit(RLIMIT_FSIZE, &limits);
  const std::uint64_t old = std::exchange(limits.rlim_cur, bytes);
  setrlimit(RLIMIT_FSIZE, &limits);
  return old;
}

}  // namespace

FullDisk::FullDisk(std::uint64_t bytes)
    : usual_limit_(limit_file_size(bytes)), usual_handler_(std::signal(SIGXFSZ, SIG_IGN)) {}

FullDisk::~FullDisk() {
  limit_file_size(usual_limit_);
  std::signal(SIGXFSZ, usual_handler_);
}
#endif

bool has_hdf5() {
  try {
    detail::open_hdf5(test_file("serializers/fixtures/chainer/lazy.h5"));
  } catch (const detail::UnsupportedFile&) {
    return false;
  }
  return true;
}

std::string test_file(const std::string& path) {
  const char* folder = std::getenv("CATENA_TESTS_DIR");
  return detail::joined_path(folder != nullptr ? folder : CATENA_TESTS_DIR, path);
}

std::string read_file(const std::string& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(detail::native_path(path), std::ios::binary).rdbuf();
  return bytes.str();
}

void write_file(const std::string& path, const std::string& bytes) {
  std::ofstream(detail::native_path(path), std::ios::binary) << bytes;
}

Values state_of(const Link& link) {
  Values all;
  const auto add = [&](const Array& array) {
    const Values more = values(array);
    all.insert(all.end(), more.begin(), more.end());
  };
  for (const Parameter& param : link.params({.include_uninit = false})) add(param.array());
  for (const auto& [path, array] : link.namedpersistents()) add(array);
  return all;
}

}  // namespace catena::tests
