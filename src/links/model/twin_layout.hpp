#pragma once

#include "interfaces/model_layout.hpp"
#include "links/model/walk.hpp"

namespace catena::detail {

/// Collects a model's layout. In its `visit`, a link whose twin in PyTorch stores its state differently says how:
///
///     if (TwinLayout* twin = TwinLayout::of(visitor)) twin->rename("out_proj", "out");
///
/// Keys are relative to the link, and may be spelled with dots. A link's translations come before those of its members.
class TwinLayout final : public StoredMembers {
 public:
  /// `prefix` is the path of the model within the file.
  TwinLayout(Naming naming, std::string prefix) : StoredMembers(naming), prefix_(std::move(prefix)) {}

  /// Returns `visitor` as a TwinLayout, or null if it is another kind of visitor.
  static TwinLayout* of(Visitor& visitor) {
    return visitor.naming() == Naming::pytorch ? dynamic_cast<TwinLayout*>(&visitor) : nullptr;
  }

  void add(Translation translation);
  /// Renames an entry, or a module with all its entries.
  void rename(const std::string& theirs, const std::string& ours) { add({{theirs}, {ours}}); }
  /// Like `rename`, for a name that only some files have, and that is never written.
  void alias(const std::string& theirs, const std::string& ours) {
    add({.theirs = {theirs}, .ours = {ours}, .only_loads = true});
  }
  /// Passes over an entry or a module that Catena has no use for.
  void drop(const std::string& theirs) { add({.theirs = {theirs}, .ours = {}, .only_loads = true}); }
  /// Says that the link has translated all entries of `member`, so that the links in there have no twins of their own.
  void cover(const std::string& member) { covered_.push_back(path() + '/' + member + '/'); }
  /// Cuts the twin's entry into equal parts along its first axis.
  void split(const std::string& theirs, const std::vector<std::string>& ours);

  ModelLayout layout;

 private:
  void on_parameter(Parameter& parameter) override;

  std::string prefix_;
  std::vector<std::string> covered_;
};

/// Returns `count` equal views along the first axis. Throws a ShapeError if there are none.
std::vector<Array> equal_parts(const Array& whole, std::size_t count);
/// The inverse of `equal_parts`.
Array joined_parts(const std::vector<Array>& parts);

}  // namespace catena::detail
