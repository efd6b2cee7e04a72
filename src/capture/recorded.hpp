#pragma once

#include "capture/slots.hpp"

namespace catena::detail::capture {

/// One recording of a step, with the conditions under which it may be replayed.
struct Recorded {
  /// A variable whose gradient the step uses. The slot of that gradient follows those of the arguments and members.
  struct Tracked {
    /// The variable is that of this slot, or else `own`. With neither, it did not outlive the recording.
    int slot = none;
    Variable own = {};
    /// It is absent if the step clears the gradient first.
    std::optional<Expectation> gradient = {};
  };

  /// Says that two slots hold views of one storage, which start that many bytes apart.
  struct Alias {
    int slot;
    int first;
    std::int64_t distance;

    bool operator==(const Alias&) const = default;
  };

  /// Whether the step may be replayed now. If so, it has appended the slots of the gradients.
  bool applies(Slots& slots, const Modes& now, bool has_reporter) const;

  Trace trace;
  Modes modes;
  bool reports = false;
  /// One for each argument and member.
  std::vector<Expectation> expectations;
  std::vector<Tracked> tracked;
  std::vector<Alias> aliases;
  std::vector<std::function<bool()>> conditions;
  /// The inputs and external buffers, each with whether the step writes it.
  std::vector<std::pair<int, bool>> shared;

 private:
  struct Range {
    std::uintptr_t begin;
    std::uintptr_t end;
    bool is_written;
  };

  bool has_same_arrays(const Slots& slots) const;
  bool has_hidden_overlap(const Slots& slots) const;

  mutable std::vector<Range> ranges_;
};

/// The position of an array's first element in its storage, in bytes.
inline std::int64_t byte_offset(const ArrayBody& body) { return body.offset * itemsize(body.dtype); }

}  // namespace catena::detail::capture
