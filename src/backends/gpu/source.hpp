#pragma once

#include <string>

#include "backends/gpu/call.hpp"

namespace catena::gpu {

/// The whole source of a kernel.
std::string kernel_source(const Driver::Traits& traits, const Call& call, const KernelText& text);

}  // namespace catena::gpu
