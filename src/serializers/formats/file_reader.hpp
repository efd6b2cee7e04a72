#pragma once

#include <catena/core/error.hpp>
#include <catena/core/serializer.hpp>
#include <map>
#include <optional>

#include "base/immovable.hpp"
#include "serializers/entry.hpp"

namespace catena::detail {

/// The file may be intact, but this build or machine cannot read it.
class UnsupportedFile : public FileError {
 public:
  using FileError::FileError;
};

/// The entry is intact, but Catena has no type for what it holds. The file's other entries can still be read.
class UnreadableEntry : public FileError {
 public:
  using FileError::FileError;
};

/// The entry is an array of strings. Catena reads only arrays of numbers and single strings.
class StringArray : public UnreadableEntry {
 public:
  using UnreadableEntry::UnreadableEntry;
};

/// Runs `action`, and puts `context` before the message of any error that it throws. Every error of Catena's except
/// OutOfMemoryError becomes a FileError.
template <class Action>
decltype(auto) in_context(const std::string& context, const Action& action) {
  try {
    return action();
  } catch (const OutOfMemoryError&) {
    throw;
  } catch (const UnsupportedFile& error) {
    throw UnsupportedFile(context + ": " + error.message());
  } catch (const StringArray& error) {
    throw StringArray(context + ": " + error.message());
  } catch (const UnreadableEntry& error) {
    throw UnreadableEntry(context + ": " + error.message());
  } catch (const Error& error) {
    throw FileError(context + ": " + error.message());
  }
}

template <class Action>
decltype(auto) in_entry(const std::string& key, const Action& action) {
  return in_context("entry '" + key + "'", action);
}

/// The base of each format's reader. Entries are read on demand. Errors name the entry but not the file.
class FileReader : Immovable {
 public:
  virtual ~FileReader() = default;

  bool contains(const std::string& key) const { return members_.contains(key); }
  std::vector<std::string> keys(const std::string& prefix = {}) const { return keys_under(members_, prefix); }
  /// Reads an entry. `void_dtype` is the dtype of raw (void) items, unless the file itself says what they are.
  Entry read(const std::string& key, std::optional<Dtype> void_dtype = {}) const;
  /// The naming of the keys, or nullopt if the file does not say.
  std::optional<Naming> naming() const noexcept { return naming_; }
  /// The naming that the file states, or else the one that files of its format have.
  virtual std::optional<Naming> likely_naming() const { return naming_; }
  /// Describes what the file holds besides its entries, such as HDF5's attributes. Catena does not read those.
  virtual std::vector<std::string> annotations() const { return {}; }

 protected:
  /// Registers an entry. `member` is the number that `read_member` will get for it.
  void add_member(const std::string& key, std::size_t member);
  /// Interprets and removes Catena's own metadata entries. Call it after the last `add_member`.
  void read_metadata(std::optional<Naming> implied = {});

 private:
  static constexpr std::size_t no_member = SIZE_MAX;
  static constexpr std::size_t several_members = SIZE_MAX - 1;

  virtual Entry read_member(std::size_t member, std::optional<Dtype> void_dtype) const = 0;
  std::optional<std::string> take_text(const std::string& key);
  std::vector<std::string> take_lines(const std::string& key);
  void check_version();

  std::map<std::string, std::size_t> members_;
  std::map<std::string, Dtype> raw_dtypes_;
  std::optional<Naming> naming_;
};

}  // namespace catena::detail
