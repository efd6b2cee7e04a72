#include <algorithm>
#include <catena/autograd/function_hook.hpp>
#include <catena/links/link.hpp>
#include <catena/profiling/timeline.hpp>

#include "autograd/observed_call.hpp"
#include "base/fail.hpp"
#include "base/thread_context.hpp"
#include "base/work_log.hpp"
#include "platform/class_name.hpp"
#include "platform/whole_file.hpp"
#include "profiling/events.hpp"

namespace catena {

/// Turns the callbacks of one thread into events.
class detail::TimelineRecorder final : public FunctionHook, public LinkHook, public WorkLog {
 public:
  explicit TimelineRecorder(std::shared_ptr<TimelineEvents> events) : events_(std::move(events)) {}

  void forward_preprocess(const FunctionCall& call) override { start(call, call.label); }
  void forward_postprocess(const FunctionCall& call) override { stop(call, "forward"); }
  void backward_preprocess(const FunctionCall& call) override { start(call, call.label + " backward"); }
  void backward_postprocess(const FunctionCall& call) override { stop(call, "backward"); }

  void forward_preprocess(const LinkCall& call) override { open_links_.emplace_back(&call.link, steady_seconds()); }
  void forward_postprocess(const LinkCall& call) override {
    // A link that has thrown is still on the stack, and one that started before this scope is not.
    const auto open = std::ranges::find_if(open_links_.rbegin(), open_links_.rend(),
                                           [&](const auto& entry) { return entry.first == &call.link; });
    if (open == open_links_.rend()) return;
    const double started = open->second;
    open_links_.erase(open.base() - 1, open_links_.end());
    const std::string* path = running_link_path();
    const std::string link = path != nullptr ? *path : "";
    const std::string name = class_name(typeid(call.link)) + (link.size() > 1 ? ' ' + link : "");
    events_->add({.category = "link", .name = name, .link = link, .start = started, .end = steady_seconds()});
  }

  void add_work(std::size_t worker, double start, double end) override {
    events_->add({.category = "worker", .name = running_, .start = start, .end = end, .worker = worker});
  }

 private:
  static std::optional<Device> wait_for(const Arrays& arrays) {
    const auto* const first = std::ranges::find_if(arrays, &Array::defined);
    if (first == arrays.end()) return std::nullopt;
    first->device().synchronize();
    return first->device();
  }

  void start(const FunctionCall& call, std::string name) {
    wait_for(call.given);
    running_ = std::move(name);
    started_ = steady_seconds();
  }

  void stop(const FunctionCall& call, const char* category) {
    const std::optional<Device> device = wait_for(call.results);
    const double ended = steady_seconds();
    std::string name = std::exchange(running_, other_work);
    std::string shapes;
    for (const Array& x : call.given) {
      if (x.defined()) shapes += format("{}{} {}", shapes.empty() ? "" : ", ", x.dtype(), x.shape());
    }
    events_->add({category, std::move(name), std::string(call.link_path), std::move(shapes), started_, ended});
    if (device) events_->add_memory(*device);
  }

  static constexpr const char* other_work = "kernel";  // outside any function, as in an optimizer

  std::shared_ptr<TimelineEvents> events_;
  std::vector<std::pair<const Link*, double>> open_links_;
  std::string running_ = other_work;  // the workers read it while this thread is inside a kernel
  double started_ = 0;
  FunctionHookScope functions_{*this};
  LinkHookScope links_{*this};
  ScopedValue<WorkLog*> workers_{thread_context.work_log, this};
};

Timeline::Timeline(const TimelineOptions& options)
    : events_(std::make_shared<detail::TimelineEvents>(options.max_events)) {
  if (options.max_events < 1)
    detail::fail<ValueError>("Timeline: max_events is {} but must be positive", options.max_events);
}

void Timeline::save(const std::string& path) const { detail::write_whole_file(path, events_->to_json()); }

TimelineScope::TimelineScope(Timeline& timeline)
    : recorder_(std::make_unique<detail::TimelineRecorder>(timeline.events_)) {}

TimelineScope::~TimelineScope() = default;

}  // namespace catena
