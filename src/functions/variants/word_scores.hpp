#pragma once

#include "functions/common.hpp"

namespace catena::functions {

/// Checks the arguments of a loss over a vocabulary: x (batch, size), the integers t (batch) and W (rows, size).
void check_words(const char* operation, const Variable& x, const Variable& t, const Variable& W);

/// The widened products of each example of x with the rows `ids` (batch, count) of W. An id of -1 gives 0.
Variable word_scores(const Variable& x, const Variable& W, const Variable& ids, bool sparse = false);

}  // namespace catena::functions
