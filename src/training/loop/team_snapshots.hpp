#pragma once

#include <catena/training/updater.hpp>

#include "interfaces/team.hpp"

// A team's snapshot equals that of one process which trains on the whole batch. These collective calls convert between
// that and the parts that the processes hold.
namespace catena::detail {

/// Gives the leader the state of sharded optimizers. Returns in the leader the state that the models carry between
/// steps, with the rows of all processes, under its keys below the updater.
std::map<std::string, Array> gather_for_snapshot(Team& team, Updater& updater);

/// Leaves each process with the rows of the carried state that belong to its own examples.
void divide_carried_state(const Team& team, Updater& updater);

}  // namespace catena::detail
