// What a model tells an archive about itself, before its members are saved or loaded.
#pragma once

#include <catena/core/array.hpp>
#include <functional>
#include <string>
#include <vector>

namespace catena::detail {

/// How some entries of a link are stored by its twin, the module of the same function in PyTorch. Keys are whole paths.
struct Translation {
  /// Maps the entries on one side to those on the other, in the order of their keys. An absent entry is undefined.
  using Rearrange = std::function<std::vector<Array>(const std::vector<Array>& entries)>;

  std::vector<std::string> theirs;
  std::vector<std::string> ours;
  /// If these are empty, each side has one key, and that entry and all those below it are merely renamed. Without a key
  /// of ours, they are dropped.
  Rearrange to_ours = {};
  Rearrange to_theirs = {};
  /// How many of `theirs`, from the first on, a file must have for the translation to apply.
  std::size_t required = 1;
  /// If both sides have the same key, this says whether a stored array has the twin's layout. Its second argument is
  /// the answer for an array that would fit both.
  std::function<bool(const Array& stored, bool in_doubt)> is_theirs = {};
  /// Whether a save leaves this translation out.
  bool only_loads = false;
};

struct ModelLayout {
  /// A load applies these in order, and a save undoes them in reverse.
  std::vector<Translation> translations;
  /// The arrays of the initialized parameters and of quantized weights. The model does not look at their values while
  /// it is loaded.
  std::vector<Array> parameters;
};

}  // namespace catena::detail
