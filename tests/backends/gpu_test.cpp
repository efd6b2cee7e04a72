// What CUDA and OpenCL share, on drivers that the tests control.
#include "backends/idle_driver.hpp"
#include "support/models.hpp"

namespace catena::tests {
namespace {

namespace fs = std::filesystem;

class KernelCache : public testing::Test {
 protected:
  // How many kernels a new process would compile for one addition.
  static std::size_t compilations(const std::string& compiler = "A", bool loads = true) {
    const IdleDevice idle;
    idle.driver->traits.compiler = compiler;
    idle.driver->loads = loads;
    const Array x = empty({3}, Dtype::float32, idle.device);
    x += x;
    return idle.driver->sources.size();
  }

  TemporaryFolder folder_;
  EnvironmentVariable variable_{"CATENA_CACHE_DIR", folder_ / "cache"};
};

TEST_F(KernelCache, GoesByCompilerAndSource) {
  EXPECT_EQ(compilations(), 1);
  EXPECT_EQ(compilations(), 0);
  EXPECT_EQ(compilations("B"), 1);
  EXPECT_EQ(compilations(), 0);
  EXPECT_EQ(compilations("A", false), 1);
}

TEST_F(KernelCache, ADamagedFileIsReplaced) {
  compilations();
  const std::string file = fs::directory_iterator(folder_ / "cache")->path().string();
  const std::string whole = read_file(file);
  const auto changed_at = [&](std::size_t place) { return whole.substr(0, place) + '?' + whole.substr(place + 1); };
  for (const std::string& damaged : {std::string(), whole.substr(0, 20), whole.substr(0, whole.size() - 1), whole + "x",
                                     changed_at(100), changed_at(whole.size() - 10)}) {
    write_file(file, damaged);
    EXPECT_EQ(compilations(), 1);
    EXPECT_EQ(read_file(file), whole);
  }
  fs::remove(file);
  fs::create_directory(file);
  EXPECT_EQ(compilations(), 1);
}

TEST_F(KernelCache, OneThatCannotBeWrittenOrIsOffCostsOnlyTime) {
  write_file(folder_ / "cache", "a file in the folder's place");
  EXPECT_EQ(compilations() + compilations(), 2);
  const EnvironmentVariable off("CATENA_CACHE_DIR", "");
  EXPECT_EQ(compilations() + compilations(), 2);
}

TEST_F(KernelCache, ShapesAndHyperparametersAreNotSource) {
  const IdleDevice idle;
  const auto train = [&](std::int64_t batch, int width, double rate) {
    SmallNet net(width);
    optimizers::Adam optimizer(net.to(idle.device), {.alpha = rate, .beta1 = 1 - rate});
    optimizer.update([&] {
      return F::softmax_cross_entropy(net(features(batch).to(idle.device)) * rate, classes(batch).to(idle.device));
    });
    return idle.driver->sources.size();
  };
  const std::size_t kernels = train(6, 3, 0.1);
  EXPECT_EQ(train(19, 7, 0.25), kernels);
}

TEST(GpuMemory, RunningOutFreesTheCacheAndTriesAgain) {
  const IdleDevice idle;
  idle.driver->room = 6144;
  const Array held = empty({1024}, Dtype::uint8, idle.device);
  empty({4096}, Dtype::uint8, idle.device);
  ASSERT_EQ(idle.device.memory_stats().cached_bytes, 4096);
  EXPECT_EQ(empty({5120}, Dtype::uint8, idle.device).size(), 5120);
  EXPECT_ERROR(OutOfMemoryError, empty({6000}, Dtype::uint8, idle.device), "idle", "6000 more", "1024 bytes in use");
}

TEST(GpuMemory, PinnedMemoryIsBounded) {
  const IdleDevice idle;
  const Array host = zeros({1 << 24}, Dtype::uint8);
  for (int i = 0; i < 20; ++i) host.to(idle.device);
  EXPECT_EQ(idle.driver->pinned.size(), 64);
  EXPECT_EQ(idle.backend->counters.waits, 20 * 4 - 64);
}

#ifdef CATENA_WITH_OPENCL
// The least that a conformant driver offers: no float64, small groups, and here also short launches.
class ModestOpencl : public testing::Test {
 protected:
  void SetUp() override {
    try {
      opencl::survey();
    } catch (const DeviceError& error) {
      SKIP_WITHOUT("opencl:0", error.what());
    }
  }

  static Device device() {
    static detail::Backend* const backend = [] {
      std::unique_ptr<gpu::Driver> driver = opencl::open(0);
      driver->traits.has_float64 = false;
      driver->traits.group = 8;
      driver->traits.most_elements = 7;
      return gpu::make_backend("modest", std::move(driver)).release();
    }();
    return Device(*backend);
  }

  static Values train(const Device& place, Dtype dtype) {
    random::seed(1);
    Sequential net(L::EmbedID(3, 4), SmallNet());
    optimizers::Adam optimizer(net.to(place, dtype), {.eps = 0.01});
    optimizer.add_hook(optimizers::GradientClipping(0.5));
    const Array ids = classes(40).to(place);
    for (int i = 0; i < 2; ++i) optimizer.update([&] { return F::softmax_cross_entropy(net(ids), ids); });
    return state_of(net);
  }
};

TEST_F(ModestOpencl, TrainsInFloat32WithoutAFallback) {
  const StrictDevices strict;
  EXPECT_TRUE(sums_are_close(train(device(), Dtype::float32), train(Device(), Dtype::float32), 1e-5));
  EXPECT_EQ(values(full({2}, 0.1, Dtype::float64, device()).copy()), Values(2, 0.1));
  EXPECT_ERROR(DeviceError, F::exp(ones({1}, Dtype::float64, device())), "exp in float64", "modest");
}

TEST_F(ModestOpencl, ComputesFloat64OnTheCpu) {
  const Warnings warnings;
  EXPECT_TRUE(sums_are_close(train(device(), Dtype::float64), train(Device(), Dtype::float64), 1e-12));
  EXPECT_EQ(values(full({2}, 0.5, Dtype::float64, device()).astype(Dtype::float16)), Values(2, 0.5));
  EXPECT_GT(device().fallback_count(), std::ssize(warnings.messages));
  EXPECT_FALSE(warnings.messages.empty());
}
#endif

}  // namespace
}  // namespace catena::tests
