// A sharded checkpoint: a JSON index whose "weight_map" names, for each key, the file beside it that holds the entry.
#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/path.hpp"
#include "platform/file.hpp"
#include "serializers/formats/formats.hpp"

namespace catena::detail {
namespace {

constexpr std::int64_t longest_index = 64 << 20;
constexpr std::size_t most_shards = 512;  // all are open at once

std::map<std::string, std::string> read_weight_map(const std::string& path) {
  const InputFile file(path);
  if (file.size() > longest_index) fail<FileError>("it is longer than an index's limit of {} bytes", longest_index);
  try {
    return nlohmann::json::parse(file.text(0, file.size())).at("weight_map");
  } catch (const nlohmann::json::exception& error) {
    fail<FileError>("it is not an index of shards, with a file name for each key in \"weight_map\": {}", error.what());
  }
}

// Only the name is checked. A shard may be a symbolic link, as in Hugging Face's cache.
std::string shard_path(const std::string& index, const std::string& name) {
  const std::filesystem::path relative = native_path(name);
  if (name.empty() || relative.has_root_path() || std::ranges::count(relative, "..") > 0 ||
      name.find_first_of(std::string_view("\\\0", 2)) != std::string::npos) {
    fail<FileError>("it names the shard '{}', which is not a file within its folder", name);
  }
  return path_text(native_path(index).parent_path() / relative);
}

class ShardsReader final : public FileReader {
 public:
  explicit ShardsReader(const std::string& path) {
    const std::map<std::string, std::string> weight_map = read_weight_map(path);
    for (const auto& [key, name] : weight_map) {
      if (!shards_.contains(name)) open_shard(name, shard_path(path, name));
      if (!shards_.at(name)->contains(key)) fail<FileError>("the shard '{}' lacks the entry '{}'", name, key);
      add_member(key, entries_.size());
      entries_.emplace_back(key, name);
    }
    for (const auto& [name, shard] : shards_) {
      for (const std::string& key : shard->keys()) {
        if (!weight_map.contains(key) || weight_map.at(key) != name)
          fail<FileError>("the shard '{}' has the entry '{}', which the index does not list for it", name, key);
      }
    }
    if (!shards_.empty()) read_metadata(shards_.begin()->second->naming());
  }

 private:
  void open_shard(const std::string& name, const std::string& path) {
    if (shards_.size() == most_shards) fail<FileError>("it names more than the limit of {} shards", most_shards);
    in_context(format("shard '{}'", name), [&] {
      if (format_by_content(path) == FileFormat::shards) fail<FileError>("it is an index itself");
      shards_[name] = open_file(path);
    });
  }

  Entry read_member(std::size_t member, std::optional<Dtype> void_dtype) const override {
    const auto& [key, name] = entries_[member];
    return in_context(format("shard '{}'", name), [&] { return shards_.at(name)->read(key, void_dtype); });
  }

  std::map<std::string, std::unique_ptr<FileReader>> shards_;
  std::vector<std::pair<std::string, std::string>> entries_;  // the key and the shard
};

}  // namespace

std::unique_ptr<FileReader> open_shards(const std::string& path) { return std::make_unique<ShardsReader>(path); }

}  // namespace catena::detail
