#pragma once

#include <catena/links/link.hpp>

// Hooks that change how a link uses a weight. A link of your own must read that weight through `hooked`.
namespace catena::link_hooks {

/// The base of hooks that transform one weight of a link, which they find by name. A call of the link throws a
/// ValueError if its `forward` has never read that weight through `Link::hooked`.
class WeightHook : public LinkHook {
 public:
  void added(Link& link) override;
  Variable transform(Link& link, const Parameter& weight, const Variable& value) final;
  void forward_postprocess(const LinkCall& call) override;

 protected:
  explicit WeightHook(std::string weight_name);

  /// The name of the weight within its link.
  const std::string& weight_name() const noexcept { return weight_name_; }
  /// Returns the weight. Throws a ValueError if the link has no parameter of that name.
  Parameter find_weight(const Link& link) const;
  /// Returns what the link uses in place of `weight`.
  virtual Variable transform_weight(const Variable& weight) = 0;

 private:
  std::string weight_name_;
  bool was_used_ = false;
};

/// Options for SpectralNormalization.
struct SpectralNormalizationOptions {
  /// The number of power iterations in each call.
  int n_power_iteration = 1;
  /// A small constant that is added to the denominator to avoid division by zero.
  double eps = 1e-6;
  /// Whether the result is multiplied by a learned scalar "gamma", which starts as the weight's largest singular value.
  bool use_gamma = false;
  /// The largest singular value that the normalized weight should have.
  double factor = 1;
  /// The name of the parameter to normalize, within its link.
  std::string weight_name = "W";
};

/// Spectral normalization: the link uses `factor * W / sigma`, where sigma is the largest singular value of W, seen as
/// a matrix with a row per output channel. Power iteration estimates sigma, and updates `u` only in training mode.
///
///     conv.add_hook(link_hooks::SpectralNormalization());
class SpectralNormalization : public WeightHook {
 public:
  SpectralNormalization();
  explicit SpectralNormalization(const SpectralNormalizationOptions& options);

  void added(Link& link) override;
  void visit(Visitor& visitor) override;

  /// The estimate of the first left singular vector, (output channels,). It is saved as "W_u" for a weight named "W".
  Array u;
  /// The learned scalar factor, or `Parameter::none()` without `use_gamma`.
  Parameter gamma = Parameter::none();

 private:
  Variable transform_weight(const Variable& weight) override;
  Variable as_matrix(const Variable& weight) const;
  void prepare(const Variable& weight);

  SpectralNormalizationOptions options_;
  int output_axis_ = 0;
  std::int64_t outputs_ = -1;  // the size of that axis, if it was known when the hook was added
};

/// Options for WeightStandardization.
struct WeightStandardizationOptions {
  /// A small constant that is added to the denominator to avoid division by zero.
  double eps = 1e-5;
  /// The name of the parameter to normalize, within its link.
  std::string weight_name = "W";
};

/// Weight standardization: the link uses a weight in which each slice `W[i]` is normalized to mean 0 and variance 1.
class WeightStandardization : public WeightHook {
 public:
  WeightStandardization();
  explicit WeightStandardization(const WeightStandardizationOptions& options);

 private:
  Variable transform_weight(const Variable& weight) override;

  double eps_;
};

}  // namespace catena::link_hooks
