#pragma once

#include <catena/links/link.hpp>

#include "distributed/buckets.hpp"
#include "distributed/job.hpp"

// Functions that make arrays, objects and models equal on all ranks. Each is a collective call.
namespace catena::distributed {

/// Returns the shape and dtype of each rank's array, or nullopt where it is undefined.
std::vector<std::optional<Parcel>> gather_parcels(Job& job, std::string_view purpose, const Array& own);

/// Returns each rank's array, on the device of this rank's. They must have one dtype, but may differ in shape or be
/// undefined.
std::vector<Array> gather_arrays(Job& job, std::string_view purpose, const Array& own);

/// Writes root's elements into the arrays, which have the same shapes and dtypes on all ranks.
void broadcast_arrays(Job& job, const std::vector<Array>& arrays, int root);

/// Saves an object on `root`, and loads that state into the object on every other rank.
void copy_state(Job& job, const std::function<void(Serializer&)>& serialize, int root);

/// Gives each member of a model its value from the lowest rank on which it is initialized. Throws a ValueError on all
/// ranks if their models differ.
void equalize_models(Job& job, Link& model);

}  // namespace catena::distributed
