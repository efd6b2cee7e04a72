#pragma once

#include <catena/links/link.hpp>

// Normalization within each example. Without a size, that comes from the first call.
namespace catena::links {

/// For LayerNormalization.
struct LayerNormalizationOptions {
  /// Keeps a divisor away from zero.
  double eps = 1e-6;
  /// Whether it has a learned factor.
  bool use_gamma = true;
  /// Whether it has a learned shift.
  bool use_beta = true;
  /// Fills gamma.
  Initializer initial_gamma = 1;
  /// Fills beta.
  Initializer initial_beta = 0;
};

/// Over the last axis.
class LayerNormalization : public Link {
 public:
  LayerNormalization() : LayerNormalization(LayerNormalizationOptions()) {}
  explicit LayerNormalization(const LayerNormalizationOptions& options);
  explicit LayerNormalization(std::int64_t size, const LayerNormalizationOptions& options = {});

  /// The result has the shape of x.
  Variable forward(const Variable& x);

  /// The learned factor.
  Parameter gamma;
  /// The learned shift.
  Parameter beta;
  CATENA_MEMBERS(gamma, beta)

 private:
  double eps_;
};

/// For RMSNormalization.
struct RMSNormalizationOptions {
  /// Keeps a divisor away from zero.
  double eps = 1e-6;
  /// Fills gamma.
  Initializer initial_gamma = 1;
};

/// Over the last axis.
class RMSNormalization : public Link {
 public:
  RMSNormalization() : RMSNormalization(RMSNormalizationOptions()) {}
  explicit RMSNormalization(const RMSNormalizationOptions& options);
  explicit RMSNormalization(std::int64_t size, const RMSNormalizationOptions& options = {});

  /// The result has the shape of x.
  Variable forward(const Variable& x);

  /// The learned factor.
  Parameter gamma;
  CATENA_MEMBERS(gamma)

 private:
  double eps_;
};

/// For GroupNormalization.
struct GroupNormalizationOptions {
  /// Keeps a divisor away from zero.
  double eps = 1e-5;
  /// Fills gamma.
  Initializer initial_gamma = 1;
  /// Fills beta.
  Initializer initial_beta = 0;
};

/// `size` is the number of channels.
class GroupNormalization : public Link {
 public:
  explicit GroupNormalization(std::int64_t groups, const GroupNormalizationOptions& options = {});
  GroupNormalization(std::int64_t groups, std::int64_t size, const GroupNormalizationOptions& options = {});

  /// The result has the shape of x.
  Variable forward(const Variable& x);

  /// The learned factor.
  Parameter gamma;
  /// The learned shift.
  Parameter beta;
  CATENA_MEMBERS(gamma, beta)

 private:
  void init(std::int64_t size);

  std::int64_t groups_;
  double eps_;
};

}  // namespace catena::links
