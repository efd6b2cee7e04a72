// Reference values of sin, cos and tan. MinGW's own are wrong for large angles, so there they come from libquadmath.
#pragma once

#include <cmath>

#ifdef __MINGW32__
#include <quadmath.h>
#endif

namespace catena::tests {

#ifdef __MINGW32__
inline long double exact_sin(long double x) { return static_cast<long double>(sinq(x)); }
inline long double exact_cos(long double x) { return static_cast<long double>(cosq(x)); }
inline long double exact_tan(long double x) { return static_cast<long double>(tanq(x)); }
#else
inline long double exact_sin(long double x) { return std::sin(x); }
inline long double exact_cos(long double x) { return std::cos(x); }
inline long double exact_tan(long double x) { return std::tan(x); }
#endif

}  // namespace catena::tests
