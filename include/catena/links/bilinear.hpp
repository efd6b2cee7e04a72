#pragma once

#include <catena/links/link.hpp>

namespace catena::links {

/// Options for Bilinear.
struct BilinearOptions {
  /// If true, the link has only W, without V1, V2 and b.
  bool nobias = false;
  /// The initializer of W.
  Initializer initialW = initializers::LeCunNormal();
  /// The initializer of V1.
  Initializer initialV1 = initializers::LeCunNormal();
  /// The initializer of V2.
  Initializer initialV2 = initializers::LeCunNormal();
  /// The initializer of the bias.
  Initializer initial_bias = 0;
};

/// A bilinear layer: `y[k] = e1 W[:, :, k] e2 + e1 V1[:, k] + e2 V2[:, k] + b[k]` for each example. No size is lazy.
class Bilinear : public Link {
 public:
  Bilinear(std::int64_t left_size, std::int64_t right_size, std::int64_t out_size, const BilinearOptions& options = {});

  /// Maps e1 (batch, left_size) and e2 (batch, right_size) to (batch, out_size).
  Variable forward(const Variable& e1, const Variable& e2);

  /// The weights of the bilinear term, (left_size, right_size, out_size).
  Parameter W;
  /// The weights of the linear term in e1, (left_size, out_size).
  Parameter V1;
  /// The weights of the linear term in e2, (right_size, out_size).
  Parameter V2;
  /// The bias, (out_size,). With `nobias`, it is `Parameter::none()`, as are V1 and V2.
  Parameter b;
  void visit(Visitor& visitor) override;
  CATENA_DETAIL_LINK()
};

}  // namespace catena::links
