#include "backends/gpu/trials.hpp"

#include <algorithm>
#include <catena/core/random.hpp>
#include <catena/core/warning.hpp>
#include <cmath>

#include "array/recording.hpp"
#include "base/fail.hpp"
#include "kernels/random/journal.hpp"

namespace catena::gpu {
namespace {

// A wrong layout or a wrong argument gives errors as large as the values. Rounding to 16 bits or to TF32 stays far
// below.
bool agree(const Array& actual, const Array& expected) {
  const std::vector<double> wanted = expected.to_vector<double>();
  double largest = 0;
  for (const double x : wanted) largest = std::max(largest, std::abs(x));
  return std::ranges::equal(actual.to_vector<double>(), wanted,
                            [&](double a, double b) { return std::abs(a - b) <= largest / 32; });
}

}  // namespace

bool Trials::passes(const std::string& what, const Case& small_case) {
  if (driver_.traits.is_trusted) return true;
  driver_.require_own_process();
  std::unique_lock lock(mutex_);
  if (const auto known = verdicts_.find(what); known != verdicts_.end()) return known->second;
  lock.unlock();
  const ScopedValue<ArraySource*> apart(thread_context.array_source, nullptr);
  const Arrays actual = small_case(device_);
  const bool has_run = !actual.empty() && std::ranges::all_of(actual, &Array::defined);
  const bool is_right = has_run && std::ranges::equal(actual, small_case(Device()), agree);
  if (has_run && !is_right)
    warn(format("{} gives wrong results on {}, so a slower path takes its place; please report this", what, device_));
  lock.lock();
  return verdicts_[what] = is_right;
}

Array Trials::sample(const Shape& shape, Dtype dtype, const Device& device, std::uint64_t seed) {
  Generator generator(seed);
  const JournalScope unrecorded;
  return random::randint(-2, 3, shape, {.generator = &generator}).astype(dtype).to(device);
}

}  // namespace catena::gpu
