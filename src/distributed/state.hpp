#pragma once

#include <catena/links/link.hpp>

#include "distributed/buckets.hpp"
#include "distributed/job.hpp"

// Making objects equal on all ranks.
namespace catena::distributed {

/// The shape and dtype of each rank's array, or nothing for an undefined one.
std::vector<std::optional<Parcel>> gather_parcels(Job& job, std::string_view purpose, const Array& own);

/// Writes root's elements into the arrays, which have the same shapes and dtypes on all ranks.
void broadcast_arrays(Job& job, const std::vector<Array>& arrays, int root);

/// Loads on the other ranks what root saves.
void copy_state(Job& job, const std::function<void(Serializer&)>& serialize, int root);

/// Gives each member of a model the value that it has on the first rank where it is not lazy. Throws a ValueError on
/// all ranks if their models differ.
void equalize_models(Job& job, Link& model);

}  // namespace catena::distributed
