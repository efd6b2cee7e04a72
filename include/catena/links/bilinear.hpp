#pragma once

#include <catena/links/link.hpp>

namespace catena::links {

/// For Bilinear.
struct BilinearOptions {
  /// Leaves out V1, V2 and b.
  bool nobias = false;
  /// Fills the weights.
  Initializer initialW = initializers::LeCunNormal();
  /// Fills V1.
  Initializer initialV1 = initializers::LeCunNormal();
  /// Fills V2.
  Initializer initialV2 = initializers::LeCunNormal();
  /// Fills the bias.
  Initializer initial_bias = 0;
};

/// `F::bilinear` with its weights.
class Bilinear : public Link {
 public:
  Bilinear(std::int64_t left_size, std::int64_t right_size, std::int64_t out_size, const BilinearOptions& options = {});

  /// From (batch, left_size) and (batch, right_size) to (batch, out_size).
  Variable forward(const Variable& e1, const Variable& e2);

  /// The weights.
  Parameter W;
  /// The weights on e1 alone.
  Parameter V1;
  /// The weights on e2 alone.
  Parameter V2;
  /// The bias, or none.
  Parameter b;
  CATENA_MEMBERS(W, V1, V2, b)
};

}  // namespace catena::links
