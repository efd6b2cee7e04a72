// The two forms in which torch.save stores a pickle together with the bytes of its tensors' storages.
#pragma once

#include <bit>
#include <memory>

#include "serializers/pytorch/pickle.hpp"

namespace catena::detail {

class TorchContainer : Immovable {
 public:
  virtual ~TorchContainer() = default;

  /// Returns the size in bytes of the storage with that key. Throws if there is none.
  virtual std::int64_t size_of(const std::string& storage) const = 0;
  /// Fills `target` with the storage's bytes from `offset` on, which must exist.
  virtual void read(const std::string& storage, std::int64_t offset, std::span<std::byte> target) const = 0;

  /// The object that was saved.
  const Pickled* root = nullptr;
  std::endian byte_order = std::endian::little;

 protected:
  Unpickler unpickler_;
};

std::unique_ptr<TorchContainer> open_torch_container(const std::string& path);

/// The end of an error message about a pickled model.
inline constexpr std::string_view state_dict_advice =
    "in Python, save its weights with torch.save(model.state_dict(), path)";

}  // namespace catena::detail
