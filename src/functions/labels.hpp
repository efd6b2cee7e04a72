#pragma once

#include "core/checks.hpp"
#include "core/indexing.hpp"
#include "core/reduction.hpp"

namespace catena::functions {

/// Checks scores (batch, classes, ...) against labels (batch, ...), and returns the lookup of each label's score.
inline detail::Lookup label_lookup(std::string_view operation, const Array& scores, const Array& t,
                                   std::optional<std::int64_t> ignore_label) {
  detail::check_floating(operation, "the scores", scores);
  detail::check_min_ndim(operation, "the scores", scores, 2);
  detail::check_integer(operation, "t", t);
  detail::check_same_device(operation, "the scores", scores, "t", t);
  if (const Shape wanted = detail::reduced_shape(scores.shape(), 1, false); t.shape() != wanted) {
    detail::fail<ShapeError>("{}: the scores have shape {} but t has shape {}; t must have {}", operation,
                             scores.shape(), t.shape(), wanted);
  }
  if (scores.shape()[1] == 0)
    detail::fail<ShapeError>("{}: the scores have shape {}, with no class", operation, scores.shape());
  detail::Lookup lookup = detail::element_lookup(operation, scores.shape(), 1);
  lookup.index_name = "the label";
  lookup.ignored = ignore_label;
  return lookup;
}

}  // namespace catena::functions
