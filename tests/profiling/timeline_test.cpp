#include <catena/profiling/timeline.hpp>
#include <nlohmann/json.hpp>
#include <set>
#include <thread>

#include "backends/cpu/runtime/thread_pool.hpp"
#include "support/support.hpp"

namespace catena::tests {
namespace {

using Json = nlohmann::json;

struct Timed : Chain {
  L::Linear first{4, 1000};
  L::Linear second{1000, 2};
  CATENA_MEMBERS(first, second)
  Variable forward(const Variable& x) { return second(F::relu(first(x))); }
};

// The last event of each name.
std::map<std::string, Json> events_of(const Timeline& timeline, const std::string& path) {
  timeline.save(path);
  std::map<std::string, Json> events;
  const Json file = Json::parse(read_file(path));
  for (const Json& event : file.at("traceEvents"))
    events[event.at("ph") == "M" ? event.at("args").at("name") : event.at("name")] = event;
  return events;
}

bool encloses(const Json& outer, const Json& inner) {
  const auto end = [](const Json& span) { return span.at("ts").get<double>() + span.at("dur").get<double>(); };
  return outer.at("tid") == inner.at("tid") && outer.at("ts") <= inner.at("ts") && end(inner) <= end(outer) + 1e-6;
}

// Its two tasks wait for each other, so a worker must take one.
void make_a_worker_work() {
  std::atomic<int> started = 0;
  const auto task = [](const void* count, std::int64_t /*task*/) {
    auto& both = *static_cast<std::atomic<int>*>(const_cast<void*>(count));
    for (++both; both < 2;) std::this_thread::yield();
  };
  cpu::run_tasks(2, task, &started);
}

TEST(Timeline, HasLinksFunctionsThreadsAndMemory) {
  const ThreadCount two(2);
  Timed model;
  Timeline timeline;
  {
    const TimelineScope scope(timeline);
    F::sum(model(ones({500, 4}))).backward();
    make_a_worker_work();
  }
  std::thread([&] {
    const TimelineScope scope(timeline);
    const Variable large = F::tanh(ones({1'000'000}));
  }).join();
  F::exp(ones({1}));

  const TemporaryFolder folder;
  const auto events = events_of(timeline, folder / "timeline.json");
  EXPECT_TRUE(encloses(events.at("Timed"), events.at("Linear /first")));
  EXPECT_TRUE(encloses(events.at("Timed"), events.at("relu")));
  EXPECT_TRUE(encloses(events.at("Linear /second"), events.at("linear")));
  EXPECT_EQ(events.at("relu").at("args").at("shapes"), "float32 (500, 1000)");
  EXPECT_EQ(events.at("linear backward").at("args").at("link"), "/first");
  EXPECT_EQ(events.at("relu").at("tid"), events.at("thread 1").at("tid"));
  EXPECT_EQ(events.at("tanh").at("tid"), events.at("thread 2").at("tid"));
  EXPECT_EQ(events.at("kernel").at("tid"), events.at("worker 1").at("tid"));
  EXPECT_GE(events.at("arrays on " + Device().name()).at("args").at("bytes"), 8'000'000);
  EXPECT_FALSE(events.contains("exp"));
}

TEST(Timeline, SurvivesAnErrorAndKeepsToItsLimit) {
  const TemporaryFolder folder;
  Timed model;
  Timeline timeline({.max_events = 2});
  const Warnings warnings;
  const TimelineScope scope(timeline);
  EXPECT_THROW(model(ones({1, 3})), ShapeError);
  F::exp(ones({1}));
  model(ones({1, 4}));
  const auto events = events_of(timeline, folder / "timeline.json");
  EXPECT_TRUE(events.contains("exp") && !events.contains("Timed") && !events.contains("relu"));
  ASSERT_EQ(warnings.messages.size(), 1U);
  EXPECT_NE(warnings.messages[0].find("max_events"), std::string::npos);
  EXPECT_ERROR(ValueError, Timeline({.max_events = 0}), "positive");
}

}  // namespace
}  // namespace catena::tests
