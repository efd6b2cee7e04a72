#pragma once

#include <cstdint>
#include <memory>
#include <string>

namespace catena {

namespace detail {
class TimelineEvents;
class TimelineRecorder;
}  // namespace detail

/// Options for a Timeline.
struct TimelineOptions {
  /// The most events that it keeps. It warns once, and leaves out the later ones.
  std::int64_t max_events = 1'000'000;
};

/// A profile that shows when each link and function ran, on which thread, and how much memory the arrays took.
///
///     Timeline timeline;
///     { TimelineScope scope(timeline); model(x, t).backward(); }
///     timeline.save("step.json");
class Timeline {
 public:
  explicit Timeline(const TimelineOptions& options = {});

  /// Writes the events so far in the JSON format of Chrome's traces, which Perfetto opens.
  void save(const std::string& path) const;

 private:
  friend class TimelineScope;

  std::shared_ptr<detail::TimelineEvents> events_;
};

/// Records this thread, and what the pool's workers do for it, until the end of the scope. Several threads may each
/// have a scope for one timeline. It synchronizes the device around each function, which slows a GPU down.
class TimelineScope {
 public:
  [[nodiscard]] explicit TimelineScope(Timeline& timeline);
  TimelineScope(const TimelineScope&) = delete;
  TimelineScope& operator=(const TimelineScope&) = delete;
  ~TimelineScope();

 private:
  std::unique_ptr<detail::TimelineRecorder> recorder_;
};

}  // namespace catena
