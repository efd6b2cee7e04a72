#pragma once

#include <catena/functions/loss.hpp>

#include "functions/common.hpp"
#include "kernels/indexing.hpp"
#include "kernels/reduction.hpp"

// What losses and metrics share.
namespace catena::functions {

/// Checks scores (batch, classes, ...) against labels (batch, ...), and returns the lookup of each label's score.
inline Lookup label_lookup(std::string_view operation, const Array& scores, const Array& t,
                           std::optional<std::int64_t> ignore_label) {
  check_floating(operation, "the scores", scores);
  check_min_ndim(operation, "the scores", scores, 2);
  check_integer(operation, "t", t);
  check_same_device(operation, "the scores", scores, "t", t);
  if (const Shape wanted = reduced_shape(scores.shape(), 1, false); t.shape() != wanted) {
    fail<ShapeError>("{}: the scores have shape {} but t has shape {}; t must have {}", operation, scores.shape(),
                     t.shape(), wanted);
  }
  if (scores.shape()[1] == 0)
    fail<ShapeError>("{}: the scores have shape {}, with no class", operation, scores.shape());
  Lookup lookup = element_lookup(operation, scores.shape(), 1);
  lookup.index_name = "the label";
  lookup.ignored = ignore_label;
  return lookup;
}

/// Checks that t has the shape of the scores, and holds either probabilities of their dtype or the labels 0, 1 and -1.
inline void check_binary_labels(std::string_view operation, const Variable& scores, const Variable& t) {
  check_floating(operation, "the scores", scores.array());
  check_same_device(operation, "the scores", scores.array(), "t", t.array());
  check_shape(operation, "t", t.array(), scores.shape());
  if (is_floating(t.dtype())) {
    check_combinable(operation, "the scores", scores.array(), "t", t.array());
  } else {
    require_all(map(Formula::less_equal, {map(Formula::absolute, {t.array()}, Dtype::float32), 1.0}),
                raise_as<IndexError>, format("{}: a label in t is not 0, 1 or the ignored -1", operation));
  }
}

/// Wraps an array that was computed from the arrays of `sources`. Hooks see it as a call without a gradient, so that an
/// exporter does not mistake it for a constant.
inline Variable computed_from(const char* label, std::initializer_list<const Variable*> sources, Array result) {
  return Operation(label, sources).constant(std::move(result));
}

/// Combines the losses, where a mean divides by `count`, and rounds the result to the loss dtype of `dtype`.
inline Variable reduced(const Variable& losses, Reduce reduce, std::int64_t count, Dtype dtype) {
  if (reduce == Reduce::no) return as_dtype(losses, loss_dtype(dtype));
  return as_dtype(reduce == Reduce::sum ? sum(losses) : sum(losses) / count, loss_dtype(dtype));
}

}  // namespace catena::functions
