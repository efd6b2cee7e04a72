#pragma once

#include <cstdint>

namespace catena::cpu {

/// Sets `y[i]` to `x[i]` shifted by `counts[i]` bits. A count that is negative or too large shifts all bits out.
void shift_elements(bool left, const std::int32_t* x, const std::int32_t* counts, std::int32_t* y, std::int64_t size);
void shift_elements(bool left, const std::int64_t* x, const std::int64_t* counts, std::int64_t* y, std::int64_t size);

}  // namespace catena::cpu
