#pragma once

#include "functions/common.hpp"

// The operations behind sparse matrices and segments, for other layers that are sparse at heart. All index vectors are
// int64, and the matrices are float32 or float64.
namespace catena::functions {

/// The product of the matrix `dense` and a sparse one of `height` rows, whose entries are given by three vectors. An
/// entry with a row or column of -1 is skipped, and any other that is out of range is an IndexError.
Variable sparse_product(const char* operation, const Variable& values, const Variable& rows, const Variable& columns,
                        const Variable& dense, std::int64_t height);

/// For each of `count` segments, the maximum of the rows `sources[i]` of x for which `segments[i]` names it, or else
/// `empty`. Both vectors must be in range.
Variable segment_maxima(const char* operation, const Variable& x, const Variable& sources, const Variable& segments,
                        std::int64_t count, double empty);

}  // namespace catena::functions
