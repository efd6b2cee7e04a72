#pragma once

#include <catena/autograd/variable.hpp>
#include <tuple>

// Losses that shape a representation.
namespace catena::functions {

/// Whether `cross_covariance` and `decov` return half the sum of the squared covariances, or their matrix.
enum class CovarianceReduce : std::uint8_t { half_squared_sum, no };

/// The covariances between the columns of y (batch, m) and those of z (batch, n), with the divisor `batch`.
Variable cross_covariance(const Variable& y, const Variable& z,
                          CovarianceReduce reduce = CovarianceReduce::half_squared_sum);

/// The covariances between different columns of h (batch, n). The diagonal of the matrix is zero.
Variable decov(const Variable& h, CovarianceReduce reduce = CovarianceReduce::half_squared_sum);

/// Options for `discriminative_margin_based_clustering_loss`.
struct ClusteringLossOptions {
  /// The norm that measures distances: 1 or 2.
  int norm = 1;
  ///@{
  /// The factors on the three results, in their order.
  double alpha = 1;
  double beta = 1;
  double gamma = 0.001;
  ///@}
};

/// The three terms of a loss for instance segmentation. The first pulls each pixel's embedding to within `delta_v` of
/// its instance's mean, the second pushes the means `2 * delta_d` apart, and the third draws them to the origin.
/// `embeddings` is (batch, max_embedding_dim, height, width). The integers `labels` (batch, height, width) number the
/// instances from 1 to `max_embedding_dim`, and any other label is background.
std::tuple<Variable, Variable, Variable> discriminative_margin_based_clustering_loss(
    const Variable& embeddings, const Variable& labels, double delta_v, double delta_d, std::int64_t max_embedding_dim,
    const ClusteringLossOptions& options = {});

}  // namespace catena::functions
