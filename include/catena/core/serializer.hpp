#pragma once

#include <catena/core/array.hpp>
#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace catena {

class Serializer;

namespace detail {
struct ModelLayout;
}

/// Anything with a `serialize(Serializer&)` method can be saved and loaded.
template <class T>
concept Serializable = requires(T& object, Serializer& serializer) { object.serialize(serializer); };

/// The framework whose conventions the keys of a file follow. The conventions differ in their names, and in how they
/// number the links of a Sequential.
enum class Naming : std::uint8_t { catena, chainer, pytorch, red_chainer };

/// The storage behind a Serializer, such as a file in some format. Keys are whole paths, joined with '/'.
class Archive {
 public:
  Archive() = default;
  Archive(const Archive&) = delete;
  Archive& operator=(const Archive&) = delete;
  virtual ~Archive() = default;

  /// True when loading, and false when saving.
  virtual bool is_loading() const = 0;
  /// Stores `value` or loads into it, and returns whether it did. An undefined array is stored as absent, and on
  /// loading takes the stored shape and dtype.
  virtual bool exchange(const std::string& key, Array& value) = 0;
  virtual bool exchange(const std::string& key, std::string& value) = 0;
  /// The stored keys that start with `prefix`, without it.
  virtual std::vector<std::string> keys(const std::string& prefix) const = 0;
  /// The framework whose conventions the keys follow.
  virtual Naming naming() const { return Naming::catena; }
  /// Tells a loading archive that the object deliberately does not read this entry.
  virtual void skip(const std::string& /*key*/) {}
  /// For Catena's own archives: a model calls this before it saves or loads its members.
  virtual void expect_model(const detail::ModelLayout& /*layout*/) {}
};

/// The base class of archives that load.
class Deserializer : public Archive {
 public:
  bool is_loading() const final { return true; }
};

/// The argument of a `serialize` method. That one method both saves and loads, by calling the serializer with a key for
/// each member:
///
///     void serialize(Serializer& s) { s("count", count); s("table", table); s("child", child); }
///
/// A call returns false if a partial load left the value as it was.
class Serializer {
 public:
  explicit Serializer(Archive& archive) noexcept : archive_(&archive) {}

  /// True when loading, and false when saving.
  bool is_loading() const { return archive_->is_loading(); }
  /// The serializer for the entries under `key`.
  Serializer operator[](std::string_view key) const;
  /// A copy of this serializer that also saves and loads the state that links carry from one step to the next, such as
  /// a recurrent layer's. A trainer's snapshot uses one.
  Serializer with_carried_state() const;
  /// Whether this serializer includes the state that links carry between steps; see `with_carried_state`.
  bool has_carried_state() const noexcept { return has_carried_state_; }
  /// The whole path of `key`, for messages.
  std::string path(std::string_view key) const { return prefix_ + std::string(key); }
  /// When loading, the keys that are stored under this serializer.
  std::vector<std::string> keys() const { return archive_->keys(prefix_); }
  /// When loading, whether anything is stored as `key` or under it.
  bool contains(std::string_view key) const;
  /// The framework whose conventions the keys follow.
  Naming naming() const { return archive_->naming(); }
  /// Whether this serializer is loading another framework's file that has nothing for `key`. Chainer's files, for
  /// example, have no random state.
  bool foreign_file_lacks(std::string_view key) const {
    return is_loading() && naming() != Naming::catena && !contains(key);
  }
  /// When loading, marks the entry `key` and all entries under it as deliberately skipped, so that they do not count as
  /// left over.
  void skip(std::string_view key) const;
  /// For Catena's own use: passes a model's layout to the archive.
  void expect_model(const detail::ModelLayout& layout) const { archive_->expect_model(layout); }

  /// Saves `value` under `key`, or loads it from there. Loading writes into a defined array in place, and its shape
  /// must match exactly.
  bool operator()(std::string_view key, Array& value) const { return archive_->exchange(path(key), value); }
  bool operator()(std::string_view key, std::string& value) const { return archive_->exchange(path(key), value); }
  bool operator()(std::string_view key, bool& value) const { return scalar(key, &value, Dtype::bool_); }

  /// Saves or loads a number. Integers are stored as int64, and floating-point numbers as float64. Loading an integer
  /// that does not fit `T` is a FileError.
  template <std::integral T>
  bool operator()(std::string_view key, T& value) const {
    auto stored = static_cast<std::int64_t>(+value);
    const bool found = scalar(key, &stored, Dtype::int64);
    if (static_cast<std::int64_t>(+static_cast<T>(stored)) != stored) throw_out_of_range(key, stored);
    if (is_loading()) value = static_cast<T>(stored);
    return found;
  }
  template <std::floating_point T>
  bool operator()(std::string_view key, T& value) const {
    auto stored = static_cast<double>(value);
    const bool found = scalar(key, &stored, Dtype::float64);
    if (std::same_as<T, float> && is_loading()) warn_if_beyond_float(key, stored);
    if (is_loading()) value = static_cast<T>(stored);
    return found;
  }
  template <Serializable T>
  void operator()(std::string_view key, T& object) const {
    Serializer child = (*this)[key];
    object.serialize(child);
  }

 private:
  bool scalar(std::string_view key, void* value, Dtype dtype) const;
  void warn_if_beyond_float(std::string_view key, double value) const;
  [[noreturn]] void throw_out_of_range(std::string_view key, std::int64_t value) const;

  Archive* archive_;
  std::string prefix_;
  bool has_carried_state_ = false;
};

}  // namespace catena
