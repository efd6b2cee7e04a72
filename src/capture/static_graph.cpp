// Chooses, for each call, between a replay, a recording and a plain run.
#include <catena/core/creation.hpp>
#include <catena/core/warning.hpp>
#include <list>
#include <sstream>

#include "base/fail.hpp"
#include "capture/recorder.hpp"
#include "capture/replay.hpp"

namespace catena {
namespace {

using namespace detail;
using namespace detail::capture;

// A first call may initialize and cache things, which the next does not. After so many useless recordings in a row, the
// step is taken to be beyond replay.
constexpr int most_refusals = 3;
constexpr int most_misses = 64;

std::int64_t count_kernels(const Trace& trace) {
  return std::ranges::count_if(trace.steps, [](const Step& step) { return !step.stop; });
}

// An arena and the eager step's arrays cannot use each other's blocks, so the allocator must not cache both.
void make_room(const Device& device, std::int64_t arena_bytes) {
  if (arena_bytes >= 1 << 23) device.free_cached_memory();
}

void copy_results(const Variables& results, const Arrays& targets) {
  for (int i = 0; i < results.size(); ++i) targets[i].copy_from(results[i].array());
}

void check_targets(const Arrays& targets, std::span<const Layout> results) {
  if (std::ssize(results) != targets.size())
    fail<ValueError>("static_graph: there are {} targets for {} results", targets.size(), results.size());
  for (int i = 0; const Layout& result : results) {
    if (const Array& target = targets[i++]; target.shape() != result.shape)
      fail<ShapeError>("static_graph: target {} has shape {} but its result has {}", i - 1, target.shape(),
                       result.shape);
  }
}

}  // namespace

class StaticGraph::Plans final : public StepRunner {
  struct Plan {
    Recorded recorded;
    std::unique_ptr<Replay> replay = {};  // made at the first replay
    std::int64_t calls = 1;
  };

 public:
  explicit Plans(const StaticGraphOptions& options) : options_(options) {
    if (options.max_plans < 1)
      fail<ValueError>("static_graph: max_plans is {} but must be positive", options.max_plans);
    if (options.real_time && options.check_every_call)
      fail<ValueError>("static_graph: real_time rules out check_every_call");
  }

  Variables run(StepFunction function, const Variables& arguments, const Arrays* targets) override {
    if (is_running_.exchange(true, std::memory_order_acquire))
      fail<ValueError>("static_graph: it is already running; each thread needs one of its own");
    const auto end = [this](Plans* /*self*/) { is_running_.store(false, std::memory_order_release); };
    const std::unique_ptr<Plans, decltype(end)> ending(this, end);
    const ScopedValue threads(thread_context.modes.uses_thread_pool,
                              thread_context.modes.uses_thread_pool && !options_.real_time);
    const bool is_eager = must_run_eagerly(arguments);
    const auto plan = is_eager ? plans_.end() : find_plan(arguments);
    if (plan != plans_.end() && !is_due_for_a_check(++plan->calls)) return replay(*plan, targets);
    ++(is_eager ? stats.eager_calls : stats.recordings);
    Variables results = is_eager ? function(arguments) : record(function, arguments, plan);
    if (targets == nullptr) return results;
    std::vector<Layout> layouts;
    for (const Variable& y : results) layouts.push_back(Layout::of(y.array()));
    check_targets(*targets, layouts);
    copy_results(results, *targets);
    return {};
  }

  void reset() {
    plans_.clear();
    arenas_.clear();
    roots_.clear();
    refusals_ = misses_ = 0;
    has_given_up_ = false;
  }

  void describe(std::ostream& out) const;

  StaticGraphStats stats;

 private:
  // Hooks and an outer recording want to see each function run.
  bool must_run_eagerly(const Variables& arguments) {
    const ThreadContext& context = thread_context;
    if (has_given_up_ || context.active_hooks > 0 || context.link_hook != nullptr ||
        context.kernel_observer != nullptr || context.journal != nullptr)
      return true;
    if (records_graph() && std::ranges::any_of(arguments, [](const Variable& x) {
          return x.defined() && x.requires_grad() && x.creator_node();
        }))
      give_up("an argument has a graph, through which backward may have to pass; detach it");
    return has_given_up_;
  }

  void give_up(const std::string& reason) {
    reset();
    has_given_up_ = true;
    warn(format("static_graph: the step runs eagerly from now on, because {}", reason));
  }

  bool is_due_for_a_check(std::int64_t calls) const {
    return !options_.real_time && (options_.check_every_call || std::has_single_bit(static_cast<std::uint64_t>(calls)));
  }

  std::list<Plan>::iterator find_plan(const Variables& arguments) {
    slots_.clear();
    for (const Variable& x : arguments) slots_.push_back({Slot::Kind::argument, const_cast<Variable*>(&x)});
    std::erase_if(roots_, [](const LinkRef& root) { return root.find() == nullptr; });
    for (const LinkRef& root : roots_) list_members(root.get(), slots_);
    const auto found = std::ranges::find_if(plans_, [&](const Plan& plan) {
      return plan.recorded.applies(slots_, thread_context.modes, ReportScope::current() != nullptr);
    });
    if (found != plans_.end()) {
      plans_.splice(plans_.begin(), plans_, found);
      misses_ = 0;
    }
    return found;
  }

  // `checked` is the plan that would have been replayed, if there is one.
  Variables record(StepFunction function, const Variables& arguments, std::list<Plan>::iterator checked) {
    // The eager step needs all of its memory.
    release_arenas();
    std::list<Plan> earlier;
    if (checked != plans_.end()) earlier.splice(earlier.begin(), plans_, checked);
    Recorder recorder(roots_, options_.real_time);
    Variables results = recorder.run(function, arguments);
    if (recorder.found_links() || !recorder.refusal().empty()) {
      if (recorder.found_links()) plans_.clear();
      if (++refusals_ >= most_refusals)
        give_up(recorder.refusal().empty() ? "it calls another link each time" : recorder.refusal());
      return results;
    }
    refusals_ = 0;
    Recorded recorded = std::move(recorder).take();
    if (earlier.empty()) {
      plans_.push_front({std::move(recorded)});
      if (std::ssize(plans_) > options_.max_plans) plans_.pop_back();
      if (++misses_ >= most_misses)
        give_up(
            format("{} calls in a row have matched no plan: shapes, or arrays that it captures or reads on the host, "
                   "keep changing",
                   most_misses));
      return results;
    }
    if (const std::optional<std::string> change = difference(earlier.front().recorded.trace, recorded.trace)) {
      fail<ValueError>(
          "static_graph: the step does something else at call {} of its plan than at the first: {}. A replay cannot "
          "see "
          "a C++ number or branch that changes, so the replays since the last check may be wrong; pass what changes as "
          "an argument",
          earlier.front().calls, *change);
    }
    plans_.splice(plans_.begin(), earlier);
    return results;
  }

  void release_arenas() {
    for (const Plan& plan : plans_) {
      if (plan.replay) plan.replay->detach();
    }
    for (auto& [device, arena] : std::exchange(arenas_, {})) {
      const std::int64_t bytes = arena->bytes();
      arena = nullptr;
      make_room(device, bytes);
    }
  }

  Variables replay(Plan& plan, const Arrays* targets) {
    if (!plan.replay) plan.replay = std::make_unique<Replay>(plan.recorded.trace, options_);
    if (!plan.replay->is_attached()) {
      const auto arena_on = [&](const Device& device) {
        return std::ranges::find(arenas_, device, &Arenas::value_type::first);
      };
      const auto is_too_small = [&](const auto& need) {
        return arena_on(need.first) != arenas_.end() && arena_on(need.first)->second->bytes() < need.second;
      };
      if (std::ranges::any_of(plan.replay->memory().arenas, is_too_small)) release_arenas();
      for (const auto& [device, bytes] : plan.replay->memory().arenas) {
        if (arena_on(device) != arenas_.end()) continue;
        make_room(device, bytes);
        arenas_.emplace_back(device, Storage::allocate(device, bytes));
      }
      plan.replay->attach(arenas_);
    }
    if (targets != nullptr) {
      const Step& end = plan.recorded.trace.steps.back();
      layouts_.clear();
      for (const Delivery& delivery : end.stop->deliveries) {
        if (delivery.kind == Delivery::Kind::result)
          layouts_.push_back(delivery.value != none ? Layout(end.uses[static_cast<std::size_t>(delivery.value)].view)
                                                    : Layout());
      }
      check_targets(*targets, layouts_);
    }
    ++stats.replays;
    return plan.replay->run(slots_, targets);
  }

  StaticGraphOptions options_;
  std::atomic<bool> is_running_ = false;
  std::vector<LinkRef> roots_;
  std::list<Plan> plans_;  // the latest first
  Arenas arenas_;
  Slots slots_;
  std::vector<Layout> layouts_;
  int refusals_ = 0;
  int misses_ = 0;
  bool has_given_up_ = false;
};

namespace {

void describe_step(std::ostream& out, const Step& step) {
  const auto written = std::ranges::find(step.uses, true, &Use::writes);
  out << "  " << (step.rider && step.rider_leads ? name_of(*step.rider) + " within " : "") << name_of(step)
      << (step.rider && !step.rider_leads ? " with the epilogue " + name_of(*step.rider) : "");
  if (written != step.uses.end()) out << format(": {} {}", written->view.dtype, written->view.shape);
  out << (step.stop ? ", on the host\n" : "\n");
}

}  // namespace

void StaticGraph::Plans::describe(std::ostream& out) const {
  if (plans_.empty()) out << (has_given_up_ ? "The step runs eagerly.\n" : "There is no plan yet.\n");
  for (const Plan& plan : plans_) {
    const std::unique_ptr<Replay> made =
        plan.replay ? nullptr : std::make_unique<Replay>(plan.recorded.trace, options_);
    const Replay& replay = made ? *made : *plan.replay;
    std::int64_t unplanned = 0;
    for (const Buffer& buffer : plan.recorded.trace.buffers)
      unplanned += buffer.origin == Origin::temporary ? buffer.bytes : 0;
    out << format("A plan for {} calls so far: {} kernels, {} after fusing; {} bytes of temporary arrays", plan.calls,
                  count_kernels(plan.recorded.trace), count_kernels(replay.trace()), unplanned);
    for (const auto& [device, bytes] : replay.memory().arenas)
      out << format(", in an arena of {} on {}", bytes, device);
    out << '\n';
    for (const Step& step : replay.trace().steps) {
      if (!step.stop || step.stop->action) describe_step(out, step);
    }
  }
}

StaticGraph::StaticGraph(const StaticGraphOptions& options) : runner_(std::make_shared<Plans>(options)) {}

StaticGraph::Plans& StaticGraph::plans() const noexcept { return static_cast<Plans&>(*runner_); }

StaticGraphStats StaticGraph::stats() const noexcept { return plans().stats; }

void StaticGraph::reset() { plans().reset(); }

std::ostream& operator<<(std::ostream& out, const StaticGraph& graph) {
  graph.plans().describe(out);
  return out;
}

void static_code(std::function<void()> action) {
  thread_context.recording != nullptr
      ? thread_context.recording->run_each_time("static_code", nullptr, std::move(action))
      : action();
}

Variable detail::number_argument(Scalar value, const Variables& others) {
  const auto* const first = std::ranges::find_if(others, &Variable::defined);
  const auto* const floating =
      std::ranges::find_if(others, [](const Variable& x) { return x.defined() && is_floating(x.dtype()); });
  const Dtype real = floating != others.end() ? floating->dtype() : Dtype::float32;
  return full({}, value, value.is_integer() ? Dtype::int64 : real, first != others.end() ? first->device() : Device());
}

}  // namespace catena
