#pragma once

#include <catena/autograd/variable.hpp>
#include <optional>

namespace catena::functions {

/// The share of the labels t (batch, ...) that name the largest score in y (batch, classes, ...), or 0 if none count.
/// It is float32, or float64 if y is, and has no gradient.
Variable accuracy(const Variable& y, const Variable& t, std::optional<std::int64_t> ignore_label = {});

}  // namespace catena::functions
