// The C library's sine, cosine and tangent, for any angle. MinGW's own use the x87 instructions, which lose digits from
// about 10,000 radians on and all of them from 2^63 on, so there these are Windows' versions.
#pragma once

#include <cmath>

namespace catena::detail {

#ifdef __MINGW32__
struct Trigonometry {
  static const Trigonometry& of_windows();

  double (*sin)(double);
  double (*cos)(double);
  double (*tan)(double);
};

template <class T>
T system_sin(T x) {
  return static_cast<T>(Trigonometry::of_windows().sin(x));
}
template <class T>
T system_cos(T x) {
  return static_cast<T>(Trigonometry::of_windows().cos(x));
}
template <class T>
T system_tan(T x) {
  return static_cast<T>(Trigonometry::of_windows().tan(x));
}
#else
template <class T>
T system_sin(T x) {
  return std::sin(x);
}
template <class T>
T system_cos(T x) {
  return std::cos(x);
}
template <class T>
T system_tan(T x) {
  return std::tan(x);
}
#endif

}  // namespace catena::detail
