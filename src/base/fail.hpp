#pragma once

#include <fmt/core.h>

#include <catena/core/device.hpp>
#include <catena/core/dtype.hpp>
#include <catena/core/error.hpp>
#include <catena/core/shape.hpp>
#include <string>
#include <type_traits>
#include <utility>

namespace catena::detail {

// Converts Catena's own types to text for fmt. A fmt::formatter would do the same, but would make every file include
// the heavy <fmt/format.h>.
template <class T>
decltype(auto) printable(const T& value) {
  if constexpr (std::is_base_of_v<Ints, T> || std::is_same_v<T, Dtype>) {
    return to_string(value);
  } else if constexpr (std::is_same_v<T, Device>) {
    return value.name();
  } else {
    return value;
  }
}

template <class... Args>
using Message = fmt::format_string<decltype(printable(std::declval<const Args&>()))...>;

struct Formatter {
  template <class... Args>
  std::string operator()(Message<Args...> message, const Args&... args) const {
    return fmt::format(message, printable(args)...);
  }
};

/// Works like fmt::format, and also takes a Shape, Ints, Dtype or Device. It is an object, because with a function,
/// argument-dependent lookup would also find std::format.
inline constexpr Formatter format;

// Small arguments go by value. If their addresses were taken, a check would have to store them even when it passes.
template <class T, class Decayed = std::decay_t<const T&>>
using Passed = std::conditional_t<std::is_scalar_v<Decayed> || std::is_same_v<T, std::string_view>, Decayed, const T&>;

template <class E, class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void throw_formatted(fmt::string_view message, Args... args) {
  throw E(fmt::format(fmt::runtime(message), printable(args)...));
}

/// Throws an `E` with the formatted message. The work is kept out of line, so that a check costs its caller little
/// code.
template <class E, class... Args>
[[noreturn, gnu::always_inline]] inline void fail(Message<Args...> message, const Args&... args) {
  throw_formatted<E, Passed<Args>...>(message, args...);
}

}  // namespace catena::detail
