#pragma once

#include <catena/links/link.hpp>

namespace catena::links {

/// Options for Linear.
struct LinearOptions {
  /// If true, the link has no bias.
  bool nobias = false;
  /// The initializer of the weights.
  Initializer initialW = initializers::LeCunNormal();
  /// The initializer of the bias.
  Initializer initial_bias = 0;
};

/// A fully connected layer: `y = x W^T + b`.
class Linear : public Link {
 public:
  /// Without `in_size`, the input size is lazy: the first call sets it.
  explicit Linear(std::int64_t out_size, const LinearOptions& options = {});
  Linear(std::int64_t in_size, std::int64_t out_size, const LinearOptions& options = {});

  /// Maps x (batch, in_size) to (batch, out_size). The first `n_batch_axes` axes are kept and the rest are flattened
  /// into `in_size`, so `linear(x, 2)` maps (batch, length, in_size) to (batch, length, out_size).
  Variable forward(const Variable& x, int n_batch_axes = 1);

  /// The weights, (out_size, in_size).
  Parameter W;
  /// The bias, (out_size,), or `Parameter::none()` with `nobias`.
  Parameter b;
  void visit(Visitor& visitor) override;
  CATENA_DETAIL_LINK()

 private:
  std::int64_t out_size_;
};

/// Options for SimplifiedDropconnect.
struct DropconnectOptions {
  /// The probability that a weight is dropped in training.
  double ratio = 0.5;
  /// Whether each example gets a mask of its own.
  bool use_batchwise_mask = true;
  /// If true, the link has no bias.
  bool nobias = false;
  /// The initializer of the weights.
  Initializer initialW = initializers::LeCunNormal();
  /// The initializer of the bias.
  Initializer initial_bias = 0;
};

/// A fully connected layer with dropout on its weights, `F::simplified_dropconnect`.
class SimplifiedDropconnect : public Link {
 public:
  /// With `std::nullopt` for `in_size`, the first call sets it.
  SimplifiedDropconnect(std::optional<std::int64_t> in_size, std::int64_t out_size,
                        const DropconnectOptions& options = {});

  /// Maps x (batch, in_size) to (batch, out_size). An optional bool `mask` takes the place of the random one.
  Variable forward(const Variable& x, const Variable& mask = {});

  /// The weights, (out_size, in_size).
  Parameter W;
  /// The bias, (out_size,), or `Parameter::none()` with `nobias`.
  Parameter b;
  void visit(Visitor& visitor) override;
  CATENA_DETAIL_LINK()

 private:
  std::int64_t out_size_;
  double ratio_;
  bool use_batchwise_mask_;
};

}  // namespace catena::links
