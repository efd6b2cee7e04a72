#include <thread>

#include "support/support.hpp"

namespace catena::tests {
namespace {

// Its memory goes back after the pools and allocators would have been destroyed, were they ever.
Array outlives_main;

TEST(Memory, CountsLiveAndPeakBytes) {
  const Device device = get_device("native:5");
  {
    const Array large = zeros({1000}, Dtype::float64, device);
    const Array small = zeros({10}, Dtype::int8, device);
    EXPECT_EQ(device.memory_stats().live_bytes, 8010);
  }
  EXPECT_EQ(device.memory_stats().live_bytes, 0);
  EXPECT_EQ(device.memory_stats().peak_bytes, 8010);
  device.reset_peak_memory();
  EXPECT_EQ(device.memory_stats().peak_bytes, 0);
}

TEST(Memory, ReusesBlocksAndLetsGoOnRequest) {
  const Device device = get_device("native:6");
  const void* first = zeros({5000}, Dtype::float32, device).span<float>().data();
  EXPECT_GE(device.memory_stats().cached_bytes, 20'000);
  EXPECT_EQ(zeros({4999}, Dtype::float32, device).span<float>().data(), first);
  device.free_cached_memory();
  EXPECT_EQ(device.memory_stats().cached_bytes, 0);
}

TEST(Memory, TheCacheIsBoundedWhateverTheSizes) {
  const Device device = get_device("native:7");
  constexpr std::int64_t megabyte = 1 << 20;
  for (std::int64_t size = 1; size <= 64; ++size) empty({size * megabyte}, Dtype::uint8, device);
  EXPECT_LE(device.memory_stats().cached_bytes, (96 + 8) * megabyte);
  device.free_cached_memory();
}

TEST(Memory, ArraysMayOutliveTheirThreadAndMain) {
  std::thread([] { outlives_main = floats({1, 2}) * 2; }).join();
  EXPECT_EQ(values(outlives_main), (Values{2, 4}));
}

}  // namespace
}  // namespace catena::tests
