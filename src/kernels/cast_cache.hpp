#pragma once

#include <catena/core/array.hpp>
#include <unordered_map>

namespace catena::detail {

/// The rounded copies that an Autocast scope has made. A recurrent network or a decoder uses each weight many times,
/// and the projections of attention share their input.
class CastCache {
 public:
  /// Returns `source` in `dtype`. It remembers the copies of all weights, and that of the latest other array.
  Array rounded(const Array& source, Dtype dtype, bool is_weight);

 private:
  struct Entry {
    Array source;
    std::uint64_t version = 0;
    Array copy;
  };

  std::unordered_map<const ArrayBody*, Entry> weights_;
  std::size_t sweep_at_ = 0;  // the size at which the weights that no one else holds are next dropped
  Entry latest_;
};

}  // namespace catena::detail
