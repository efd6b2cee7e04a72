#include "serializers/foreign/naming.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/foreign_dtypes.hpp"
#include "serializers/memory_archives.hpp"

namespace catena::detail::foreign {
namespace {

constexpr std::pair<std::string_view, std::string_view> pytorch_names[] = {{"W", "weight"},
                                                                           {"b", "bias"},
                                                                           {"gamma", "weight"},
                                                                           {"beta", "bias"},
                                                                           {"avg_mean", "running_mean"},
                                                                           {"avg_var", "running_var"},
                                                                           {"N", "num_batches_tracked"}};

bool looks_like_pytorch(const std::vector<std::string>& keys) {
  const auto has = [&](std::string_view part) {
    return std::ranges::any_of(keys, [&](const std::string& key) { return key.find(part) != std::string::npos; });
  };
  return !has("/") && (has(".") || has("weight"));
}

// Whether one entry could be loaded in place of the other without an error. A lazy one takes any shape.
bool may_stand_for(const Entry& a, const Entry& b) {
  if (a.index() != b.index()) return false;
  const auto* array = std::get_if<Array>(&a);
  return array == nullptr || is_absent(a) || is_absent(b) || array->shape() == std::get<Array>(b).shape();
}

// Whether Chainer numbers the object's links differently. If so, it throws unless a strict load is sure to fail under
// the wrong one of the two numberings.
bool needs_both_numberings(const SerializeCall& serialize, const LoadOptions& options) {
  const Recorder in_order(serialize, Naming::catena);
  const Recorder scrambled(serialize, Naming::chainer);
  if (in_order.order() == scrambled.order()) return false;
  const auto differs = [&](const auto& entry) {
    const auto other = in_order.entries().find(entry.first);
    return other == in_order.entries().end() || !may_stand_for(entry.second, other->second);
  };
  if (options.strict && !options.convert && !options.ignore && std::ranges::any_of(scrambled.entries(), differs))
    return true;
  fail<FileError>(
      "the file does not say how it numbers the links of a Sequential, and a wrong guess could swap layers unnoticed; "
      "load with {{.naming = Naming::chainer}} if Chainer wrote it, or {{.naming = Naming::catena}} if they are in "
      "order");
}

// The naming that the options or the file state, or else PyTorch's if the keys look like it.
std::optional<Naming> known_naming(const FileReader& file, const LoadOptions& options) {
  if (options.naming) return options.naming;
  return !file.likely_naming() && looks_like_pytorch(file.keys()) ? Naming::pytorch : file.likely_naming();
}

template <class Rename>
std::string with_parts_renamed(std::string_view key, const Rename& rename) {
  std::string renamed;
  for (std::size_t slash = 0; (slash = key.find('/')) != std::string_view::npos; key.remove_prefix(slash + 1)) {
    renamed.append(rename(key.substr(0, slash))).push_back('/');
  }
  return renamed.append(rename(key));
}

}  // namespace

std::string stored_key(Naming naming, std::string_view key) {
  std::string stored(key);
  if (naming != Naming::pytorch) return stored;
  std::ranges::replace(stored, '/', '.');
  const std::size_t last = stored.rfind('.') + 1;
  for (const auto& [ours, theirs] : pytorch_names) {
    if (std::string_view(stored).substr(last) == ours) return stored.erase(last).append(theirs);
  }
  return stored;
}

Array stored_array(Naming naming, const Array& array) {
  return naming == Naming::chainer && is_stored_raw(array.dtype()) ? array.astype(Dtype::float32) : array;
}

std::string comparable_key(Naming naming, std::string_view key) {
  std::string same = stored_key(naming, key);
  // Ruby's "@w" may be either W or w in the ported model.
  if (naming == Naming::red_chainer && (key == "w" || key.ends_with("/w"))) same.back() = 'W';
  return same;
}

std::vector<std::string> with_slashes(Naming naming, std::vector<std::string> keys) {
  if (naming != Naming::pytorch) return keys;
  for (std::string& key : keys) std::ranges::replace(key, '.', '/');
  return keys;
}

// Chainer stores None for a number that is not known yet. red-chainer stores nil for a value that it fails to save.
Absence meaning_of_absence(Naming naming, std::string_view key, const Array& member) {
  if (naming == Naming::red_chainer)
    return member.defined() || key.ends_with("avg_mean") ? Absence::lost : Absence::unknown;
  return naming == Naming::chainer && member.defined() && member.ndim() == 0 ? Absence::unknown : Absence::lazy;
}

Naming naming_of_path(const FileReader& file, const LoadOptions& options) {
  return !options.path.empty() && known_naming(file, options) == Naming::pytorch ? Naming::pytorch : Naming::catena;
}

LoadReport load_with_naming(const FileReader& file, const SerializeCall& serialize, const LoadOptions& options,
                            const std::function<LoadReport(Naming)>& load) {
  if (const std::optional<Naming> naming = known_naming(file, options)) return load(*naming);
  if (!needs_both_numberings(serialize, options)) return load(Naming::chainer);
  try {
    return load(Naming::chainer);
  } catch (const FileError& error) {
    return in_context(format("with Chainer's numbering of a Sequential: {}. With its links in order", error.message()),
                      [&] { return load(Naming::catena); });
  }
}

std::string to_ruby_key(std::string_view key) {
  // Parameters and child links are Ruby instance variables, and get an "@". List positions and persistent values do
  // not.
  return '/' + with_parts_renamed(key, [](std::string_view name) -> std::string {
           if (name == "W") return "@w";
           if (name == "N") return "n";
           const bool is_position = name.find_first_not_of("0123456789") == std::string_view::npos;
           return (is_position || name == "avg_mean" || name == "avg_var" ? "" : "@") + std::string(name);
         });
}

std::string from_ruby_key(std::string_view key) {
  if (!key.starts_with('/')) return std::string(key);
  return with_parts_renamed(key.substr(1), [](std::string_view name) -> std::string_view {
    if (name == "@w") return "W";
    if (name == "n") return "N";
    return name.substr(name.starts_with('@') ? 1 : 0);
  });
}

}  // namespace catena::detail::foreign
