#ifndef _WIN32
#include <sys/wait.h>
#include <unistd.h>
#endif

#include <atomic>
#include <cfenv>
#include <thread>

#include "backends/cpu/runtime/thread_pool.hpp"
#include "support/support.hpp"

namespace catena::tests {
namespace {

Sequential make_network() {
  return Sequential(
      L::Convolution2D(24, {.ksize = 3, .pad = 1}), L::BatchNormalization(), F::relu,
      [](const Variable& x) { return F::dropout(F::max_pooling_2d(x, {.ksize = 2})); },
      L::Convolution2D(40, {.ksize = 3, .stride = 2}), F::tanh, L::Linear(300), F::relu, L::Linear(10));
}

Values train() {
  random::seed(1);
  L::Classifier model(make_network());
  optimizers::Adam optimizer(model);
  optimizer.add_hook(optimizers::GradientClipping(0.5));
  for (int i = 0; i < 3; ++i)
    optimizer.update([&] { return model(random::normal({33, 3, 20, 20}), random::randint(0, 10, {33})); });
  return state_of(model);
}

TEST(Threads, TheirNumberDoesNotChangeABit) {
  const ThreadCount one(1);
  const Values wanted = train();
  for (const int count : {2, 3, 7}) {
    const ThreadCount several(count);
    EXPECT_TRUE(train() == wanted) << count << " threads";
  }
}

TEST(Threads, TheirNumberDoesNotChangeABitOfAnyFastKernel) {
  const auto run = [] {
    random::seed(1);
    Sequential model(
        L::Convolution2D(32, {.ksize = 3}), L::Convolution2D(80, {.ksize = 3}),
        L::Convolution2D(80, {.ksize = 3, .groups = 80}), L::Convolution2D(64, {.ksize = 1}),
        [](const Variable& x) { return F::reshape(x, {1, -1, 64}); },
        L::TransformerBlock(64, 2, {.is_causal = true, .activation = F::gelu}),
        [](const Variable& x) { return F::reshape(x, {-1, 7, 64}); });
    L::NStepLSTM lstm(1, 64, 128);
    optimizers::SGD optimizer(model);
    for (int i = 0; i < 2; ++i)
      optimizer.update([&] { return F::sum(std::get<0>(lstm(F::separate(model(random::normal({1, 3, 20, 26})))))); });
    return state_of(model);
  };
  const ThreadCount one(1);
  const Values wanted = run();
  for (const int count : {2, 5}) {
    const ThreadCount several(count);
    EXPECT_TRUE(run() == wanted) << count << " threads";
  }
}

TEST(Threads, TheirNumberDoesNotChangeABitOfAnyFunction) {
  const auto run = [] {
    random::seed(1);
    const Variable x = leaf(random::normal({3, 16, 50, 60}));
    const Variable rows = F::reshape(x, {-1, 60});
    const Variable volumes = F::reshape(x, {1, 6, 8, 50, 60});
    L::NStepBiGRU gru(1, 60, 48);
    const Variable ys[] = {F::resize_images(x, {70, 45}),
                           F::average_pooling_2d(x, {.ksize = 3, .stride = 2}),
                           F::max_pooling_3d(volumes, {.ksize = 3, .stride = 2}),
                           F::group_normalization(x, 4, {}, {}),
                           F::convolution_3d(volumes, random::normal({16, 6, 3, 3, 3})),
                           F::softmax(x, 2),
                           F::logsumexp(x, {.axis = 1}),
                           F::cumsum(x, 2),
                           F::sort(x),
                           F::pad(x, {{1, 2}}, {.mode = F::PadMode::reflect}),
                           F::take(rows, random::randint(0, 9, {4000})),
                           F::scaled_dot_product_attention(x, x, x, {.dropout = 0.2}),
                           gru(F::split_axis(rows, {100, 150, 700, 1000, 1700}, 0)).first};
    Values all;
    for (const Variable& y : ys) {
      for (const Variable& result : {y, grad({y}, {x}, {.grad_outputs = {random::normal(y.shape())}})[0]})
        std::ranges::copy(values(result), std::back_inserter(all));
    }
    return all;
  };
  const ThreadCount one(1);
  const Values wanted = run();
  for (const int count : {2, 5}) {
    const ThreadCount several(count);
    EXPECT_TRUE(run() == wanted) << count << " threads";
  }
}

TEST(Threads, SeparateModelsTrainAtOnce) {
  const ThreadCount two(2);
  const Values wanted = train();
  std::array<Values, 3> results;
  {
    std::vector<std::jthread> users;
    users.reserve(results.size());
    for (Values& result : results) users.emplace_back([&result] { result = train(); });
  }
  for (const Values& result : results) EXPECT_TRUE(result == wanted);
}

TEST(Threads, OneModelServesSeveral) {
  Sequential model = make_network();
  const Variable x = random::normal({4, 3, 20, 20});
  const auto predict = [&] {
    const EvalMode evaluating;
    return values(model(x));
  };
  const Values wanted = predict();
  std::atomic<int> agreeing = 0;
  {
    std::vector<std::jthread> users(4);
    for (std::jthread& user : users) {
      user = std::jthread([&] {
        for (int i = 0; i < 10; ++i) agreeing += predict() == wanted ? 1 : 0;
      });
    }
  }
  EXPECT_EQ(agreeing, 40);
}

TEST(Threads, ModesBelongToTheirThread) {
  const EvalMode evaluating;
  const NoBackprop no_graph;
  std::thread([] { EXPECT_TRUE(is_training() && is_backprop_enabled()); }).join();
  {
    const TrainMode training;
    EXPECT_TRUE(is_training());
    EXPECT_FALSE(is_backprop_enabled());
  }
  EXPECT_FALSE(is_training());
}

TEST(ThreadPool, RunsEachItemOnceAndSmallWorkOnTheCaller) {
  const ThreadCount four(4);
  std::vector<std::atomic<int>> runs(1000);
  cpu::parallel_each(1000, cpu::parallel_grain, [&](std::int64_t item) { ++runs[static_cast<std::size_t>(item)]; });
  EXPECT_EQ(std::count(runs.begin(), runs.end(), 1), 1000);
  const std::thread::id caller = std::this_thread::get_id();
  cpu::parallel_each(1000, 1, [&](std::int64_t /*item*/) { EXPECT_EQ(std::this_thread::get_id(), caller); });
}

// Two tasks that wait for each other can only finish on two threads.
void on_caller_and_worker(const std::function<void()>& body) {
  std::atomic<int> arrived = 0;
  cpu::parallel_each(2, cpu::parallel_grain, [&](std::int64_t /*item*/) {
    for (++arrived; arrived < 2;) std::this_thread::yield();
    body();
  });
}

TEST(ThreadPool, HandsAWorkersExceptionToTheCaller) {
  const ThreadCount two(2);
  const std::thread::id caller = std::this_thread::get_id();
  const auto fail_on_worker = [&] {
    if (std::this_thread::get_id() != caller) throw ValueError("from a worker");
  };
  EXPECT_ERROR(ValueError, on_caller_and_worker(fail_on_worker), "from a worker");
  EXPECT_EQ(values(F::sum(ones({1'000'000}))), Values{1e6});
}

TEST(ThreadPool, LeavesTheFloatingPointModeAlone) {
  const ThreadCount two(2);
  train();
  on_caller_and_worker([] {
    const volatile float tiny = 1e-38F;
    EXPECT_GT(tiny / 16, 0);
    EXPECT_EQ(std::fegetround(), FE_TONEAREST);
  });
}

#ifndef _WIN32
TEST(ThreadPool, WorksInTheChildOfAFork) {
  const ThreadCount two(2);
  on_caller_and_worker([] {});
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    on_caller_and_worker([] {});
    _exit(F::sum(ones({1'000'000})).array().item<float>() == 1e6F ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}
#endif

TEST(ThreadPool, TakesItsSizeFromTheEnvironment) {
  Warnings warnings;
  set_environment("CATENA_NUM_THREADS", "5");
  EXPECT_EQ(cpu::default_thread_count(), 5);
  set_environment("CATENA_NUM_THREADS", "many");
  EXPECT_GE(cpu::default_thread_count(), 1);
  set_environment("CATENA_NUM_THREADS", nullptr);
  EXPECT_EQ(warnings.messages.size(), 1U);
  EXPECT_ERROR(ValueError, set_num_threads(0), "from 1");
}

}  // namespace
}  // namespace catena::tests
