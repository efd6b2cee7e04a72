#pragma once

#include <catena/core/array.hpp>
#include <catena/core/warning.hpp>
#include <catena/serializers/files.hpp>
#include <functional>
#include <span>
#include <string>

#include "serializers/formats/formats.hpp"

// The subcommands of `catena`.
namespace catena::tool {

/// An input file. Its errors start with its path.
class Source {
 public:
  Source(const std::string& path, std::optional<Dtype> void_dtype)
      : path_(path),
        context_("cannot load '" + path + "'"),
        void_dtype_(void_dtype),
        reader_(detail::in_context(context_, [&] { return detail::open_file(path); })),
        format_(detail::format_by_content(path)) {}

  const detail::FileReader& reader() const { return *reader_; }
  const std::string& path() const { return path_; }
  FileFormat format() const { return format_; }
  detail::Entry read(const std::string& key) const {
    return detail::in_context(context_, [&] { return reader_->read(key, void_dtype_); });
  }

 private:
  std::string path_;
  std::string context_;
  std::optional<Dtype> void_dtype_;
  std::unique_ptr<detail::FileReader> reader_;
  FileFormat format_;
};

/// Replaces control characters by '?', so that text from a file cannot send escape sequences to the terminal.
inline std::string shown(std::string text) {
  for (char& letter : text) letter = static_cast<unsigned char>(letter) < 32 || letter == 127 ? '?' : letter;
  return text;
}

/// Warns that the file's attributes and foreign metadata are passed over. `fate` starts the message, as in "not
/// compared".
inline void warn_of_annotations(const Source& file, const std::string& fate) {
  const std::vector<std::string> all = file.reader().annotations();
  if (all.empty()) return;
  const std::string others = all.size() > 1 ? " and " + std::to_string(all.size() - 1) + " more" : "";
  warn(shown(fate + ": " + all.front() + others + " in '" + file.path() + "'"));
}

/// Calls `visit` for consecutive slices of `size` elements, so that converting them to a wide type takes little memory.
inline void for_each_piece(std::int64_t size, const std::function<void(const Slice&)>& visit) {
  constexpr std::int64_t piece = 1 << 16;
  for (std::int64_t start = 0; start < size; start += piece) visit({start, start + piece});
}

/// Prints each entry's shape, dtype and statistics. Throws afterwards if an entry is damaged.
void inspect(const Source& file, bool as_json);

struct Conversion {
  bool compress = false;
  bool skip_unreadable = false;
};

/// Writes the file's entries to `target`, in the format that its extension names.
void convert(const Source& file, const std::string& target, Conversion options);

struct Tolerance {
  double absolute = 0;
  double relative = 0;
};

/// Prints the differences, and returns true if there are none. If an entry cannot be read, it throws after comparing
/// the others.
bool diff(const Source& first, const Source& second, Tolerance tolerance);

/// Prints a model's inputs, outputs and operators, and what keeps it from being imported.
void inspect_onnx(const std::string& path, bool as_json, bool lists_values);

struct Run {
  std::string model;
  std::string inputs;
  std::string outputs;
  std::string device = "cpu";
  std::optional<Dtype> void_dtype;
};

/// Runs an ONNX model once, in evaluation mode.
void run(const Run& job);

/// Prints the ids of standard input, which is one text, as a JSON list.
void tokenize(const std::string& folder);

}  // namespace catena::tool
