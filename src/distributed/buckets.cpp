#include "distributed/buckets.hpp"

#include <map>

namespace catena::distributed {

std::vector<Bucket> make_buckets(const std::vector<Parcel>& parcels, std::int64_t most_bytes) {
  std::vector<Bucket> buckets;
  std::map<Dtype, std::size_t> open;
  for (std::size_t index = 0; index < parcels.size(); ++index) {
    const auto& [shape, dtype] = parcels[index];
    const auto found = open.find(dtype);
    if (found == open.end() || (buckets[found->second].size + shape.total_size()) * itemsize(dtype) > most_bytes) {
      open[dtype] = buckets.size();
      buckets.push_back({dtype});
    }
    Bucket& bucket = buckets[open[dtype]];
    bucket.slots.push_back({index, bucket.size, shape});
    bucket.size += shape.total_size();
  }
  return buckets;
}

}  // namespace catena::distributed
