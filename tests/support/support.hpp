#pragma once

#include <gtest/gtest.h>

#include <array>
#include <catena/catena.hpp>
#include <catena/core/autocast.hpp>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "base/thread_context.hpp"

namespace catena {

// Spares the tests GoogleTest's dump of raw bytes.
inline void PrintTo(const Shape& shape, std::ostream* out) { *out << to_string(shape); }  // NOLINT(*-identifier-naming)

}  // namespace catena

namespace catena::tests {

using Values = std::vector<double>;

inline constexpr std::array floating_dtypes{Dtype::float64, Dtype::float32, Dtype::float16, Dtype::bfloat16};
inline constexpr std::array all_dtypes{Dtype::bool_, Dtype::int8,    Dtype::int16,    Dtype::int32,   Dtype::int64,
                                       Dtype::uint8, Dtype::float16, Dtype::bfloat16, Dtype::float32, Dtype::float64};

inline Values values(const Array& array) { return array.to_vector<double>(); }
inline Values values(const Variable& variable) { return values(variable.array()); }
inline Array floats(std::initializer_list<float> list) { return make_array(list); }
inline Array floats(std::initializer_list<float> list, const Shape& shape) { return make_array(list, shape); }
inline Array labels(std::initializer_list<std::int32_t> list) { return make_array(list); }
inline Variable leaf(const Array& array) { return {array, {.requires_grad = true}}; }

/// The relative error that all tables of cases allow in that dtype.
double tolerance(Dtype dtype);

/// An error of up to `relative * max(|expected|, floor)`.
struct Tolerance {
  /// The default floor only forgives a float32 denormal that was flushed to zero.
  Tolerance(double relative_error, double smallest_magnitude = 1e-30)
      : relative(relative_error), floor(smallest_magnitude) {}
  /// `tolerance(dtype)`, down to where the dtype's denormals lose digits.
  Tolerance(Dtype dtype);

  double relative;
  double floor;
};

/// Whether each element is within the tolerance of the expected one. Infinities and NaN must match.
testing::AssertionResult is_close(const Values& actual, const Values& expected, Tolerance allowed = 1e-6);

///@{
/// `is_close` for sums, such as products and gradients. Their terms may cancel, which leaves an error in proportion to
/// the terms and not to the result. So the floor is a share of the largest expected magnitude, and at most 1.
testing::AssertionResult sums_are_close(const Values& actual, const Values& expected, double relative = 1e-6);
testing::AssertionResult sums_are_close(const Values& actual, const Values& expected, Dtype dtype);
///@}

/// Whether `call` throws an E whose message has each of `parts`.
template <class E>
testing::AssertionResult throws(const std::function<void()>& call, std::initializer_list<std::string_view> parts) {
  try {
    call();
  } catch (const E& error) {
    for (const std::string_view part : parts) {
      if (std::string_view(error.what()).find(part) == std::string_view::npos) {
        return testing::AssertionFailure() << "'" << part << "' is not in: " << error.what();
      }
    }
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

/// The device given with --device, and else native:1.
Device tested_device();
/// Whether CATENA_TEST_REQUIRE lists `part`, such as "nvrtc" or "opencl:0". Then its absence is a failure, not a skip.
bool is_required(std::string_view part);

/// Runs `body` once with each SIMD target that this machine has, or just once if the tested device has other kernels.
void on_each_simd_target(const std::function<void()>& body);

class ThreadCount {
 public:
  explicit ThreadCount(int count) { set_num_threads(count); }
  ThreadCount(const ThreadCount&) = delete;
  ThreadCount& operator=(const ThreadCount&) = delete;
  ~ThreadCount() { set_num_threads(previous_); }

 private:
  int previous_ = get_num_threads();
};

/// Chooses between the fast kernels and their composites until the end of the scope.
struct FastKernels : detail::ScopedValue<bool> {
  [[nodiscard]] explicit FastKernels(bool fast) : ScopedValue(detail::thread_context.modes.fast_kernels, fast) {}
};

/// Collects the warnings of its scope.
class Warnings {
 public:
  Warnings() : previous_(set_warning_handler([this](std::string_view message) { messages.emplace_back(message); })) {}
  Warnings(const Warnings&) = delete;
  Warnings& operator=(const Warnings&) = delete;
  ~Warnings() { set_warning_handler(std::move(previous_)); }

  std::vector<std::string> messages;

 private:
  WarningHandler previous_;
};

/// A null value removes the variable.
void set_environment(const char* name, const char* value);

/// Sets it until the end of the scope.
class EnvironmentVariable {
 public:
  EnvironmentVariable(const char* name, const std::string& value);
  EnvironmentVariable(const EnvironmentVariable&) = delete;
  EnvironmentVariable& operator=(const EnvironmentVariable&) = delete;
  ~EnvironmentVariable();

 private:
  const char* name_;
  std::optional<std::string> previous_;
};

class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  std::string path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ + '/' + name; }

 private:
  std::string path_;
};

/// For files that other tools check: the folder that CATENA_TEST_OUTPUT names, or else a temporary one.
class OutputFolder {
 public:
  std::string operator/(const std::string& name) const;

 private:
  TemporaryFolder temporary_;
};

/// Until the end of the scope, a write fails that would take a file beyond `bytes`. That includes the test's own
/// output. Windows has no such limit.
class FullDisk {
 public:
  explicit FullDisk(std::uint64_t bytes);
  FullDisk(const FullDisk&) = delete;
  FullDisk& operator=(const FullDisk&) = delete;
  ~FullDisk();

 private:
  std::uint64_t usual_limit_;
  void (*usual_handler_)(int);
};

/// Whether this build and machine can read HDF5 files.
bool has_hdf5();

/// A path below the folder of the tests, which the variable CATENA_TESTS_DIR can put elsewhere.
std::string test_file(const std::string& path);
std::string read_file(const std::string& path);
void write_file(const std::string& path, const std::string& bytes);

/// All parameters and persistent arrays of a link, in one list.
Values state_of(const Link& link);

}  // namespace catena::tests

/// Ends a test that cannot run here because `part` is absent.
#define SKIP_WITHOUT(part, reason)                                \
  do {                                                            \
    ASSERT_FALSE(::catena::tests::is_required(part)) << (reason); \
    GTEST_SKIP() << (reason);                                     \
  } while (false)

/// Ends a test that needs a FullDisk, a symbolic link, or the end of a process by a signal.
#ifdef _WIN32
#define SKIP_ON_WINDOWS() GTEST_SKIP() << "this needs POSIX"
#else
#define SKIP_ON_WINDOWS() static_cast<void>(0)
#endif

/// `statement` throws `E`, with each of the given strings in its message.
#define EXPECT_ERROR(E, statement, ...) EXPECT_TRUE(::catena::tests::throws<E>([&] { statement; }, {__VA_ARGS__}))
