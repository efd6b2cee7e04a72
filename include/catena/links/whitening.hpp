#pragma once

#include <catena/links/initializers.hpp>
#include <catena/links/link.hpp>

// Two relatives of BatchNormalization, for inputs (batch, size, ...). As there, training uses the statistics of the
// batch and updates the running ones, EvalMode uses the running ones, and `finetune` makes them a plain average.
namespace catena::links {

/// Options for BatchRenormalization.
struct BatchRenormalizationOptions {
  ///@{
  /// The bounds of the corrections. The defaults allow none, which is plain batch normalization.
  double rmax = 1;
  double dmax = 0;
  ///@}
  /// The weight of the old value in the running statistics.
  double decay = 0.9;
  /// The constant that is added to the variance to avoid division by zero.
  double eps = 2e-5;
  ///@{
  /// Whether the link has the learned scale and the learned shift.
  bool use_gamma = true;
  bool use_beta = true;
  ///@}
  ///@{
  /// The initializers of the members of those names.
  Initializer initial_gamma = 1;
  Initializer initial_beta = 0;
  Initializer initial_avg_mean = 0;
  Initializer initial_avg_var = 1;
  ///@}
};

/// `F::batch_renormalization` as a layer.
class BatchRenormalization : public Link {
 public:
  explicit BatchRenormalization(std::int64_t size, const BatchRenormalizationOptions& options = {});

  /// Maps x to the same shape.
  Variable forward(const Variable& x, bool finetune = false);
  /// Resets the count `N`, so that the next call with `finetune` starts a new average.
  void start_finetuning() noexcept { N = 0; }

  ///@{
  /// The learned scale and shift, or `Parameter::none()`.
  Parameter gamma;
  Parameter beta;
  ///@}
  ///@{
  /// The running mean and variance.
  Array avg_mean;
  Array avg_var;
  ///@}
  /// The number of batches that were run with `finetune`.
  std::int64_t N = 0;
  ///@{
  /// The bounds of the corrections, which a schedule usually widens during training. They are not saved.
  double rmax;
  double dmax;
  ///@}
  void visit(Visitor& visitor) override;
  CATENA_DETAIL_LINK()

 private:
  double decay_;
  double eps_;
};

/// Options for DecorrelatedBatchNormalization.
struct DecorrelatedBatchNormalizationOptions {
  /// The number of groups of channels that are whitened independently. It must divide the channels.
  std::int64_t groups = 16;
  /// The weight of the old value in the running statistics.
  double decay = 0.9;
  /// The constant added to the diagonal of each covariance matrix.
  double eps = 2e-5;
};

/// `F::decorrelated_batch_normalization` as a layer. It has no parameters; follow it with a Scale to learn some.
class DecorrelatedBatchNormalization : public Link {
 public:
  explicit DecorrelatedBatchNormalization(std::int64_t size, const DecorrelatedBatchNormalizationOptions& options = {});

  /// Maps x to the same shape.
  Variable forward(const Variable& x, bool finetune = false);
  /// Resets the count `N`, so that the next call with `finetune` starts a new average.
  void start_finetuning() noexcept { N = 0; }

  ///@{
  /// The running mean (groups, size / groups) and whitening matrices (groups, size / groups, size / groups).
  Array avg_mean;
  Array avg_projection;
  ///@}
  /// The number of batches that were run with `finetune`.
  std::int64_t N = 0;
  void visit(Visitor& visitor) override;
  CATENA_DETAIL_LINK()

 private:
  DecorrelatedBatchNormalizationOptions options_;
};

}  // namespace catena::links
