#pragma once

#include <catena/links/link.hpp>

namespace catena::links {

/// Options for EmbedID.
struct EmbedIDOptions {
  /// The initializer of the weights.
  Initializer initialW = initializers::Normal(1);
  /// An id, such as that of padding, whose embedding is all zeros.
  std::optional<std::int64_t> ignore_label = {};
  /// Whether a step touches only the rows that were looked up, as `F::sparse_embed_id` describes.
  bool sparse = false;
};

/// An embedding layer: a learned vector of `out_size` values for each of `in_size` ids. No size is lazy.
class EmbedID : public Link {
 public:
  EmbedID(std::int64_t in_size, std::int64_t out_size, const EmbedIDOptions& options = {});

  /// Maps integer ids x of any shape (...) to their embeddings (..., out_size).
  Variable forward(const Variable& x);

  /// The embedding table, (in_size, out_size).
  Parameter W;
  void visit(Visitor& visitor) override;
  CATENA_DETAIL_LINK()

 private:
  std::optional<std::int64_t> ignore_label_;
  bool is_sparse_;
};

}  // namespace catena::links
