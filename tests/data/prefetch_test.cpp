
#include <algorithm>
#include <atomic>
#include <future>
#include <set>
#include <thread>

#include "support/picks.hpp"
#include "support/support.hpp"

namespace catena::tests {
namespace {

Dataset noisy(std::int64_t size) {
  return {size, [](std::int64_t i) { return Example{i, random::uniform({}), is_training()}; }};
}

// The next batches, each followed by where the iterator then stands.
Values record(Iterator& batches, int count) {
  Values all;
  for (int i = 0; i < count; ++i) {
    for (const Example& example : batches.next()) {
      for (const Array& field : example.arrays()) all.push_back(field.item<double>());
    }
    all.insert(all.end(),
               {batches.epoch_detail(), batches.previous_epoch_detail(), batches.is_new_epoch() ? 1.0 : 0.0});
  }
  return all;
}

Array growing_order(std::int64_t size, std::int64_t epoch, Generator& generator) {
  return random::randint(0, size, {1 + epoch % 4}, {.generator = &generator});
}

RC_GTEST_PROP(MultithreadIterator, GivesWhatTheSerialOneDoesThroughResetsModesAndLoads, ()) {
  const TemporaryFolder folder;
  const auto pick_int = [](int low, int high) { return static_cast<int>(pick(low, high)); };
  const bool repeat = pick(0, 1) == 1;
  const bool shuffle = pick(0, 1) == 1;
  const Dataset data = noisy(pick_int(1, 11));
  const int batch_size = pick_int(1, 14);
  const OrderSampler sampler = pick(0, 1) == 1 ? growing_order : OrderSampler();
  const MultithreadIteratorOptions options{repeat, shuffle, sampler, pick_int(1, 3), pick_int(1, 3)};
  random::seed(1);
  SerialIterator serial(data, batch_size, {repeat, shuffle, sampler});
  random::seed(1);
  auto threaded = std::make_unique<MultithreadIterator>(data, batch_size, options);
  for (const int action : {pick_int(0, 4), pick_int(0, 4), pick_int(0, 4), pick_int(0, 4)}) {
    const TrainMode mode(action != 0);
    RC_ASSERT(record(*threaded, 2) == record(serial, 2));
    if (action == 1) serial.reset(), threaded->reset();
    if (action == 2) threaded = std::make_unique<MultithreadIterator>(*threaded);
    if (action == 3) threaded = std::make_unique<MultithreadIterator>(std::move(*threaded));
    if (action != 4) continue;
    save(folder / "state.npz", *threaded);
    threaded = std::make_unique<MultithreadIterator>(data, batch_size, options);
    threaded->next();
    load(folder / "state.npz", *threaded);
  }
}

TEST(Iterators, EachVisitOfAnExampleHasItsOwnRandomNumbers) {
  const auto draws = [](std::int64_t batch_size) {
    random::seed(3);
    SerialIterator batches(noisy(4), batch_size, {.shuffle = false});
    const Generator before = random::default_generator();
    std::set<double> seen;
    while (batches.epoch() < 3) {
      for (const Example& example : batches.next()) seen.insert(example[1].item<double>());
    }
    EXPECT_EQ(random::default_generator(), before);
    return seen;
  };
  EXPECT_EQ(draws(2).size(), 12U);
  EXPECT_EQ(draws(2), draws(3));
}

TEST(MultithreadIterator, FetchesAheadOnOtherThreads) {
  std::promise<std::thread::id> fetcher;
  const Dataset data(3, [&](std::int64_t i) {
    if (i == 2) fetcher.set_value(std::this_thread::get_id());
    return i;
  });
  MultithreadIterator batches(data, 1, {.repeat = false, .shuffle = false});
  batches.next();
  EXPECT_NE(fetcher.get_future().get(), std::this_thread::get_id());
}

TEST(MultithreadIterator, HandsOverTheFirstErrorWhenItsBatchIsDue) {
  std::atomic<bool> is_broken = true;
  const Dataset data(8, [&](std::int64_t i) {
    if (is_broken && i >= 5) throw FileError("image " + std::to_string(i));
    return i;
  });
  MultithreadIterator batches(data, 4, {.shuffle = false, .n_threads = 3});
  EXPECT_EQ(batches.next().size(), 4U);
  EXPECT_ERROR(FileError, batches.next(), "image 5");
  EXPECT_EQ(batches.epoch_detail(), 0.5);
  is_broken = false;
  EXPECT_EQ(values(concat_examples(batches.next())[0]), (Values{4, 5, 6, 7}));
  EXPECT_ERROR(ValueError, MultithreadIterator(data, 1, {.n_threads = 0}), "n_threads is 0");
}

TEST(OrderSamplers, WeightsDecideHowOftenAnExampleComes) {
  const auto shares = [](const OrderSampler& sampler) {
    SerialIterator batches(TupleDataset(arange(4)), 10'000, {.repeat = false, .order_sampler = sampler});
    Values counts(4);
    for (const Example& example : batches.next()) counts[example[0].item<std::uint8_t>()] += 1.0 / 6000;
    return counts;
  };
  EXPECT_TRUE(is_close(shares(WeightedOrderSampler(floats({0, 1, 3, 0}), 6000)), {0, 0.25, 0.75, 0}, 0.02));
  EXPECT_TRUE(is_close(shares(WeightedOrderSampler::balanced(labels({7, 2, 7, 7}), 6000)),
                       {1.0 / 6, 0.5, 1.0 / 6, 1.0 / 6}, 0.02));
  EXPECT_ERROR(ValueError, shares(WeightedOrderSampler(floats({1}))), "1 weights for 4");
  EXPECT_ERROR(ValueError, WeightedOrderSampler(floats({2, -1})), "not negative");
  EXPECT_ERROR(IndexError, shares([](std::int64_t, std::int64_t, Generator&) { return labels({4}); }), "order");
}

}  // namespace
}  // namespace catena::tests
