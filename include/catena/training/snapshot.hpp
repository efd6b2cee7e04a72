#pragma once

#include <catena/links/link.hpp>
#include <catena/serializers/files.hpp>
#include <catena/training/extension.hpp>
#include <optional>
#include <string>

namespace catena {

namespace extensions {

/// Options for Snapshot.
struct SnapshotOptions {
  /// The file name, in the trainer's output folder. "{iteration}" and "{epoch}" are replaced by those counts. The file
  /// name extension picks the format; without a known one, it is NPZ.
  std::string filename = "snapshot_iter_{iteration}";
  /// The number of newest snapshots to keep; older ones are deleted. With 0, all are kept.
  int keep = 0;
  /// The file format and the other options for `save`.
  SaveOptions save = {};
  /// Whether another thread writes the file while the training goes on. That takes a copy of the state in host memory.
  /// The next snapshot and the end of the training wait for the file, and throw the error if writing it has failed.
  bool background = false;
};

/// Saves a checkpoint of the trainer or of another object, by default after each epoch. Create it with `snapshot` or
/// `snapshot_object`.
class Snapshot : public Extension {
 public:
  /// `target` saves the object. If it is empty, the trainer is saved.
  explicit Snapshot(SnapshotOptions options = {}, detail::SerializeCall target = {});

  /// The options, with `save.format` filled in.
  const SnapshotOptions& options() const noexcept { return options_; }
  /// Whether this extension saves the trainer, as opposed to another object.
  bool saves_trainer() const noexcept { return !target_; }

  void initialize(Trainer& trainer) override;
  void operator()(Trainer& trainer) override;
  bool is_output() const override { return true; }
  void on_stop(Trainer& trainer) override;
  void finalize(Trainer& trainer) override;
  std::string default_name() const override { return target_ ? "snapshot_object" : "snapshot"; }
  Trigger default_trigger() const override { return epochs(1); }
  /// The trainer is saved last, after all other extensions have finished the iteration.
  int default_priority() const override { return priority::snapshot + (target_ ? 1 : 0); }

 private:
  struct Writing;

  void await_writing();

  SnapshotOptions options_;
  detail::SerializeCall target_;
  std::int64_t start_ = 0;  // the number that a file would have had at the start
  std::int64_t saved_iteration_ = 0;
  bool has_saved_ = false;
  std::shared_ptr<Writing> writing_;  // the file that is being written in the background
};

/// Returns an extension that saves the whole trainer for `resume`, by default after each epoch. It also saves when
/// `Trainer::stop` ends the training. Later snapshots that an earlier run left in the folder are renamed to end in
/// ".old".
inline Snapshot snapshot(SnapshotOptions options = {}) { return Snapshot(std::move(options)); }

/// Returns an extension that saves a model, or any other object with `serialize`, by default after each epoch. `target`
/// must outlive the training. `filename` replaces `options.filename`.
template <Serializable T>
Snapshot snapshot_object(T& target, const std::string& filename, SnapshotOptions options = {}) {
  options.filename = filename;
  if constexpr (std::derived_from<T, Link>) {
    return Snapshot(std::move(options), [link = LinkRef(target)](Serializer& s) { link.get().serialize(s); });
  } else {
    return Snapshot(std::move(options), [&target](Serializer& s) { target.serialize(s); });
  }
}

}  // namespace extensions

/// Loads the newest intact file of the trainer's `snapshot` extensions, and returns its path, or `std::nullopt` if
/// there is none. A damaged file is skipped with a warning, but an intact one that does not fit the trainer is a
/// FileError. Call it after adding all extensions.
///
///     trainer.extend(extensions::snapshot({.keep = 3}));
///     resume(trainer);
///     trainer.run();
std::optional<std::string> resume(Trainer& trainer, const LoadOptions& options = {});

}  // namespace catena
