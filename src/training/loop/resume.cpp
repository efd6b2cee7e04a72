#include <algorithm>
#include <catena/core/warning.hpp>
#include <catena/training/snapshot.hpp>
#include <catena/training/trainer.hpp>

#include "base/fail.hpp"
#include "serializers/formats/formats.hpp"
#include "training/loop/numbered_files.hpp"
#include "training/loop/team_snapshots.hpp"

namespace catena {
namespace {

// Reads a snapshot's iteration. If that fails, the file counts as the newest, so that it is tried first and its fault
// is reported.
std::int64_t stored_iteration(const std::string& path) {
  struct Count {
    void serialize(Serializer& serializer) { serializer["updater"]("iteration", iteration); }
    std::int64_t iteration = INT64_MAX;
  } count;
  try {
    load(path, count, {.strict = false});
  } catch (const FileError&) {
    return INT64_MAX;
  }
  return count.iteration;
}

std::vector<detail::NumberedFile> snapshots_from_newest(const Trainer& trainer) {
  std::vector<detail::NumberedFile> files;
  bool has_extension = false;
  for (const Extension* extension : trainer.extensions()) {
    const auto* snapshot = dynamic_cast<const extensions::Snapshot*>(extension);
    if (snapshot == nullptr || !snapshot->saves_trainer()) continue;
    has_extension = true;
    const detail::NumberedFiles pattern(snapshot->options().filename);
    for (const auto& [number, path] : pattern.find(trainer.out()))
      files.push_back({pattern.counts_iterations() ? number : stored_iteration(path), path});
  }
  if (!has_extension)
    detail::fail<ValueError>("resume: the trainer has no snapshot extension; add it with extend() first");
  std::ranges::sort(files, std::greater<>(), &detail::NumberedFile::number);
  return files;
}

// A trainer with the carried state of the whole batch, which in a team it would leave out.
struct WholeTrainer {
  void serialize(Serializer& serializer) const {
    Serializer carrying = serializer.with_carried_state();
    trainer.serialize(carrying);
  }

  Trainer& trainer;
};

// Returns the path of the snapshot that was loaded, or an empty string if there is none.
std::string load_newest(Trainer& trainer, const LoadOptions& options) {
  for (const detail::NumberedFile& file : snapshots_from_newest(trainer)) {
    const std::string& path = file.path;
    try {
      WholeTrainer whole{trainer};
      load(path, whole, options);
      return path;
    } catch (const FileError&) {
      const std::optional<std::string> damage = detail::find_damage(path);
      if (!damage) throw;
      warn(detail::format("resume: skipping the damaged snapshot '{}': {}", path, *damage));
    }
  }
  return {};
}

}  // namespace

std::optional<std::string> resume(Trainer& trainer, const LoadOptions& options) {
  const auto load = [&] { return load_newest(trainer, options); };
  const auto serialize = [&](Serializer& serializer) { WholeTrainer{trainer}.serialize(serializer); };
  detail::Team* team = detail::team_of(trainer.updater());
  const std::string path = team != nullptr ? team->load_once(load, serialize) : load();
  if (team != nullptr && !path.empty()) detail::divide_carried_state(*team, trainer.updater());
  return path.empty() ? std::nullopt : std::optional(path);
}

}  // namespace catena
