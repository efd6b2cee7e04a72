// Reads what torch.save wrote. Nested dicts and lists are flattened: the key of an entry is its path, joined with dots.
#include <algorithm>
#include <catena/core/creation.hpp>

#include "base/text.hpp"
#include "serializers/formats/formats.hpp"
#include "serializers/pytorch/containers.hpp"
#include "serializers/pytorch/tensor.hpp"

namespace catena::detail {
namespace {

constexpr int deepest_checkpoint = 64;
constexpr std::size_t most_checkpoint_values = 1'000'000;
constexpr std::size_t longest_checkpoint_key = 1024;
// Views can make a small file stand for any number of bytes. These two bound one tensor, and all of them together.
constexpr std::int64_t free_expansion_bytes = 32 << 20;
constexpr std::int64_t free_sharing_bytes = std::int64_t{1} << 30;
constexpr std::int64_t highest_view_factor = 256;

bool is_module(const Pickled& value) {
  if (value.kind != Pickled::Kind::call || value.state == nullptr) return false;
  return std::ranges::any_of(value.state->items, [](const Pickled* item) { return item->text == "_modules"; });
}

// The keys and values of a dict, in turn. Python 2 passes those of an OrderedDict to its constructor, as pairs.
std::optional<std::vector<const Pickled*>> dict_items(const Pickled& value) {
  const bool is_ordered = value.kind == Pickled::Kind::call && value.text == "collections.OrderedDict";
  if (value.kind != Pickled::Kind::dict && !is_ordered && value.items.empty()) return std::nullopt;
  std::vector<const Pickled*> items = value.items;
  if (!is_ordered || value.elements.empty()) return items;
  for (const Pickled* pair : value.elements[0]->elements) {
    if (pair->elements.size() != 2) fail<FileError>("an OrderedDict in its pickle is damaged");
    items.insert(items.end(), pair->elements.begin(), pair->elements.end());
  }
  return items;
}

class TorchReader final : public FileReader {
 public:
  explicit TorchReader(const std::string& path)
      : container_(open_torch_container(path)),
        most_bytes_(free_sharing_bytes + highest_view_factor * InputFile(path).size()) {
    if (is_module(*container_->root)) fail<FileError>("it is a whole pickled module; {}", state_dict_advice);
    add_value("", *container_->root, 0);
  }

  std::optional<Naming> likely_naming() const override { return Naming::pytorch; }

 private:
  using Kind = Pickled::Kind;

  void add_value(const std::string& key, const Pickled& value, int depth) {
    if (depth > deepest_checkpoint || ++visited_ > most_checkpoint_values || key.size() > longest_checkpoint_key) {
      fail<FileError>("it exceeds the limits of {} levels, {} values and {} bytes in a key", deepest_checkpoint,
                      most_checkpoint_values, longest_checkpoint_key);
    }
    const std::string prefix = depth == 0 ? "" : key + '.';
    const auto items = dict_items(value);
    if (items && has_plain_keys(*items)) {
      for (std::size_t i = 0; i < items->size(); i += 2) {
        const Pickled& name = *(*items)[i];
        add_value(prefix + (name.kind == Kind::text ? name.text : std::to_string(name.integer)), *(*items)[i + 1],
                  depth + 1);
      }
    } else if (value.kind == Kind::sequence || (value.kind == Kind::call && value.text == "torch.Size")) {
      const Pickled& list = value.kind == Kind::call && !value.elements.empty() ? *value.elements[0] : value;
      for (std::size_t i = 0; const Pickled* element : list.elements)
        add_value(prefix + std::to_string(i++), *element, depth + 1);
    } else {
      add_member(depth == 0 ? npy_key : key, values_.size());
      values_.push_back({&value});
    }
  }

  bool has_plain_keys(const std::vector<const Pickled*>& items) {
    visited_ += items.size() / 2;
    for (std::size_t i = 0; i < items.size(); i += 2) {
      if (items[i]->kind != Kind::text && items[i]->kind != Kind::integer) return false;
    }
    return true;
  }

  Entry read_member(std::size_t member, std::optional<Dtype> /*void_dtype*/) const override {
    const Pickled& value = *values_[member].pickled;
    switch (value.kind) {
      case Kind::none:
        return Array();
      case Kind::boolean:
        return full({}, value.integer != 0, Dtype::bool_);
      case Kind::integer:
        return full({}, value.integer, Dtype::int64);
      case Kind::real:
        return full({}, value.real, Dtype::float64);
      case Kind::text:
        count_bytes(member, std::ssize(value.text));
        return value.text;
      case Kind::opaque:
        fail<UnreadableEntry>("it holds {}", value.text);
      default:
        break;
    }
    if (const std::optional<PickledTensor> tensor = PickledTensor::of(value)) return read_tensor(member, *tensor);
    if (is_module(value)) fail<UnreadableEntry>("it is a whole pickled module; {}", state_dict_advice);
    fail<UnreadableEntry>("it is a pickled object{}, and not a dense tensor",
                          value.text.empty() ? "" : " of " + displayable(value.text.substr(0, 100)));
  }

  Array read_tensor(std::size_t member, const PickledTensor& tensor) const {
    const std::int64_t stored = container_->size_of(tensor.storage);
    if (tensor.first_byte > stored - tensor.span_bytes)
      fail<FileError>("its shape {} and strides {} reach beyond its storage of {} bytes", tensor.shape, tensor.strides,
                      stored);
    const std::int64_t item = itemsize(tensor.type.carrier);
    const std::int64_t most = std::max(free_expansion_bytes, highest_view_factor * tensor.span_bytes);
    if (tensor.shape.total_size() > most / item) {
      fail<FileError>("it expands {} bytes to the shape {}, beyond the limit of {} bytes", tensor.span_bytes,
                      tensor.shape, most);
    }
    count_bytes(member, tensor.shape.total_size() * item);
    return tensor.gather(container_->byte_order, [&](std::span<std::byte> target) {
      container_->read(tensor.storage, tensor.first_byte, target);
    });
  }

  void count_bytes(std::size_t member, std::int64_t bytes) const {
    total_bytes_ += bytes - std::exchange(values_[member].bytes, bytes);
    if (total_bytes_ > most_bytes_)
      fail<FileError>("the entries share their storages so often that they exceed the limit of {} bytes", most_bytes_);
  }

  struct Value {
    const Pickled* pickled;
    mutable std::int64_t bytes = 0;  // known once it has been read
  };

  std::unique_ptr<TorchContainer> container_;
  std::int64_t most_bytes_;
  mutable std::int64_t total_bytes_ = 0;
  std::size_t visited_ = 0;
  std::vector<Value> values_;
};

}  // namespace

std::unique_ptr<FileReader> open_pytorch(const std::string& path) { return std::make_unique<TorchReader>(path); }

}  // namespace catena::detail
