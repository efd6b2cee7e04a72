#pragma once

#include <catena/core/array.hpp>
#include <vector>

namespace catena::distributed {

/// Arrays that travel as one, end to end and each in row-major order.
struct Bucket {
  struct Slot {
    std::size_t index;  // in the list that the buckets were made for
    std::int64_t start;
    Shape shape;

    Array in(const Array& flat) const { return flat.slice(0, {start, start + shape.total_size()}).reshape(shape); }
  };

  Dtype dtype;
  std::int64_t size = 0;
  std::vector<Slot> slots = {};
};

struct Parcel {
  Shape shape;
  Dtype dtype;
};

/// Packs the parcels in their order. The result depends on nothing else, so it is the same on all ranks.
std::vector<Bucket> make_buckets(const std::vector<Parcel>& parcels, std::int64_t most_bytes);

}  // namespace catena::distributed
