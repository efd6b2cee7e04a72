// What the kernels share in which a team of threads within one group works on each result.
#pragma once

#include <algorithm>
#include <bit>
#include <string_view>

#include "array/layout.hpp"

namespace catena::gpu {

inline constexpr std::string_view team_helpers = R"(
#ifdef T_IS_i64
#define LOWEST LOWEST_I64
#define HIGHEST (~LOWEST_I64)
FUNCTION T sum_of(T a, T b) { return (T)((u64)a + (u64)b); }
#else
#define HIGHEST ((T)float_of(0x7f800000))
#define LOWEST (-HIGHEST)
FUNCTION T sum_of(T a, T b) { return a + b; }
#endif
FUNCTION T max_of(T a, T b) { return b > a || b != b ? b : a; }
FUNCTION T min_of(T a, T b) { return b < a || b != b ? b : a; }

// A loop with barriers that may be skipped takes PoCL longer to compile.
#define AT_LEAST_ONCE(i, first, stop, step) for (i64 i = (first), goes_on = 1; goes_on; i += (step), goes_on = i < (stop))
#define EACH_GAP(team) for (u32 gap = (u32)(team) / 2, goes_on = 1; goes_on; gap /= 2, goes_on = gap > 0)

// Leaves each of `team` neighbouring threads with the result of all. It needs `SHARED T shared[GROUP]`.
#define ACROSS_TEAM(value, combine, team)                          \
  EACH_GAP(team) {                                                 \
    shared[LANE] = value;                                          \
    BARRIER();                                                     \
    if (gap > 0) value = combine(value, shared[LANE ^ gap]);       \
    BARRIER();                                                     \
  }
)";

inline std::int64_t power_of_two_above(std::int64_t x) {
  return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(x)));
}

/// Returns how many threads share one result, so that each gets about four terms.
inline std::int64_t team_size(std::int64_t terms, std::int64_t most) {
  return std::min(power_of_two_above(detail::divide_up(terms, 4)), most);
}

}  // namespace catena::gpu
