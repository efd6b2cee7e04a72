#pragma once

#include <array>
#include <span>

#include "distributed/channel.hpp"

namespace catena::distributed {

/// What a rank brings to a meeting.
struct Card {
  std::array<char, 104> purpose{};  // for messages; it may be cut short
  std::uint64_t hash = 0;
  double number = 0;
  bool flag = false;
};

/// Each collective call starts with one, in which the ranks show each other what they are about to do. Calls that do
/// not match then are an error on all ranks, where MPI would hang or mix up their data.
class Meeting {
 public:
  Meeting(const Channel& channel, int size, std::string purpose, double number = 0, bool flag = false);

  bool has_all_ranks() { return request_.is_done(); }
  /// Waits, and throws unless all have come for the same purpose.
  std::span<const Card> cards();

 private:
  std::string purpose_;
  Array cards_;
  Request request_;
};

}  // namespace catena::distributed
