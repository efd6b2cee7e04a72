#include <catena/functions/activation.hpp>
#include <catena/functions/comparison.hpp>
#include <catena/functions/creation.hpp>
#include <catena/functions/indexing.hpp>
#include <catena/functions/math.hpp>
#include <catena/functions/regularizers.hpp>

#include "functions/numeric/matrices.hpp"

namespace catena::functions {
namespace {

Variable covariances(const char* operation, const Variable& y, const Variable& z) {
  check_floats(operation, {{"the first input", y}, {"the second", z}});
  if (y.ndim() != 2 || z.ndim() != 2 || y.shape()[0] != z.shape()[0])
    fail<ShapeError>("{}: shapes {} and {} are not matrices with as many rows", operation, y.shape(), z.shape());
  const auto centered = [](const Variable& x) { return x - mean(x, {0, true}); };
  return inner_products(centered(widened(y)), centered(widened(z))) / y.shape()[0];
}

Variable summed_as(CovarianceReduce reduce, const Variable& matrix, Dtype dtype) {
  return as_dtype(reduce == CovarianceReduce::no ? matrix : summed_squares(matrix, {}) * 0.5, loss_dtype(dtype));
}

}  // namespace

Variable cross_covariance(const Variable& y, const Variable& z, CovarianceReduce reduce) {
  return summed_as(reduce, covariances("cross_covariance", y, z), y.dtype());
}

Variable decov(const Variable& h, CovarianceReduce reduce) {
  const Variable matrix = covariances("decov", h, h);
  return summed_as(reduce, where(eye(h.shape()[1], {.dtype = Dtype::bool_, .device = h.device()}), 0, matrix),
                   h.dtype());
}

std::tuple<Variable, Variable, Variable> discriminative_margin_based_clustering_loss(
    const Variable& embeddings, const Variable& labels, double delta_v, double delta_d, std::int64_t max_embedding_dim,
    const ClusteringLossOptions& options) {
  constexpr const char* name = "discriminative_margin_based_clustering_loss";
  check_floating(name, "embeddings", embeddings.array());
  check_ndim(name, "embeddings", embeddings.array(), 4);
  check_positive(name, "max_embedding_dim", static_cast<double>(max_embedding_dim));
  if (options.norm != 1 && options.norm != 2) fail<ValueError>("{}: norm is {} but must be 1 or 2", name, options.norm);
  const std::int64_t batch = embeddings.shape()[0];
  const std::int64_t count = max_embedding_dim;
  const Shape image = sizes_from(embeddings, 2);
  check_shape(name, "embeddings", embeddings.array(), join({batch, count}, image));
  check_integer(name, "labels", labels.array());
  check_same_device(name, "embeddings", embeddings.array(), "labels", labels.array());
  check_shape(name, "labels", labels.array(), join(batch, image));

  const auto length = [&](const Variable& x, const Ints& axis) {
    return norm(x, {static_cast<double>(options.norm), axis});
  };
  const Variable points = reshape(widened(embeddings), {batch, count, image.total_size()});
  const Array instances = arange(1, count + 1, 1, {}, labels.device()).reshape({count, 1});
  // Both are (batch, instances, ...), with the pixels or the coordinates of a mean last.
  const Variable members =
      cast(reshape(cast(labels, Dtype::int64), {batch, 1, image.total_size()}) == instances, points.dtype());
  const Variable means = outer_products(members, points) / maximum(sum(members, {2, true}), 1);

  const Variable strays = square(relu(length(inner_products(means, members) - points, 1) - delta_v));
  const Variable pull =
      sum(sum(members * expand_dims(strays, 1), {{0, 2}}) / maximum(sum(members, {{0, 2}}), 1)) / count;
  const Variable distances = length(expand_dims(means, 1) - expand_dims(means, 2), 3);
  const Variable push =
      sum(triu(square(relu(2 * delta_d - distances)), 1)) / std::max<std::int64_t>(batch * count * (count - 1) / 2, 1);
  const Variable spread = sum(length(means, {0, 2})) / (count * batch);
  const auto weighted = [&](const Variable& term, double factor) {
    return as_dtype(term * factor, loss_dtype(embeddings.dtype()));
  };
  return {weighted(pull, options.alpha), weighted(push, options.beta), weighted(spread, options.gamma)};
}

}  // namespace catena::functions
