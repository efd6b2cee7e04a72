// What a program that embeds Catena may do to it: ask for too much, fork, and exit at any time.
#ifndef _WIN32
#include <sys/wait.h>
#include <unistd.h>
#endif

#include <atomic>
#include <filesystem>
#include <thread>

#include "platform/free_memory.hpp"
#include "support/models.hpp"

namespace catena::tests {
namespace {

TEST(HostProgram, HugeSizesThrowInsteadOfFillingTheMemory) {
  using Size = std::int64_t;
  const Variable x = ones({2, 3});
  const Variable image = ones({1, 1, 4, 4});
  const Variable filter = ones({1, 1, 2, 2});
  const std::map<std::string, std::function<void(Size)>> calls{
      {"zeros", [](Size n) { zeros({n, 3}); }},
      {"arange", [](Size n) { arange(n); }},
      {"normal", [](Size n) { random::normal({n}); }},
      {"permutation", [](Size n) { random::permutation(n); }},
      {"copy", [&](Size n) { x.array().broadcast_to({n, 2, 3}).copy(); }},
      {"to_vector", [&](Size n) { x.array().broadcast_to({n, 2, 3}).to_vector<float>(); }},
      {"tile", [&](Size n) { F::tile(x, {n, n}); }},
      {"repeat", [&](Size n) { F::repeat(x, n); }},
      {"repeat each", [&](Size n) { F::repeat(x, {n, n}, 0); }},
      {"pad", [&](Size n) { F::pad(x, {{n, n}}); }},
      {"pad by reflection", [&](Size n) { F::pad(x, {{n, n}}, {.mode = F::PadMode::reflect}); }},
      {"repeat often", [&](Size) { F::repeat(ones({9999}), std::vector<Size>(9999, 1 << 30)); }},
      {"separate", [&](Size n) { F::separate(zeros({}).broadcast_to({n})); }},
      {"split often", [&](Size) { F::split_axis(zeros({0}), INT32_MAX, 0); }},
      {"resize within limits", [&](Size) { F::resize_images(image, {1 << 29, 1 << 29}); }},
      {"NStepLSTM", [](Size) { const L::NStepLSTM link(INT32_MAX, 1, 1); }},
      {"NaryTreeLSTM", [](Size) { const L::NaryTreeLSTM link(1, 1, 1 << 22); }},
      {"pad_sequence", [&](Size n) { F::pad_sequence({x}, {.length = n}); }},
      {"split_axis", [&](Size n) { F::split_axis(zeros({0}), n, 0); }},
      {"resize_images", [&](Size n) { F::resize_images(image, {n, n}); }},
      {"depth2space", [&](Size n) { F::depth2space(image, n); }},
      {"convolution", [&](Size n) { F::convolution_2d(image, filter, {}, {.pad = n}); }},
      {"dilation", [&](Size n) { F::convolution_2d(image, filter, {}, {.dilate = n}); }},
      {"deconvolution", [&](Size n) { F::deconvolution_2d(image, filter, {}, {.stride = n}); }},
      {"unpooling", [&](Size n) { F::unpooling_2d(image, {.ksize = n}); }},
      {"average_pooling", [&](Size n) { F::average_pooling_2d(image, {.ksize = 2, .stride = 1, .pad = n}); }},
      {"Linear", [](Size n) { const L::Linear link(n, n); }},
      {"LSTM", [](Size n) { const L::LSTM link(3, n); }},
      {"Maxout", [](Size n) { const L::Maxout link(3, n, n); }},
      {"TransformerBlock", [](Size n) { const L::TransformerBlock link(n, 1); }},
      {"resize", [&](Size n) { transforms::resize(image.array()[0], {n, n}); }},
      {"random_crop", [&](Size n) { transforms::random_crop(image.array()[0], 2, {.pad = n}); }},
      {"batch", [&](Size n) { SerialIterator(TupleDataset(x.array()), n).next(); }},
      {"sampler", [&](Size n) {
         SerialIterator(TupleDataset(x.array()), 1, {.order_sampler = WeightedOrderSampler(ones({2}), n)}).next();
       }}};
  for (const auto& entry : calls) {
    for (const Size n : {Size{1} << 40, Size{1} << 62, INT64_MAX}) {
      SCOPED_TRACE(entry.first + " " + std::to_string(n));
      EXPECT_THROW(entry.second(n), Error);
    }
  }
}

TEST(HostProgram, FreeMemoryIsTheLeastThatTheMachineAndTheContainerLeave) {
  const TemporaryFolder root;
  EXPECT_EQ(detail::free_memory(root.path()), INT64_MAX);
  std::filesystem::create_directories(root / "proc");
  std::filesystem::create_directories(root / "sys/fs/cgroup/memory");
  write_file(root / "proc/meminfo", "MemTotal: 90 kB\nMemAvailable:  40 kB\nSwapTotal: 9 kB\nSwapFree: 2 kB\n");
  write_file(root / "sys/fs/cgroup/memory.max", "max\n");
  EXPECT_EQ(detail::free_memory(root.path()), 42 * 1024);
  write_file(root / "sys/fs/cgroup/memory.max", "5000\n");
  write_file(root / "sys/fs/cgroup/memory.stat", "file 3000\nanon 1000\nanon_thp 7\n");
  EXPECT_EQ(detail::free_memory(root.path()), 4000);
  write_file(root / "sys/fs/cgroup/memory/memory.limit_in_bytes", "900\n");
  write_file(root / "sys/fs/cgroup/memory/memory.stat", "rss 1\ntotal_rss 200\n");
  EXPECT_EQ(detail::free_memory(root.path()), 700);
}

#ifndef _WIN32
// It takes every lock that the process shares.
void use_everything(L::Linear& shared) {
  const NoBackprop no_graph;
  shared(ones({64, 256}));
  const ElementwiseKernel twice("twice", [](const Expr& x) { return x + x; });
  twice(ones({300}, Dtype::float32, "native:2"));
  set_warning_handler(set_warning_handler({}));
}

// The child is ended by an alarm if it hangs.
bool succeeds_in_a_child(const std::function<bool()>& body) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(body() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

TEST(HostProgram, AForkWhileAnotherThreadWorksLeavesTheChildAbleToWork) {
  const ThreadCount threads(2);
  L::Linear shared(256, 256);
  use_everything(shared);
  const std::jthread busy([&](const std::stop_token& token) {
    while (!token.stop_requested()) use_everything(shared);
  });
  for (int i = 0; i < 50; ++i) ASSERT_TRUE(succeeds_in_a_child([&] { return use_everything(shared), true; }));
}

TEST(HostProgram, AForkedChildGoesOnWithAPrefetchingIterator) {
  auto batches =
      std::make_unique<MultithreadIterator>(TupleDataset(arange(9)), 3, MultithreadIteratorOptions{.shuffle = false});
  batches->next();
  const auto gives_second_batch = [&] { return values(concat_examples(batches->next())[0]) == Values{3, 4, 5}; };
  EXPECT_TRUE(succeeds_in_a_child(gives_second_batch));
  EXPECT_TRUE(succeeds_in_a_child([&] { return batches.reset(), true; }));
  EXPECT_TRUE(gives_second_batch());
}

#endif

struct TrainsWhenDestroyed {
  ~TrainsWhenDestroyed() {
    optimizers::Adam optimizer(net);
    step(optimizer, net);
    std::fputs("trained\n", stderr);
  }
  SmallNet net;
};

[[noreturn]] void exit_while_another_thread_trains() {
  static const TrainsWhenDestroyed late;
  static std::atomic<int> steps = 0;
  std::thread([] {
    SmallNet net;
    for (optimizers::Adam optimizer(net);; ++steps) step(optimizer, net);
  }).detach();
  while (steps < 3) std::this_thread::yield();
  std::exit(0);
}

TEST(HostProgram, ExitsWhileAThreadTrainsAndStaticDestructorsMayTrain) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(exit_while_another_thread_trains(), testing::ExitedWithCode(0), "trained");
}

}  // namespace
}  // namespace catena::tests
