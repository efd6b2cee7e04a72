#pragma once

#include "backends/cpu/elementwise/strided_loop.hpp"

namespace catena::cpu {

/// Copies a rectangle and converts its elements as NumPy's astype does.
using Converter = void (*)(const Patch& source, const Patch& target, std::int64_t rows, std::int64_t columns);

/// Returns the converter for a pair of dtypes, which may be the same.
Converter converter(Dtype source, Dtype target);

/// The part of `converter` that is compiled for each instruction set. It has plain copies and the common conversions,
/// and returns null for the others.
Converter simd_converter(Dtype source, Dtype target);

}  // namespace catena::cpu
