#include <catena/core/warning.hpp>
#include <catena/training/snapshot.hpp>
#include <catena/training/trainer.hpp>

#include "core/atomic_file.hpp"
#include "core/fail.hpp"
#include "serializers/formats.hpp"
#include "training/numbered_files.hpp"

namespace catena::extensions {

using detail::NumberedFiles;

Snapshot::Snapshot(SnapshotOptions options, detail::SerializeCall target)
    : options_(std::move(options)), target_(std::move(target)) {
  const NumberedFiles checked(options_.filename);
  if (options_.keep < 0) detail::fail<ValueError>("snapshot: keep is {} but must not be negative", options_.keep);
  if (!options_.save.format)
    options_.save.format = detail::format_by_extension(options_.filename).value_or(FileFormat::npz);
}

void Snapshot::initialize(Trainer& trainer) {
  const NumberedFiles files(options_.filename);
  start_ = files.number(trainer.iteration(), trainer.epoch());
  saved_iteration_ = trainer.iteration();
  detail::remove_abandoned_files(files.path(trainer.out(), 0, 0).parent_path().string());
}

void Snapshot::operator()(Trainer& trainer) {
  if (!std::exchange(has_saved_, true)) set_aside_earlier_run(trainer.out());
  const std::string path =
      NumberedFiles(options_.filename).path(trainer.out(), trainer.iteration(), trainer.epoch()).string();
  target_ ? detail::save_object(path, target_, options_.save) : save(path, trainer, options_.save);
  saved_iteration_ = trainer.iteration();
  remove_oldest(trainer.out());
}

void Snapshot::on_stop(Trainer& trainer) {
  if (!target_ && saved_iteration_ != trainer.iteration()) (*this)(trainer);
}

// Files from beyond the point where this run began would pass for its newest, and push its own out.
void Snapshot::set_aside_earlier_run(const std::string& folder) const {
  if (target_ && options_.keep == 0) return;
  int count = 0;
  for (const auto& [number, path] : NumberedFiles(options_.filename).find(folder)) {
    if (number <= start_) continue;
    std::error_code error;
    std::filesystem::rename(path, path.string() + ".old", error);
    if (error) detail::fail<FileError>("snapshot: cannot set '{}' aside: {}", path.string(), error.message());
    ++count;
  }
  if (count > 0) {
    warn(detail::format("snapshot: '{}' held {} later {} of an earlier run, now renamed to end in .old", folder, count,
                        count == 1 ? "file" : "files"));
  }
}

void Snapshot::remove_oldest(const std::string& folder) const {
  if (options_.keep == 0) return;
  const std::vector<detail::NumberedFile> files = NumberedFiles(options_.filename).find(folder);
  for (std::size_t i = 0; i + static_cast<std::size_t>(options_.keep) < files.size(); ++i) {
    std::error_code error;
    std::filesystem::remove(files[i].path, error);
    if (error) warn(detail::format("snapshot: cannot remove '{}': {}", files[i].path.string(), error.message()));
  }
}

}  // namespace catena::extensions
