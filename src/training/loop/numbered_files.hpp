#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace catena::detail {

struct NumberedFile {
  std::int64_t number;
  std::string path;
};

/// The files whose names fit a pattern such as "snapshot_{iteration}.npz". A file's number is its iteration if the
/// pattern has "{iteration}", or else its epoch if it has "{epoch}", or else 0.
class NumberedFiles {
 public:
  /// Throws if the pattern has other braces, or has them in the name of a folder.
  explicit NumberedFiles(const std::string& pattern);

  bool counts_iterations() const;
  std::int64_t number(std::int64_t iteration, std::int64_t epoch) const;
  std::string path(const std::string& folder, std::int64_t iteration, std::int64_t epoch) const;
  /// Returns the matching files in `folder`, sorted by rising number.
  std::vector<NumberedFile> find(const std::string& folder) const;

 private:
  std::optional<std::int64_t> number_in(std::string_view name) const;

  std::string subfolder_;
  std::vector<std::string> pieces_;  // of the name: plain text, or a field with its braces
};

}  // namespace catena::detail
