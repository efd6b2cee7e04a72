#include "profiling/events.hpp"

#include <catena/core/warning.hpp>
#include <nlohmann/json.hpp>
#include <set>

#include "base/fail.hpp"

namespace catena::detail {
namespace {

// The tracks of the pool's workers are numbered from here, after those of the program's own threads.
constexpr std::size_t first_worker = 1'000'000;

std::string json_string(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace

bool TimelineEvents::has_room(std::unique_lock<std::mutex>& lock) {
  if (++offered_ != most_ + 1) return offered_ <= most_;
  lock.unlock();
  warn(format("Timeline: it has {} events, and leaves out the later ones; record less, or raise max_events", most_));
  return false;
}

void TimelineEvents::add(Span span) {
  std::unique_lock lock(mutex_);
  if (!has_room(lock)) return;
  const std::size_t track = span.worker > 0
                                ? first_worker + span.worker
                                : threads_.emplace(std::this_thread::get_id(), threads_.size() + 1).first->second;
  spans_.emplace_back(track, std::move(span));
}

void TimelineEvents::add_memory(const Device& device) {
  const std::int64_t bytes = device.memory_stats().live_bytes;
  std::unique_lock lock(mutex_);
  if (has_room(lock)) memory_.push_back({device, steady_seconds(), bytes});
}

std::string TimelineEvents::to_json() const {
  const std::scoped_lock lock(mutex_);
  // Whole nanoseconds keep a span within the one that encloses it.
  const auto microseconds = [&](double time) { return std::round((time - origin_) * 1e9) / 1e3; };
  std::string text = R"({"traceEvents":[{"ph":"M","pid":1,"name":"process_name","args":{"name":"Catena"}})";
  std::set<std::size_t> tracks;
  for (const auto& [track, span] : spans_) {
    if (tracks.insert(track).second) {
      text += format(
          ",\n"
          R"({{"ph":"M","pid":1,"tid":{},"name":"thread_name","args":{{"name":"{} {}"}}}})",
          track, span.worker > 0 ? "worker" : "thread", span.worker > 0 ? span.worker : track);
    }
    std::string arguments = span.link.empty() ? "" : R"("link":)" + json_string(span.link);
    if (!span.shapes.empty()) arguments += (arguments.empty() ? "" : ",") + (R"("shapes":)" + json_string(span.shapes));
    text += format(
        ",\n"
        R"({{"ph":"X","pid":1,"tid":{},"cat":"{}","name":{},"ts":{:.3f},"dur":{:.3f},"args":{{{}}}}})",
        track, span.category, json_string(span.name), microseconds(span.start),
        microseconds(span.end) - microseconds(span.start), arguments);
  }
  for (const Memory& sample : memory_) {
    text += format(
        ",\n"
        R"({{"ph":"C","pid":1,"name":{},"ts":{:.3f},"args":{{"bytes":{}}}}})",
        json_string("arrays on " + sample.device.name()), microseconds(sample.time), sample.bytes);
  }
  return text + "]}\n";
}

}  // namespace catena::detail
