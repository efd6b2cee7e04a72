#pragma once

#include <catena/links/link.hpp>

namespace catena::detail {
class Team;
struct SharedStatistics;
}  // namespace catena::detail

namespace catena::links {

/// Options for BatchNormalization.
struct BatchNormalizationOptions {
  /// The decay of the running statistics: `running = decay * running + (1 - decay) * batch statistic`.
  double decay = 0.9;
  /// The constant that is added to the variance to avoid division by zero.
  double eps = 2e-5;
  /// The dtype of gamma and beta. float32 parameters also accept 16-bit inputs. The running statistics are never
  /// narrower than float32.
  std::optional<Dtype> dtype = {};
  /// Whether the link has the learned scale `gamma`.
  bool use_gamma = true;
  /// Whether the link has the learned shift `beta`.
  bool use_beta = true;
  /// The initializer of the scale `gamma`.
  Initializer initial_gamma = 1;
  /// The initializer of the shift `beta`.
  Initializer initial_beta = 0;
  /// The initializer of the running mean.
  Initializer initial_avg_mean = 0;
  /// The initializer of the running variance.
  Initializer initial_avg_var = 1;
  /// The axes over which the statistics are computed. The default is the batch axis and all axes after the channels.
  Ints axis = {};
};

/// Batch normalization: `gamma * (x - mean) / sqrt(var + eps) + beta` for each channel. In training, mean and var are
/// those of the batch, and update the running statistics. Under EvalMode, the running statistics are used. gamma, beta
/// and the running statistics all have the shape `size`.
class BatchNormalization : public Link {
 public:
  /// Without `size`, the number of channels is lazy: the first call sets it.
  BatchNormalization();
  explicit BatchNormalization(const BatchNormalizationOptions& options);
  /// `size` is the number of channels, or the shape of several channel axes.
  explicit BatchNormalization(const Shape& size, const BatchNormalizationOptions& options = {});

  /// Maps x (batch, channels, ...) to the same shape. In training with `finetune`, the running statistics become the
  /// plain average over the batches since `start_finetuning`, instead of a moving average.
  Variable forward(const Variable& x, bool finetune = false);
  /// `relu(forward(x) + residual)`, where the residual is optional. While training on a GPU it is one operation, which
  /// moves about a third less memory.
  Variable rectified(const Variable& x, const Variable& residual = {});
  /// Resets the count `N`, so that the next call with `finetune` starts a new average.
  void start_finetuning() noexcept { N = 0; }

  /// The learned scale, or `Parameter::none()` without `use_gamma`.
  Parameter gamma;
  /// The learned shift, or `Parameter::none()` without `use_beta`.
  Parameter beta;
  /// The running mean.
  Array avg_mean;
  /// The running variance.
  Array avg_var;
  /// The number of batches that were run with `finetune` since `start_finetuning`.
  std::int64_t N = 0;
  void visit(Visitor& visitor) override;
  CATENA_DETAIL_LINK()

 private:
  friend struct detail::SharedStatistics;

  void init(const Shape& size);

  BatchNormalizationOptions options_;
  detail::Team* team_ = nullptr;  // set if the batch statistics are synchronized across ranks
};

}  // namespace catena::links
