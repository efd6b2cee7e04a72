#pragma once

#include <string_view>

#include "core/backend.hpp"

namespace catena::functions {

/// One value for each of `ndim` axes, from one value or that many. Each must be at least `lowest`.
Ints per_axis(std::string_view operation, std::string_view name, const Ints& given, int ndim, std::int64_t lowest);

/// A checked window without its input and output sizes.
detail::Window make_window(std::string_view operation, int ndim, const Ints& size, const Ints& stride, const Ints& pad,
                           const Ints& dilation);

/// How many positions the window takes along an axis of `size` elements; 0 if it does not fit.
std::int64_t count_positions(const detail::Window& window, int axis, std::int64_t size, bool cover_all);

/// Sets the input sizes to the spatial ones of `shape`, and the output sizes to match.
void slide_over(std::string_view operation, detail::Window& window, const Shape& shape, bool cover_all);

}  // namespace catena::functions
