// What a pickle says of a tensor: a strided view of a storage, whose bytes lie elsewhere in the file.
#pragma once

#include "serializers/formats/elements.hpp"
#include "serializers/pytorch/pickle.hpp"

namespace catena::detail {

struct StorageId {
  std::string key;
  /// PyTorch's class, such as "torch.FloatStorage".
  std::string type;
  /// The elements before this storage starts, if the oldest files store it as a view of the one with the key.
  std::int64_t offset = 0;
};

/// Reads a persistent id. Returns nothing if it does not stand for a storage.
std::optional<StorageId> storage_id(const Pickled& reference);
/// Returns the size of an element of a storage class, even if Catena cannot read such elements.
std::int64_t storage_item_bytes(const std::string& type);

struct PickledTensor {
  /// Returns nothing for a value that is not a dense tensor or a parameter. Throws if it is a damaged one, or an
  /// UnreadableEntry if Catena lacks its dtype.
  static std::optional<PickledTensor> of(const Pickled& value);

  /// Returns the tensor as a contiguous array. `read` gives the `span_bytes` bytes from `first_byte` on.
  Array gather(std::endian byte_order, const ReadBytes& read) const;

  std::string storage;
  ElementType type;
  Shape shape;
  Ints strides;
  bool is_negated;
  /// The part of the storage in which the elements lie.
  std::int64_t first_byte;
  std::int64_t span_bytes;
};

}  // namespace catena::detail
