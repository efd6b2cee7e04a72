#pragma once

#include <catena/links/link.hpp>

namespace catena::links {

/// For Linear.
struct LinearOptions {
  /// Leaves the bias out.
  bool nobias = false;
  /// Fills the weights.
  Initializer initialW = initializers::LeCunNormal();
  /// Fills the bias.
  Initializer initial_bias = 0;
};

/// A fully connected layer. W is (out_size, in_size).
class Linear : public Link {
 public:
  /// The input size comes from the first call.
  explicit Linear(std::int64_t out_size, const LinearOptions& options = {});
  Linear(std::int64_t in_size, std::int64_t out_size, const LinearOptions& options = {});

  /// The axes of x after the first `n_batch_axes` are flattened.
  Variable forward(const Variable& x, int n_batch_axes = 1);

  /// The weights.
  Parameter W;
  /// The bias, or none.
  Parameter b;
  CATENA_MEMBERS(W, b)

 private:
  std::int64_t out_size_;
};

}  // namespace catena::links
