#pragma once

#include <catena/links/link.hpp>

namespace catena::links {

/// For EmbedID.
struct EmbedIDOptions {
  /// Fills the weights.
  Initializer initialW = initializers::Normal(1);
  /// This id gives zeros.
  std::optional<std::int64_t> ignore_label = {};
};

/// A table with a row of `out_size` values for each of `in_size` ids.
class EmbedID : public Link {
 public:
  EmbedID(std::int64_t in_size, std::int64_t out_size, const EmbedIDOptions& options = {});

  /// The row of each id, along a new last axis.
  Variable forward(const Variable& x);

  /// The table.
  Parameter W;
  CATENA_MEMBERS(W)

 private:
  std::optional<std::int64_t> ignore_label_;
};

}  // namespace catena::links
