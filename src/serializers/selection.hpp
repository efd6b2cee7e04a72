#pragma once

#include <catena/serializers/files.hpp>

#include "interfaces/model_layout.hpp"
#include "serializers/formats/file_reader.hpp"

namespace catena::detail {

/// The part of a file that a load sees: the entries under `options.path`, after `options.convert`.
class Selection {
 public:
  /// The naming decides which spellings of a key are taken as equal.
  Selection(const FileReader& file, const LoadOptions& options, Naming naming);

  /// If the file has entries in the layout of a link's twin, this replaces them with entries in the link's own layout.
  /// They are computed when they are taken.
  void translate(const Translation& translation);

  bool contains(const std::string& key) const;
  /// Returns the keys that start with `prefix`, with the prefix removed.
  std::vector<std::string> keys(const std::string& prefix) const;
  /// Returns the keys that were neither taken nor passed over, as the file spells them.
  std::vector<std::string> unused_keys() const;
  /// Returns a key as the file spells it, or would spell it, including `options.path`.
  std::string whole_key(const std::string& key) const;

  /// Reads an entry and marks it as used. A returned array shares its elements with no other.
  Entry take(const std::string& key);
  /// Marks an entry as used without reading it.
  void pass_over(const std::string& key);
  /// Returns all numeric entries that are not ignored. It warns about those that Catena cannot read, or throws if it
  /// can read none.
  std::map<std::string, Array> take_arrays();

 private:
  struct Item {
    std::string key;
    std::string file_key;
    Array converted = {};
    bool is_used = false;
    std::string taken_as = {};
    std::function<Array()> translated = {};
  };

  bool is_ignored(const std::string& key) const { return options_.ignore && options_.ignore(key); }
  Entry read(const Item& item) const;
  void rename(const std::string& theirs, const std::string& ours);
  bool applies(const Translation& translation) const;
  void add(const Item& item);
  void add_converted(const std::string& key, const std::string& file_key);

  const FileReader& file_;
  const LoadOptions& options_;
  Naming naming_;
  std::string prefix_;
  std::map<std::string, Item> items_;  // by comparable key
};

}  // namespace catena::detail
