#include "serializers/pytorch/containers.hpp"

#include <map>
#include <set>

#include "base/byte_order.hpp"
#include "serializers/formats/formats.hpp"
#include "serializers/pytorch/tensor.hpp"
#include "zip/zip_archive.hpp"

namespace catena::detail {
namespace {

// Returns the folder, with its slash, in which a ZIP archive has PyTorch's pickle.
std::optional<std::string> pickle_folder(zip* archive) {
  constexpr std::string_view pickle = "/data.pkl";
  for (zip_uint64_t index = 0; std::cmp_less(index, zip_get_num_entries(archive, 0)); ++index) {
    const char* const found = zip_get_name(archive, index, 0);
    const std::string_view name = found != nullptr ? found : "";
    if (name.ends_with(pickle)) return std::string(name.substr(0, name.size() - pickle.size() + 1));
  }
  return std::nullopt;
}

// Since PyTorch 1.6: a ZIP archive with the members data.pkl and data/<key> in one folder.
class ZipContainer final : public TorchContainer {
 public:
  explicit ZipContainer(const std::string& path)
      : file_size_(static_cast<std::uint64_t>(InputFile(path).size())),
        archive_(open_zip(path, ZIP_RDONLY)),
        folder_(pickle_folder(archive_.get()).value_or("")) {
    if (has("constants.pkl")) fail<FileError>("it is a TorchScript program, which holds code; {}", state_dict_advice);
    if (has("byteorder")) {
      std::byte first{};
      read_member("byteorder", 0, {&first, 1});
      if (first == std::byte{'b'}) byte_order = std::endian::big;
    }
    const zip_stat_t stat = verified("data.pkl");
    ZipMember pickle(archive_.get(), stat.index);
    auto available = static_cast<std::int64_t>(stat.size);
    root = &unpickler_.parse([&](std::span<std::byte> target) { pickle.read(target); }, available);
  }

  std::int64_t size_of(const std::string& storage) const override {
    return static_cast<std::int64_t>(verified("data/" + storage).size);
  }
  void read(const std::string& storage, std::int64_t offset, std::span<std::byte> target) const override {
    read_member("data/" + storage, offset, target);
  }

 private:
  bool has(const std::string& name) const { return zip_name_locate(archive_.get(), (folder_ + name).c_str(), 0) >= 0; }

  // A tensor may cover only a part of its storage, so the first use of a member reads all of it, to check its size and
  // its CRC. PyTorch can be told to store zero instead of a CRC.
  zip_stat_t verified(const std::string& name) const {
    zip_stat_t stat;
    if (zip_stat(archive_.get(), (folder_ + name).c_str(), 0, &stat) != 0)
      fail<FileError>("the archive has no member '{}'", name);
    const bool is_plain = stat.comp_method == ZIP_CM_STORE && stat.crc == 0 && stat.size == stat.comp_size;
    const bool is_known = is_plain || verified_.contains(stat.index);
    if (stat.comp_size > file_size_ || (!is_known && ZipMember(archive_.get(), stat.index).finish() != stat.size))
      fail<FileError>("the member '{}' claims {} bytes, more than the file holds", name, stat.size);
    verified_.insert(stat.index);
    return stat;
  }

  void read_member(const std::string& name, std::int64_t offset, std::span<std::byte> target) const {
    const zip_stat_t stat = verified(name);
    ZipMember member(archive_.get(), stat.index);
    member.skip(offset, stat.comp_method == ZIP_CM_STORE);
    member.read(target);
  }

  std::uint64_t file_size_;
  ZipArchive archive_;
  std::string folder_;
  mutable std::set<zip_uint64_t> verified_;
};

// The older form has five pickles: a magic number, a version, facts about the machine, the object, and the keys of the
// storages. Each storage follows, as a 64-bit count and that many elements.
class SequentialContainer final : public TorchContainer {
 public:
  explicit SequentialContainer(const std::string& path) : file_(path), available_(file_.size()) {
    const ReadBytes read = file_.from(0);
    const auto next = [&] { return &unpickler_.parse(read, available_); };
    if (next()->kind != Pickled::Kind::opaque || next()->integer != 1001)
      fail<FileError>("it is a Python pickle that torch.save did not write; {}", state_dict_advice);
    next();
    root = next();
    std::map<std::string, std::string> types;
    for (const Pickled& value : unpickler_.values()) {
      if (const std::optional<StorageId> id = storage_id(value)) types.emplace(id->key, id->type);
    }
    for (const Pickled* key : next()->elements) {
      if (!types.contains(key->text)) fail<FileError>("it lists the storage '{}', which nothing uses", key->text);
      locate(key->text, storage_item_bytes(types.at(key->text)));
    }
  }

  std::int64_t size_of(const std::string& storage) const override {
    if (!places_.contains(storage)) fail<FileError>("the file lacks its storage '{}'", storage);
    return places_.at(storage).size;
  }
  void read(const std::string& storage, std::int64_t offset, std::span<std::byte> target) const override {
    file_.read(places_.at(storage).start + offset, target);
  }

 private:
  struct Place {
    std::int64_t start;
    std::int64_t size;
  };

  void locate(const std::string& key, std::int64_t item_bytes) {
    std::int64_t count = 0;
    const std::span<std::byte> digits = std::as_writable_bytes(std::span(&count, 1));
    file_.read(file_.size() - available_, digits);
    to_native_order(digits, sizeof count, std::endian::little);
    available_ -= std::ssize(digits);
    if (count < 0 || count > available_ / item_bytes)
      fail<FileError>("it is cut short: it ends within a storage of {} elements", count);
    places_[key] = {file_.size() - available_, count * item_bytes};
    available_ -= count * item_bytes;
  }

  InputFile file_;
  std::int64_t available_;  // the bytes that have not been parsed yet
  std::map<std::string, Place> places_;
};

}  // namespace

bool is_pytorch_zip(const std::string& path) { return pickle_folder(open_zip(path, ZIP_RDONLY).get()).has_value(); }

std::unique_ptr<TorchContainer> open_torch_container(const std::string& path) {
  if (InputFile(path).text(0, 2) == "PK") return std::make_unique<ZipContainer>(path);
  return std::make_unique<SequentialContainer>(path);
}

}  // namespace catena::detail
