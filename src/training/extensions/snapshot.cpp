#include <catena/core/warning.hpp>
#include <catena/training/snapshot.hpp>
#include <catena/training/trainer.hpp>
#include <cstdio>
#include <filesystem>
#include <future>

#include "base/fail.hpp"
#include "base/immovable.hpp"
#include "base/path.hpp"
#include "platform/whole_file.hpp"
#include "serializers/formats/formats.hpp"
#include "training/loop/numbered_files.hpp"

namespace catena::extensions {

using detail::NumberedFiles;

namespace {

// Renames files to end in ".old". The destructor undoes that unless `commit` was called.
class SetAside : detail::Immovable {
 public:
  ~SetAside() {
    std::error_code ignored;
    for (const auto& [name, aside] : renamed_) std::filesystem::rename(aside, name, ignored);
  }

  void add(const std::string& name) {
    std::error_code error;
    const std::filesystem::path file = detail::native_path(name);
    std::filesystem::path aside = detail::native_path(name + ".old");
    for (int number = 2; std::filesystem::exists(std::filesystem::symlink_status(aside, error)); ++number)
      aside = detail::native_path(detail::format("{}.{}.old", name, number));
    std::filesystem::rename(file, aside, error);
    if (error) detail::fail<FileError>("snapshot: cannot set '{}' aside: {}", name, error.message());
    renamed_.emplace_back(file, aside);
  }

  /// Keeps the new names, and returns how many files were renamed.
  std::size_t commit() { return std::exchange(renamed_, {}).size(); }

 private:
  std::vector<std::pair<std::filesystem::path, std::filesystem::path>> renamed_;
};

// All that it takes to store one snapshot, so that it can be done without the trainer.
struct SnapshotFile {
  void store() {
    const NumberedFiles files(options.filename);
    // An earlier run may have left files with higher numbers than this run's start. They would be taken for the newest
    // snapshots, and `keep` would remove this run's own instead.
    SetAside earlier_run;
    if (sets_aside_after) {
      for (const detail::NumberedFile& file : files.find(folder)) {
        if (file.number > *sets_aside_after) earlier_run.add(file.path);
      }
    }
    detail::write_file(path, options.save.format, std::move(contents));
    if (const std::size_t count = earlier_run.commit(); count > 0) {
      warn(detail::format("snapshot: '{}' held {} later {} of an earlier run, now renamed to end in .old", folder,
                          count, count == 1 ? "file" : "files"));
    }
    if (options.keep > 0) remove_oldest(files.find(folder));
  }

  void remove_oldest(const std::vector<detail::NumberedFile>& files) const {
    for (std::size_t i = 0; i + static_cast<std::size_t>(options.keep) < files.size(); ++i) {
      std::error_code error;
      std::filesystem::remove(detail::native_path(files[i].path), error);
      if (error) warn(detail::format("snapshot: cannot remove '{}': {}", files[i].path, error.message()));
    }
  }

  SnapshotOptions options;
  std::string folder;
  std::string path;
  std::optional<std::int64_t> sets_aside_after;
  detail::Contents contents;
};

}  // namespace

struct Snapshot::Writing {
  std::future<void> done;
};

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
  detail::remove_abandoned_files(detail::path_text(detail::native_path(files.path(trainer.out(), 0, 0)).parent_path()));
}

void Snapshot::operator()(Trainer& trainer) {
  await_writing();
  const detail::SerializeCall whole_trainer = [&](Serializer& serializer) { trainer.serialize(serializer); };
  SnapshotFile file{options_, trainer.out(),
                    NumberedFiles(options_.filename).path(trainer.out(), trainer.iteration(), trainer.epoch()),
                    !has_saved_ && (!target_ || options_.keep > 0) ? std::optional(start_) : std::nullopt,
                    detail::contents_of(target_ ? target_ : whole_trainer, options_.save)};
  if (options_.background) {
    for (auto& [key, entry] : file.contents.entries) {
      auto* array = std::get_if<Array>(&entry);
      if (array != nullptr && array->defined())
        *array = array->device() == Device() ? array->copy() : array->to(Device());
    }
    writing_ =
        std::make_shared<Writing>(Writing{std::async(std::launch::async, &SnapshotFile::store, std::move(file))});
  } else {
    file.store();
  }
  has_saved_ = true;
  saved_iteration_ = trainer.iteration();
}

void Snapshot::on_stop(Trainer& trainer) {
  if (!target_ && saved_iteration_ != trainer.iteration()) (*this)(trainer);
}

void Snapshot::finalize(Trainer& /*trainer*/) { await_writing(); }

void Snapshot::await_writing() {
  if (const std::shared_ptr<Writing> writing = std::exchange(writing_, nullptr)) writing->done.get();
}

}  // namespace catena::extensions
