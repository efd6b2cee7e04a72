// Removes work from a trace, and adds the copies that a GPU's graphs need.
#include "array/layout.hpp"
#include "capture/arguments.hpp"
#include "capture/passes.hpp"

namespace catena::detail::capture {
namespace {

// These may throw for bad values, as the eager step does.
bool checks_values(const Step& step) {
  return std::ranges::any_of(step.arguments, [](const KernelCall::Argument& argument) {
    return std::holds_alternative<const Lookup*>(argument) || std::holds_alternative<const Raise*>(argument);
  });
}

void run_now(const Trace& trace, const Step& step) {
  std::vector<Array> arrays;
  for (const Use& use : step.uses) {
    const View& view = use.view;
    arrays.push_back(view.buffer == none
                         ? Array()
                         : make_view(body_of(trace.buffer(view.buffer).contents).storage, view.dtype, view.device,
                                     view.shape, view.strides, view.offset / itemsize(view.dtype)));
  }
  const ScopedValue as_recorded(thread_context.modes, step.modes);
  step.rerun(step.device, BoundArguments(step, arrays).pointers());
}

}  // namespace

void drop_unused(Trace& trace) {
  std::vector<bool> is_read(trace.buffers.size());
  std::vector<Step> kept;
  for (auto step = trace.steps.rbegin(); step != trace.steps.rend(); ++step) {
    bool is_needed = step->stop || checks_values(*step);
    for_each_use(*step, [&](const Use& use) {
      is_needed =
          is_needed ||
          (use.writes && (!trace.is_temporary(use.view.buffer) || is_read[static_cast<std::size_t>(use.view.buffer)]));
    });
    if (!is_needed) continue;
    for_each_use(*step, [&](const Use& use) {
      if (use.reads) is_read[static_cast<std::size_t>(use.view.buffer)] = true;
    });
    kept.push_back(std::move(*step));
  }
  trace.steps.assign(std::make_move_iterator(kept.rbegin()), std::make_move_iterator(kept.rend()));
}

void fold_constants(Trace& trace) {
  constexpr std::int64_t small_bytes = 1 << 16;  // a larger array of zeros is better filled again than kept
  std::vector<int> writers(trace.buffers.size());
  for (const Step& step : trace.steps)
    for_each_use(step,
                 [&](const Use& use) { writers[static_cast<std::size_t>(use.view.buffer)] += use.writes ? 1 : 0; });
  std::erase_if(trace.steps, [&](const Step& step) {
    bool is_constant = !step.stop && step.results == 0 && step.draw == none && !checks_values(step);
    std::int64_t bytes_read = 0;
    std::int64_t bytes_written = 0;
    for_each_use(step, [&](const Use& use) {
      const Buffer& buffer = trace.buffer(use.view.buffer);
      (use.writes ? bytes_written : bytes_read) += buffer.bytes;
      is_constant = is_constant && buffer.origin == (use.writes ? Origin::temporary : Origin::constant) &&
                    (!use.writes || writers[static_cast<std::size_t>(use.view.buffer)] == 1);
    });
    if (!is_constant || bytes_written > std::max(small_bytes, bytes_read)) return false;
    for_each_use(step, [&](const Use& use) {
      Buffer& buffer = trace.buffer(use.view.buffer);
      if (use.writes)
        buffer = {.origin = Origin::constant,
                  .device = buffer.device,
                  .bytes = buffer.bytes,
                  .contents = allocate({buffer.bytes}, Dtype::uint8, buffer.device)};
    });
    run_now(trace, step);
    return true;
  });
}

namespace {

// For each buffer that needs a twin at a fixed address, returns the range of its bytes that the steps use. The others
// get an empty range. Parameters and gradients keep their addresses from call to call, so they are used where they are.
std::vector<std::pair<std::int64_t, std::int64_t>> staged_ranges(const Trace& trace) {
  const std::size_t count = trace.buffers.size();
  std::vector<std::pair<std::int64_t, std::int64_t>> ranges(count, {INT64_MAX, INT64_MIN});
  std::vector<bool> is_staged(count);
  for (std::size_t i = 0; i < count; ++i) {
    const Buffer& buffer = trace.buffers[i];
    is_staged[i] = backend_of(buffer.device).has_graphs() && (buffer.origin == Origin::output || buffer.is_argument);
  }
  for (const Step& step : trace.steps) {
    const bool is_last = &step == &trace.steps.back();
    for_each_use(step, [&](const Use& use) {
      const auto index = static_cast<std::size_t>(use.view.buffer);
      const auto [first, last] = use.view.extent();
      ranges[index] = {std::min(ranges[index].first, use.view.offset + first),
                       std::max(ranges[index].second, use.view.offset + last)};
      const bool is_input = trace.buffers[index].origin == Origin::input;
      // What an action sees or may change must be the real array.
      if ((is_input && use.writes) || (step.stop && (is_input || !is_last))) is_staged[index] = false;
    });
    for (const Delivery& delivery : step.stop ? step.stop->deliveries : std::vector<Delivery>()) {
      if (delivery.kind == Delivery::Kind::gradient && delivery.value != none)
        is_staged[static_cast<std::size_t>(step.uses[static_cast<std::size_t>(delivery.value)].view.buffer)] = false;
    }
  }
  for (std::size_t i = 0; i < count; ++i) {
    if (!is_staged[i]) ranges[i] = {};
  }
  return ranges;
}

}  // namespace

void stage_for_graphs(Trace& trace) {
  const std::size_t count = trace.buffers.size();
  const std::vector<std::pair<std::int64_t, std::int64_t>> ranges = staged_ranges(trace);
  std::vector<Step> copies[2];  // in and out
  std::vector<int> twins(count, none);
  for (std::size_t i = 0; i < count; ++i) {
    const auto [first, last] = ranges[i];
    if (first >= last) continue;
    const Buffer buffer = trace.buffers[i];
    twins[i] = trace.add({Origin::temporary, buffer.device, last - first});
    View real = View::bytes_of(static_cast<int>(i), buffer.device, last - first);
    real.offset = first;
    const View twin = View::bytes_of(twins[i], buffer.device, last - first);
    const bool is_input = buffer.origin == Origin::input;
    copies[is_input ? 0 : 1].emplace_back(is_input ? copy_step(real, twin) : copy_step(twin, real)).only_queues = false;
  }
  for (Step& step : std::span(trace.steps).first(trace.steps.size() - 1)) {
    for_each_use(step, [&](Use& use) {
      const auto index = static_cast<std::size_t>(use.view.buffer);
      if (twins[index] == none) return;
      use.view.buffer = twins[index];
      use.view.offset -= ranges[index].first;
    });
    for (Allocation& allocation : step.allocations) {
      if (allocation.result != none && twins[static_cast<std::size_t>(allocation.result)] != none)
        allocation.result = twins[static_cast<std::size_t>(allocation.result)];
    }
  }
  trace.steps.insert(trace.steps.end() - 1, copies[1].begin(), copies[1].end());
  trace.steps.insert(trace.steps.begin() + 1, copies[0].begin(), copies[0].end());
}

}  // namespace catena::detail::capture
