#pragma once

#include <map>

#include "distributed/job.hpp"

namespace catena::distributed {

/// One rank's side of a handover of arrays between two ranks.
struct Handover {
  bool sends = false;
  bool receives = false;
  /// What is sent. It may be undefined, and then arrives so.
  Array array = {};
  /// Whether the rank that sends wants a gradient for its array.
  bool wants_gradient = false;
  /// Whether the rank records a graph.
  bool is_recording = false;
  /// The loss scale that the array carries, if it is a gradient.
  double loss_scale = 1;
};

/// Does a handover with each of the other ranks that `own` lists, all at once, and returns their sides with the arrays
/// in host memory. The two ranks of a pair first tell each other their sides, and both throw a CommunicationError
/// unless those fit and have the same `purpose`.
std::map<int, Handover> hand_over(const Job& job, const std::string& purpose, const std::map<int, Handover>& own);

}  // namespace catena::distributed
