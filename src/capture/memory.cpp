// Plans the arena, and trades arithmetic for memory.
#include <numeric>

#include "array/layout.hpp"
#include "capture/passes.hpp"
#include "formula/tape.hpp"

namespace catena::detail::capture {
namespace {

std::size_t at(int index) { return static_cast<std::size_t>(index); }

// Returns the step at which the most temporary bytes are alive, and their number.
std::pair<int, std::int64_t> peak_of(const Trace& trace, const std::vector<Lifetime>& lives) {
  std::vector<std::int64_t> bytes(trace.steps.size() + 1);
  for (std::size_t i = 0; i < lives.size(); ++i) {
    if (lives[i].first == none || trace.buffers[i].origin != Origin::temporary) continue;
    bytes[at(lives[i].first)] += trace.buffers[i].bytes;
    bytes[at(lives[i].last + 1)] -= trace.buffers[i].bytes;
  }
  std::partial_sum(bytes.begin(), bytes.end(), bytes.begin());
  const auto most = std::ranges::max_element(bytes);
  return {static_cast<int>(most - bytes.begin()), *most};
}

bool touches(const Step& step, int buffer, bool only_writes) {
  return std::ranges::any_of(step.uses,
                             [&](const Use& use) { return use.view.buffer == buffer && (use.writes || !only_writes); });
}

int result_of(const Step& step) { return std::ranges::find(step.uses, true, &Use::writes)->view.buffer; }

// A step whose one result waits for the backward pass, and that can be repeated just before that needs it.
struct Repetition {
  int step;
  int needed_at;
  double price;  // the time for each byte that it saves
};

std::optional<Repetition> repetition_of(const Trace& trace, const std::vector<Lifetime>& lives, int index, int peak) {
  constexpr std::int64_t fewest_bytes = 1 << 17;
  const Step& step = trace.steps[at(index)];
  const std::vector<Part> parts = parts_of(step);
  const bool is_one_pass = !parts.empty() || std::string_view(step.kind) == "normalize_rows";
  if (!is_one_pass || std::ranges::count(step.uses, true, &Use::writes) != 1) return {};
  const int result = result_of(step);
  const std::int64_t bytes = trace.buffer(result).bytes;
  if (!trace.is_temporary(result) || bytes < fewest_bytes || lives[at(result)].first != index ||
      lives[at(result)].last <= peak || touches(trace.steps[at(peak)], result, false))
    return {};
  int needed_at = none;
  for (int i = index + 1; i <= lives[at(result)].last; ++i) {
    const Step& later = trace.steps[at(i)];
    const auto is_changed = [&](const Use& use) {
      return use.view.buffer != none && touches(later, use.view.buffer, true);
    };
    if (touches(later, result, true) ||
        (needed_at == none && (later.stop || std::ranges::any_of(step.uses, is_changed))))
      return {};
    if (i > peak && needed_at == none && touches(later, result, false)) needed_at = i;
  }
  double price = 1;
  for (const Use& use : step.uses) {
    if (use.writes) continue;
    const bool is_large = use.view.buffer != none && 8 * use.view.size() * itemsize(use.view.dtype) > bytes;
    if (use.view.buffer == result ||
        (is_large && trace.is_temporary(use.view.buffer) && lives[at(use.view.buffer)].last < needed_at))
      return {};
    price += is_large ? 1 : 0;
  }
  for (const Part& part : parts) price += static_cast<double>(part.formula.tape().cost - 1) / 4;
  return Repetition{index, needed_at, price};
}

void repeat(Trace& trace, const Repetition& chosen) {
  const int result = result_of(trace.steps[at(chosen.step)]);
  const int again = trace.add(Buffer(trace.buffer(result)));
  trace.steps.insert(trace.steps.begin() + chosen.needed_at, Step(trace.steps[at(chosen.step)]));
  const auto redirect = [&](std::vector<Use>& uses) {
    for (Use& use : uses) use.view.buffer = use.view.buffer == result ? again : use.view.buffer;
  };
  for (Step& step : std::span(trace.steps).subspan(at(chosen.needed_at))) {
    redirect(step.uses);
    for (Part& part : step.parts) redirect(part.uses);
    for (Allocation& allocation : step.allocations)
      allocation.result = allocation.result == result ? again : allocation.result;
  }
}

// Whether an elementwise step may write `output` over `input`.
bool may_overwrite(const Step& step, const View& output, const View& input) {
  return std::ranges::all_of(step.uses, [&](const Use& use) {
    return use.view.buffer != input.buffer || (!use.writes && use.view == View{output, input.buffer, output.offset});
  });
}

// For each buffer, the buffer whose memory it takes over, or itself. It extends the lives of those that are taken over.
std::vector<int> share_in_place(const Trace& trace, std::vector<Lifetime>& lives) {
  std::vector<int> owners(trace.buffers.size());
  std::iota(owners.begin(), owners.end(), 0);
  for (int index = 0; const Step& step : trace.steps) {
    const Step& call = step.rider ? *step.rider : step;
    const auto is_free = [&](const Use& output, const Use& input) {
      const int buffer = input.view.buffer;
      if (input.writes || !trace.is_temporary(buffer) || lives[at(owners[at(buffer)])].last != index) return false;
      // A kernel may read its other arrays at any time, and an epilogue that runs again needs its other inputs.
      const bool is_riders = !step.rider || touches(step, buffer, !step.rider_leads) != step.rider_leads;
      return is_riders && trace.buffer(buffer).bytes >= trace.buffer(output.view.buffer).bytes &&
             may_overwrite(call, output.view, input.view);
    };
    std::vector<int> taken;
    for (const Use& output : std::string_view(call.kind) == "map" ? call.uses : std::vector<Use>()) {
      const int buffer = output.view.buffer;
      if (!output.writes || !trace.is_temporary(buffer) || lives[at(buffer)].first != index ||
          (step.rider && !step.rider_leads && touches(step, buffer, false)))
        continue;
      const auto input = std::ranges::find_if(call.uses, [&](const Use& use) {
        return is_free(output, use) && std::ranges::count(taken, use.view.buffer) == 0;
      });
      if (input == call.uses.end()) continue;
      taken.push_back(input->view.buffer);
      owners[at(buffer)] = owners[at(input->view.buffer)];
      lives[at(owners[at(buffer)])].last = lives[at(buffer)].last;
    }
    ++index;
  }
  return owners;
}

// Gives each allocation inside a kernel that is no result a buffer, which lives for that step.
void add_workspaces(Trace& trace, std::vector<Lifetime>& lives) {
  for (int index = 0; Step & step : trace.steps) {
    std::vector<int> buffers;  // by share
    for (Allocation& allocation : step.allocations) {
      if (allocation.result != none) continue;
      buffers.resize(std::max(buffers.size(), at(allocation.share) + 1), none);
      int& buffer = buffers[at(allocation.share)];
      if (buffer == none) {
        buffer = trace.add({Origin::temporary, allocation.device, allocation.bytes});
        lives.push_back({index, index});
      }
      allocation.share = buffer;
    }
    ++index;
  }
}

}  // namespace

std::vector<Lifetime> lifetimes(const Trace& trace) {
  std::vector<Lifetime> lives(trace.buffers.size());
  for (int index = 0; const Step& step : trace.steps) {
    for_each_use(step, [&](const Use& use) {
      Lifetime& life = lives[at(use.view.buffer)];
      life = {life.first == none ? index : life.first, index};
    });
    ++index;
  }
  return lives;
}

void recompute(Trace& trace) {
  constexpr double kept_share = 0.75;
  constexpr double worthwhile_share = 0.85;
  Trace changed = trace;
  std::vector<Lifetime> lives = lifetimes(changed);
  const auto before = static_cast<double>(peak_of(changed, lives).second);
  for (std::size_t turns = changed.steps.size(); turns-- > 0;) {
    const auto [peak, bytes] = peak_of(changed, lives);
    std::optional<Repetition> best;
    for (int index = 0; static_cast<double>(bytes) > kept_share * before && index < peak; ++index) {
      const std::optional<Repetition> found = repetition_of(changed, lives, index, peak);
      if (found && (!best || found->price < best->price)) best = found;
    }
    if (!best) break;
    repeat(changed, *best);
    lives = lifetimes(changed);
  }
  if (static_cast<double>(peak_of(changed, lives).second) < worthwhile_share * before) trace = std::move(changed);
}

// The largest buffer goes first, and each takes the lowest place that is free for its whole life.
MemoryPlan plan_memory(Trace& trace) {
  std::vector<Lifetime> lives = lifetimes(trace);
  add_workspaces(trace, lives);
  const std::vector<int> owners = share_in_place(trace, lives);
  const auto size_of = [&](int index) {
    const Buffer& buffer = trace.buffer(index);
    return round_up(std::max<std::int64_t>(buffer.bytes, 1),
                    buffer.device.is_host() ? std::int64_t{host_alignment} : 256);
  };
  std::vector<int> waiting;
  for (int i = 0; i < std::ssize(owners); ++i) {
    if (trace.is_temporary(i) && owners[at(i)] == i && lives[at(i)].first != none) waiting.push_back(i);
  }
  std::ranges::sort(waiting, {}, [&](int buffer) { return std::pair(-size_of(buffer), buffer); });

  MemoryPlan plan{std::vector<std::int64_t>(owners.size(), none), {}};
  struct Placed {
    std::int64_t begin;
    std::int64_t end;
    Lifetime life;
  };
  std::vector<std::vector<Placed>> placed;  // for each arena, by address
  for (const int index : waiting) {
    const Device& device = trace.buffer(index).device;
    const auto arena = at(static_cast<int>(
        std::ranges::find(plan.arenas, device, &std::pair<Device, std::int64_t>::first) - plan.arenas.begin()));
    if (arena == plan.arenas.size()) plan.arenas.emplace_back(device, 0);
    placed.resize(plan.arenas.size());
    const Lifetime& life = lives[at(index)];
    const std::int64_t size = size_of(index);
    std::int64_t begin = 0;
    for (const Placed& other : placed[arena]) {
      if (other.begin >= begin + size) break;
      if (other.life.first <= life.last && life.first <= other.life.last) begin = std::max(begin, other.end);
    }
    placed[arena].insert(std::ranges::upper_bound(placed[arena], begin, {}, &Placed::begin),
                         {begin, begin + size, life});
    plan.offsets[at(index)] = begin;
    plan.arenas[arena].second = std::max(plan.arenas[arena].second, begin + size);
  }
  for (std::size_t i = 0; i < owners.size(); ++i) plan.offsets[i] = plan.offsets[at(owners[i])];
  return plan;
}

}  // namespace catena::detail::capture
