#include "capture/recorded.hpp"

namespace catena::detail::capture {

bool Recorded::applies(Slots& slots, const Modes& now, bool has_reporter) const {
  if (slots.size() != expectations.size() || now != modes || has_reporter != reports) return false;
  for (std::size_t i = 0; i < slots.size(); ++i) {
    if (!expectations[i].holds(slots[i])) return false;
  }
  bool holds = true;
  for (const Tracked& variable : tracked) {
    VariableBody* const body = variable.slot != none ? slots[static_cast<std::size_t>(variable.slot)].variable()
                                                     : handle_of(variable.own).get();
    slots.push_back({Slot::Kind::gradient, body});
    holds = holds && (!variable.gradient || variable.gradient->holds(slots.back()));
  }
  holds = holds && has_same_arrays(slots) && std::ranges::all_of(conditions, [](const auto& test) { return test(); }) &&
          !has_hidden_overlap(slots);
  if (!holds) slots.resize(expectations.size());
  return holds;
}

bool Recorded::has_same_arrays(const Slots& slots) const {
  const auto is_kept = [&](const Alias& alias) {
    const ArrayBody& a = *slots[static_cast<std::size_t>(alias.slot)].body();
    const ArrayBody& b = *slots[static_cast<std::size_t>(alias.first)].body();
    return a.storage == b.storage && byte_offset(a) - byte_offset(b) == alias.distance;
  };
  const auto is_alive = [&](const std::pair<int, bool>& entry) {
    return trace.buffer(entry.first).origin == Origin::input || !trace.buffer(entry.first).life.expired();
  };
  return std::ranges::all_of(aliases, is_kept) && std::ranges::all_of(shared, is_alive);
}

// The passes take different buffers for different memory. That matters only if the step writes one of them.
bool Recorded::has_hidden_overlap(const Slots& slots) const {
  if (std::ranges::none_of(shared, &std::pair<int, bool>::second)) return false;
  ranges_.clear();
  for (const auto& [index, is_written] : shared) {
    const Buffer& buffer = trace.buffer(index);
    const Storage& storage = buffer.origin == Origin::input
                                 ? *slots[static_cast<std::size_t>(buffer.slot)].body()->storage
                                 : *buffer.storage;
    // On a GPU the address may be a mere handle.
    const auto begin = reinterpret_cast<std::uintptr_t>(storage.data());
    ranges_.push_back(
        {begin, begin + static_cast<std::uintptr_t>(buffer.device.is_host() ? storage.bytes() : 1), is_written});
  }
  std::ranges::sort(ranges_, {}, &Range::begin);
  std::uintptr_t end = 0;
  std::uintptr_t written_end = 0;
  for (const Range& range : ranges_) {
    if (range.begin < (range.is_written ? end : written_end)) return true;
    end = std::max(end, range.end);
    if (range.is_written) written_end = std::max(written_end, range.end);
  }
  return false;
}

}  // namespace catena::detail::capture
