#include "serializers/file_deserializer.hpp"

#include <algorithm>
#include <catena/core/warning.hpp>

#include "array/storage.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "kernels/elementwise.hpp"
#include "kernels/narrowing.hpp"
#include "kernels/reduction.hpp"
#include "serializers/foreign/naming.hpp"

namespace catena::detail {
namespace {

std::string describe(const Entry& entry) {
  const auto* array = std::get_if<Array>(&entry);
  if (array == nullptr) return "text";
  return array->defined() ? format("{} of shape {}", array->dtype(), array->shape()) : "not initialized";
}

// Whether `stored` can be loaded into `target`. A floating-point target may round. Any other must hold the values
// exactly.
bool fits(const Array& stored, const Array& target) {
  if (stored.shape() != target.shape() || (is_floating(stored.dtype()) && !is_floating(target.dtype()))) return false;
  if (stored.dtype() == target.dtype() || is_floating(target.dtype())) return true;
  const Array changed = map(Formula::not_equal, {stored, stored.astype(target.dtype())}, Dtype::int64);
  return reduce_all(Reduction::sum, changed).item<std::int64_t>() == 0;
}

std::string list(const std::vector<std::string>& keys) { return keys.empty() ? "nothing" : quoted_list(keys, 5); }

}  // namespace

FileDeserializer::FileDeserializer(const FileReader& file, const LoadOptions& options, Naming naming,
                                   LargeParameters treatment)
    : file_(file), options_(options), naming_(naming), treatment_(treatment), stored_(file, options, naming) {}

void FileDeserializer::expect_model(const ModelLayout& layout) {
  constexpr std::int64_t large_bytes = 1 << 14;
  for (const Translation& translation : layout.translations) stored_.translate(translation);
  if (treatment_ == LargeParameters::backed_up) return;
  for (const Array& parameter : layout.parameters) {
    if (parameter.nbytes() >= large_bytes) large_parameters_.insert(&body_of(parameter));
  }
}

std::optional<Entry> FileDeserializer::fetch(const std::string& key) {
  // A link that finds the wrong shape in the entry it just received asks for that entry again, to get the mismatch
  // reported.
  if (auto [last_key, array] = std::exchange(last_lazy_, {}); array.defined() && last_key == key) {
    report_.loaded.pop_back();
    return array.copy();
  }
  // The allocator would keep the blocks that a very large entry passed through, although no other entry fits them.
  if (std::exchange(has_read_much_, false)) allocator_of(Device()).free_cached();
  asked_.push_back(key);
  if (options_.ignore && options_.ignore(key)) {
    skip(key);
  } else if (!stored_.contains(key)) {
    report_.missing.push_back(key);
  } else {
    return stored_.take(key);
  }
  return std::nullopt;
}

void FileDeserializer::skip(const std::string& key) {
  stored_.pass_over(key);
  report_.skipped.push_back(key);
}

bool FileDeserializer::mismatch(const std::string& key, const std::string& stored, const std::string& wanted) {
  if (options_.strict) {
    fail<FileError>("'{}' is {} in the file but {} in the object; to skip such entries, load with {{.strict = false}}",
                    stored_.whole_key(key), stored, wanted);
  }
  skip(key);
  return false;
}

// Copies `stored` into `target`, and keeps the old elements for `undo`. Large arrays swap their elements piece by
// piece, so that `stored` becomes the backup and no third array is needed.
void FileDeserializer::overwrite(const std::string& key, const Array& target, Array stored) {
  constexpr std::int64_t piece_bytes = std::int64_t{1} << 22;
  const auto check_cast = [&, original = stored.dtype() != target.dtype() ? stored : Array()](const Array& cast) {
    if (original.defined() && treatment_ != LargeParameters::rehearsed)
      warn_if_overflowed(format("load: '{}'", stored_.whole_key(key)), original, cast);
  };
  const bool is_large = large_parameters_.contains(&body_of(target));
  has_read_much_ = is_large && stored.nbytes() > 2 * piece_bytes;
  if (is_large && treatment_ != LargeParameters::untouched) {
    target.copy_from(stored);
    check_cast(target);
    return;
  }
  if (is_large && holds_all_of(target.dtype(), stored.dtype())) return;
  stored = stored.astype(target.dtype());
  check_cast(stored);
  if (is_large) return;
  if (target.nbytes() <= piece_bytes) {
    overwritten_.emplace_back(target, target.copy().to(Device()));
    target.copy_from(stored);
    return;
  }
  const std::int64_t axis = std::ranges::max_element(target.shape()) - target.shape().begin();
  const std::int64_t size = target.shape()[axis];
  const std::int64_t step = std::max<std::int64_t>(piece_bytes / (target.nbytes() / size), 1);
  for (std::int64_t start = 0; start < size; start += step) {
    const Array piece = target.slice(axis, {start, start + step});
    const Array incoming = stored.slice(axis, {start, start + step});
    const Array spare = incoming.copy();
    incoming.copy_from(piece);
    overwritten_.emplace_back(piece, incoming);
    piece.copy_from(spare);
  }
}

bool FileDeserializer::exchange(const std::string& key, Array& value) {
  std::optional<Entry> entry = fetch(key);
  if (!entry) return false;
  const foreign::Absence absence = foreign::meaning_of_absence(naming_, key, value);
  if (is_absent(*entry) && absence != foreign::Absence::lazy) {
    if (absence == foreign::Absence::lost) nil_.push_back(key);
    skip(key);
    return false;
  }
  auto* stored = std::get_if<Array>(&*entry);
  if (stored == nullptr || (value.defined() && !(stored->defined() && fits(*stored, value)))) {
    return mismatch(key, describe(*entry), describe(value));
  }
  if (value.defined()) {
    overwrite(key, value, std::move(*stored));
  } else {
    value = *stored;
    last_lazy_ = {key, value};
  }
  report_.loaded.push_back(key);
  return true;
}

bool FileDeserializer::exchange(const std::string& key, std::string& value) {
  const std::optional<Entry> entry = fetch(key);
  if (!entry) return false;
  if (!std::holds_alternative<std::string>(*entry)) return mismatch(key, describe(*entry), "text");
  value = std::get<std::string>(*entry);
  report_.loaded.push_back(key);
  return true;
}

LoadReport FileDeserializer::finish() {
  for (const std::string& key : stored_.unused_keys()) {
    (options_.ignore && options_.ignore(key) ? report_.skipped : report_.extra).push_back(key);
  }
  const bool differs = !report_.missing.empty() || !report_.extra.empty();
  if (report_.loaded.empty() && (differs || !report_.skipped.empty())) {
    fail<FileError>("no entry matches: the object has {} and the file has {}; choose a part of it with {{.path = ...}}",
                    list(asked_), list(file_.keys()));
  }
  if (options_.strict && differs) {
    fail<FileError>("missing from the file: {}; only in the file: {}; to load what matches, use {{.strict = false}}",
                    list(report_.missing), list(report_.extra));
  }
  if (!nil_.empty() && treatment_ != LargeParameters::rehearsed) {
    warn(format("load: the file has nil for {}, as red-chainer saves no statistics; they stay as they were",
                list(nil_)));
  }
  return report_;
}

void FileDeserializer::undo() {
  for (; !overwritten_.empty(); overwritten_.pop_back())
    overwritten_.back().first.copy_from(overwritten_.back().second);
}

}  // namespace catena::detail
