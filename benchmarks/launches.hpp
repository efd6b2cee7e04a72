// Lists the work that a step gives a GPU.
#pragma once

#include "workloads.hpp"

namespace bench {

/// A device that acts as CUDA would, and computes nothing.
catena::Device dry_device();
/// Writes the CUDA source of each kernel that the dry device has been given to a file in `folder`.
void write_kernel_sources(const std::string& folder);

/// Prints a JSON line with the launches, bytes and waits of one step after the first two, and on request a table.
void print_counts(const std::string& name, const Workload& workload, const catena::Device& device, bool by_kernel);
/// Prints a table of the ten kernels that take longest in one step.
void print_costliest(const std::string& name, const Workload& workload, const catena::Device& device);

}  // namespace bench
