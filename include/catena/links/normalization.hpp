#pragma once

#include <catena/links/link.hpp>

// Normalization within each example. Without a size, that comes from the first call.
namespace catena::links {

struct LayerNormalizationOptions {
  double eps = 1e-6;
  bool use_gamma = true;
  bool use_beta = true;
  Initializer initial_gamma = 1;
  Initializer initial_beta = 0;
};

/// Over the last axis.
class LayerNormalization : public Link {
 public:
  LayerNormalization() : LayerNormalization(LayerNormalizationOptions()) {}
  explicit LayerNormalization(const LayerNormalizationOptions& options);
  explicit LayerNormalization(std::int64_t size, const LayerNormalizationOptions& options = {});

  Variable forward(const Variable& x);

  Parameter gamma;
  Parameter beta;
  CATENA_MEMBERS(gamma, beta)

 private:
  double eps_;
};

struct RMSNormalizationOptions {
  double eps = 1e-6;
  Initializer initial_gamma = 1;
};

/// Over the last axis.
class RMSNormalization : public Link {
 public:
  RMSNormalization() : RMSNormalization(RMSNormalizationOptions()) {}
  explicit RMSNormalization(const RMSNormalizationOptions& options);
  explicit RMSNormalization(std::int64_t size, const RMSNormalizationOptions& options = {});

  Variable forward(const Variable& x);

  Parameter gamma;
  CATENA_MEMBERS(gamma)

 private:
  double eps_;
};

struct GroupNormalizationOptions {
  double eps = 1e-5;
  Initializer initial_gamma = 1;
  Initializer initial_beta = 0;
};

/// `size` is the number of channels.
class GroupNormalization : public Link {
 public:
  explicit GroupNormalization(std::int64_t groups, const GroupNormalizationOptions& options = {});
  GroupNormalization(std::int64_t groups, std::int64_t size, const GroupNormalizationOptions& options = {});

  Variable forward(const Variable& x);

  Parameter gamma;
  Parameter beta;
  CATENA_MEMBERS(gamma, beta)

 private:
  void init(std::int64_t size);

  std::int64_t groups_;
  double eps_;
};

}  // namespace catena::links
