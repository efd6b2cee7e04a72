#pragma once

#include <catena/links/link.hpp>

namespace catena::links {

struct BilinearOptions {
  /// Leaves out V1, V2 and b.
  bool nobias = false;
  Initializer initialW = initializers::LeCunNormal();
  Initializer initialV1 = initializers::LeCunNormal();
  Initializer initialV2 = initializers::LeCunNormal();
  Initializer initial_bias = 0;
};

/// `F::bilinear` with its weights.
class Bilinear : public Link {
 public:
  Bilinear(std::int64_t left_size, std::int64_t right_size, std::int64_t out_size, const BilinearOptions& options = {});

  Variable forward(const Variable& e1, const Variable& e2);

  Parameter W;
  Parameter V1;
  Parameter V2;
  Parameter b;
  CATENA_MEMBERS(W, V1, V2, b)
};

}  // namespace catena::links
