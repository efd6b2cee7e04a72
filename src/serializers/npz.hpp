#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "serializers/entry.hpp"

struct zip;

// A ZIP file with one "<key>.npy" for each entry. What NPY cannot say is in the members under "_catena/".
namespace catena::detail {

/// With `versioned`, the file gets the format version that marks a saved object.
void write_npz(const std::string& path, const Entries& entries, bool versioned, bool compress);

/// Reads entries as they are asked for. Errors name the entry but not the file.
class NpzReader {
 public:
  NpzReader(const std::string& path, std::optional<Dtype> void_dtype);

  bool contains(const std::string& key) const { return members_.contains(key); }
  std::vector<std::string> keys(const std::string& prefix) const { return keys_under(members_, prefix); }
  Entry read(const std::string& key) const;

 private:
  static constexpr std::int64_t no_member = -1;

  Entry read_member(std::uint64_t index, std::optional<Dtype> void_dtype) const;
  void read_metadata();
  std::set<std::string> take_key_list(const std::string& key);

  std::unique_ptr<zip, void (*)(zip*)> archive_;
  std::uint64_t file_size_ = 0;
  std::optional<Dtype> void_dtype_;
  std::map<std::string, std::int64_t> members_;
  std::set<std::string> bfloat16_;
};

}  // namespace catena::detail
