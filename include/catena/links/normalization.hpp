#pragma once

#include <catena/links/link.hpp>

// Links that normalize each example by its own statistics, alike in training and in evaluation.
namespace catena::links {

/// Options for LayerNormalization.
struct LayerNormalizationOptions {
  /// The constant that is added under the square root to avoid division by zero.
  double eps = 1e-6;
  /// Whether the link has the learned scale `gamma`.
  bool use_gamma = true;
  /// Whether the link has the learned shift `beta`.
  bool use_beta = true;
  /// The initializer of the scale `gamma`.
  Initializer initial_gamma = 1;
  /// The initializer of the shift `beta`.
  Initializer initial_beta = 0;
  /// If false, the mean is not subtracted, which makes this an RMS normalization.
  bool center = true;
};

/// Layer normalization: `gamma * (x - mean) / sqrt(var + eps) + beta`, with mean and var taken over the last axis.
/// Without `size`, the length of that axis is lazy: the first call sets it.
class LayerNormalization : public Link {
 public:
  LayerNormalization();
  explicit LayerNormalization(const LayerNormalizationOptions& options);
  explicit LayerNormalization(std::int64_t size, const LayerNormalizationOptions& options = {});

  /// Maps x (..., size) to the same shape.
  Variable forward(const Variable& x);

  /// The learned scale, (size,).
  Parameter gamma;
  /// The learned shift, (size,).
  Parameter beta;
  void visit(Visitor& visitor) override;
  CATENA_DETAIL_LINK()

 private:
  double eps_;
  bool center_;
};

/// Options for RMSNormalization.
struct RMSNormalizationOptions {
  /// The constant that is added under the square root to avoid division by zero.
  double eps = 1e-6;
  /// The initializer of the scale `gamma`.
  Initializer initial_gamma = 1;
};

/// RMS normalization (RMSNorm): `gamma * x / sqrt(mean(x^2) + eps)`, with the mean taken over the last axis. Without
/// `size`, the length of that axis is lazy: the first call sets it.
class RMSNormalization : public Link {
 public:
  RMSNormalization();
  explicit RMSNormalization(const RMSNormalizationOptions& options);
  explicit RMSNormalization(std::int64_t size, const RMSNormalizationOptions& options = {});

  /// Maps x (..., size) to the same shape.
  Variable forward(const Variable& x);

  /// The learned scale, (size,).
  Parameter gamma;
  void visit(Visitor& visitor) override;
  CATENA_DETAIL_LINK()

 private:
  double eps_;
};

/// Options for GroupNormalization.
struct GroupNormalizationOptions {
  /// The constant that is added under the square root to avoid division by zero.
  double eps = 1e-5;
  /// The initializer of the scale `gamma`.
  Initializer initial_gamma = 1;
  /// The initializer of the shift `beta`.
  Initializer initial_beta = 0;
};

/// Group normalization: normalizes each of `groups` groups of channels of each example to mean 0 and variance 1, and
/// then applies gamma and beta per channel. `size` is the number of channels, a multiple of `groups`. Without it, the
/// first call sets it.
class GroupNormalization : public Link {
 public:
  explicit GroupNormalization(std::int64_t groups, const GroupNormalizationOptions& options = {});
  GroupNormalization(std::int64_t groups, std::int64_t size, const GroupNormalizationOptions& options = {});

  /// Maps x (batch, size, ...) to the same shape.
  Variable forward(const Variable& x);

  /// The learned scale, (size,).
  Parameter gamma;
  /// The learned shift, (size,).
  Parameter beta;
  void visit(Visitor& visitor) override;
  CATENA_DETAIL_LINK()

 private:
  void init(std::int64_t size);

  std::int64_t groups_;
  double eps_;
};

}  // namespace catena::links
