#pragma once

#include <catena/autograd/variable.hpp>
#include <optional>
#include <utility>
#include <vector>

// Making a variable larger, as NumPy's functions of these names do.
namespace catena::functions {

/// What the border holds, as in NumPy.
enum class PadMode : std::uint8_t { constant, edge, reflect, symmetric, wrap };

/// For `pad`.
struct PadOptions {
  /// What the border holds.
  PadMode mode = PadMode::constant;
  /// For `PadMode::constant`.
  Scalar constant_values = 0;
};

/// How much to add before and after each axis, as in `{{0, 0}, {1, 2}}`. One pair serves all axes.
Variable pad(const Variable& x, const std::vector<std::pair<std::int64_t, std::int64_t>>& pad_width,
             const PadOptions& options = {});

/// Repeats the whole, `reps` times along the last axes.
Variable tile(const Variable& x, const Ints& reps);
/// Repeats each element, by one count or its own. Without an axis, x is flattened.
Variable repeat(const Variable& x, const Ints& repeats, std::optional<std::int64_t> axis = {});

}  // namespace catena::functions
