#pragma once

#include <catena/links/link.hpp>

namespace catena::links {

struct LinearOptions {
  bool nobias = false;
  Initializer initialW = initializers::LeCunNormal();
  Initializer initial_bias = 0;
};

/// A fully connected layer. W is (out_size, in_size).
class Linear : public Link {
 public:
  /// The input size comes from the first call.
  explicit Linear(std::int64_t out_size, const LinearOptions& options = {});
  Linear(std::int64_t in_size, std::int64_t out_size, const LinearOptions& options = {});

  Variable forward(const Variable& x, int n_batch_axes = 1);

  Parameter W;
  Parameter b;
  CATENA_MEMBERS(W, b)

 private:
  std::int64_t out_size_;
};

}  // namespace catena::links
