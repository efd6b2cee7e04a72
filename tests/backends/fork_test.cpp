// The child of a fork uses a device that its parent has used. It gets the right result or an error, and never hangs.
#ifndef _WIN32
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <thread>

#include "support/support.hpp"

namespace catena::tests {
namespace {

// The child reports its own failures, and an alarm ends it if it hangs.
void in_a_child(const std::function<void()>& body) {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    EXPECT_NO_THROW(body());
    std::fflush(nullptr);
    _exit(testing::Test::HasFailure() ? 1 : 0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

// Each uses the device in another way, and returns a number that is 1 if the result is right.
std::vector<std::function<double()>> uses_of(const Array& x) {
  const auto first = [](const Variable& y) { return values(y)[0]; };
  const Array matrix = x.reshape({128, 128});
  const Array w = x.reshape({-1}).slice(0, {0, 16 * 16 * 9}).reshape({16, 16, 3, 3});
  const Array index = labels({1}).to(x.device());
  return {[=] { return first(x); },
          [=] { return first(ones({3}).to(x.device())); },
          [=] { return first(ones({1 << 21}, x.dtype(), x.device())); },
          [=] { return first(x * x); },
          [=] { return first(x.take(index)); },
          [=] { return first(F::matmul(matrix, matrix)) / 128; },
          [=] { return first(F::convolution_2d(x, w)) / 144; },
          [=] {
            const Variables inputs{leaf(x), leaf(w)};
            const Variables gradients = grad({F::sum(F::convolution_2d(inputs[0], inputs[1]))}, inputs);
            return first(gradients[0]) / 16 * first(gradients[1]) / (4 * 14 * 14);
          },
          [=] { return x.device().synchronize(), 1.0; }};
}

void expect_right_or_refused(const std::vector<std::function<double()>>& uses, bool works) {
  for (const auto& use : uses) {
    if (works) {
      EXPECT_EQ(use(), 1);
    } else {
      EXPECT_ERROR(DeviceError, use(), "child of a fork");
    }
  }
}

TEST(OnDeviceFork, AChildComputesInHostMemoryAndIsRefusedAGpu) {
  const ThreadCount threads(2);
  const Device device = tested_device();
  auto uses = uses_of(ones({4, 16, 16, 16}, Dtype::float32, device));
  expect_right_or_refused(uses, true);
  in_a_child([&] {
    expect_right_or_refused(uses, device.is_host());
    in_a_child([&] { expect_right_or_refused(uses, device.is_host()); });
    uses.clear();
    device.free_cached_memory();
    EXPECT_EQ(values(ones({2}) * 2), Values(2, 2));
    if (device.is_host()) return;
    EXPECT_ERROR(DeviceError, get_device(device.name()), "child of a fork");
    for (const DeviceInfo& info : available_devices()) EXPECT_NE(info.name, device.name());
  });
  expect_right_or_refused(uses, true);
}

TEST(OnDeviceFork, AnotherThreadOfTheParentMayBeAtWork) {
  const ThreadCount threads(2);
  const auto uses = uses_of(ones({4, 16, 16, 16}, Dtype::float32, tested_device()));
  const auto other_uses = uses_of(ones({4, 16, 16, 16}, Dtype::float32, tested_device()));
  const bool works = tested_device().is_host();
  expect_right_or_refused(uses, true);
  const std::jthread busy([&](const std::stop_token& token) {
    while (!token.stop_requested()) expect_right_or_refused(other_uses, true);
  });
  for (int i = 0; i < 5; ++i) in_a_child([&] { expect_right_or_refused(uses, works); });
}

TEST(OnDeviceFork, AChildCanExitWithItsParentsWorkUnfinished) {
  if (tested_device().is_host()) GTEST_SKIP() << "the device has no driver that runs behind the host";
  const Array x = ones({1 << 20}, Dtype::float32, tested_device());
  const Array y = x * x;
  in_a_child([] { std::exit(0); });
  EXPECT_EQ(values(y)[0], 1);
}

}  // namespace
}  // namespace catena::tests
#endif
