#pragma once

#include <catena/autograd/variable.hpp>
#include <optional>

namespace catena::functions {

/// `x[i][t[i]]` for each row of a matrix.
Variable select_item(const Variable& x, const Variable& t);

/// The rows of W that the integers in x name. An id equal to `ignore_label` gives zeros.
Variable embed_id(const Variable& x, const Variable& W, std::optional<std::int64_t> ignore_label = {});

}  // namespace catena::functions
