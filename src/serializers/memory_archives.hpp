#pragma once

#include <catena/serializers/files.hpp>
#include <set>

#include "base/fail.hpp"
#include "interfaces/model_layout.hpp"
#include "serializers/entry.hpp"

namespace catena::detail {

inline void run_on(const SerializeCall& serialize, Archive& archive) {
  Serializer serializer(archive);
  serialize(serializer);
}

/// An archive that saves an object's entries in memory. It holds handles to the arrays, and copies none.
class Recorder final : public Archive {
 public:
  Recorder(const SerializeCall& serialize, Naming naming) : naming_(naming) { run_on(serialize, *this); }

  bool is_loading() const override { return false; }
  Naming naming() const override { return naming_; }
  bool exchange(const std::string& key, Array& value) override { return add(key, value); }
  bool exchange(const std::string& key, std::string& value) override { return add(key, value); }
  std::vector<std::string> keys(const std::string& prefix) const override { return keys_under(entries_, prefix); }

  void expect_model(const ModelLayout& layout) override {
    translations_.insert(translations_.end(), layout.translations.begin(), layout.translations.end());
    for (const Array& parameter : layout.parameters) parameter_bytes_ += parameter.nbytes();
  }

  const Entries& entries() const noexcept { return entries_; }
  const std::vector<Translation>& translations() const noexcept { return translations_; }
  std::int64_t parameter_bytes() const noexcept { return parameter_bytes_; }
  /// The keys in the order in which the object listed them.
  const std::vector<std::string>& order() const noexcept { return order_; }

 private:
  bool add(const std::string& key, Entry entry) {
    if (!entries_.emplace(key, std::move(entry)).second) fail<ValueError>("serialize: the key '{}' is used twice", key);
    order_.push_back(key);
    return true;
  }

  Naming naming_;
  Entries entries_;
  std::vector<std::string> order_;
  std::vector<Translation> translations_;
  std::int64_t parameter_bytes_ = 0;
};

/// Gives an object back the very handles and values that a Recorder took from it. A member without an entry stays as it
/// is.
class Restorer : public Deserializer {
 public:
  explicit Restorer(const Entries& entries) : entries_(entries) {}

  bool exchange(const std::string& key, Array& value) override { return restore(key, value); }
  bool exchange(const std::string& key, std::string& value) override { return restore(key, value); }
  std::vector<std::string> keys(const std::string& prefix) const override { return keys_under(entries_, prefix); }

  /// The keys that were asked for but have no entry of that type.
  std::set<std::string> missing;

 private:
  template <class T>
  bool restore(const std::string& key, T& value) {
    const auto found = entries_.find(key);
    const T* recorded = found != entries_.end() ? std::get_if<T>(&found->second) : nullptr;
    if (recorded == nullptr) missing.insert(key);
    if (recorded != nullptr) value = *recorded;
    return recorded != nullptr;
  }

  const Entries& entries_;
};

}  // namespace catena::detail
