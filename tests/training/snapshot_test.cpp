#include <algorithm>
#include <chrono>
#include <csignal>
#include <thread>

#include "platform/system.hpp"
#include "support/models.hpp"

namespace catena::tests {
namespace {

using Names = std::vector<std::string>;

// Three iterations make an epoch.
struct Run {
  Run(const std::string& out, std::int64_t stop, const extensions::SnapshotOptions& options = {}, int classes_out = 3)
      : model(seeded_net(classes_out)),
        trainer(
            StandardUpdater(SerialIterator(TupleDataset(features(12), classes(12)), 4), optimizers::Adam(model), model),
            {.stop = iterations(stop), .out = out}) {
    trainer.extend(extensions::snapshot(options));
  }

  static SmallNet seeded_net(int classes_out) {
    random::seed(5);
    return SmallNet(classes_out);
  }

  void at(std::int64_t iteration, const std::function<void()>& action) {
    trainer.extend([=](Trainer& self) { self.iteration() == iteration ? action() : void(); });
  }

  Values finish() {
    trainer.run();
    return state_of(model);
  }

  L::Classifier<SmallNet> model;
  Trainer trainer;
};

class Snapshots : public testing::Test {
 protected:
  Names files() const {
    Names names;
    for (const auto& file : std::filesystem::directory_iterator(out)) names.push_back(file.path().filename().string());
    std::ranges::sort(names);
    return names;
  }

  Values unbroken(std::int64_t stop) const { return tests::Run(folder / "unbroken", stop).finish(); }

  TemporaryFolder folder;
  std::string out = folder / "out";
};

TEST_F(Snapshots, KeepTheNewestAlsoAcrossAResume) {
  tests::Run(out, 9, {.keep = 2}).finish();
  EXPECT_EQ(files(), (Names{"snapshot_iter_6", "snapshot_iter_9"}));
  for (const char* name : {"snapshot_iter_1.bak", "snapshot_iter_01", "snapshot_iter_"})
    write_file(out + '/' + name, "");
  const Values expected = unbroken(12);
  tests::Run second(out, 12, {.keep = 2});
  EXPECT_EQ(resume(second.trainer), out + "/snapshot_iter_9");
  EXPECT_EQ(second.finish(), expected);
  EXPECT_EQ(files(), (Names{"snapshot_iter_", "snapshot_iter_01", "snapshot_iter_1.bak", "snapshot_iter_12",
                            "snapshot_iter_9"}));
}

TEST_F(Snapshots, TakeAnyPatternAndFormat) {
  const Values expected = unbroken(9);
  for (const auto& [pattern, newest] : {std::pair("e{epoch}/", ""),
                                        {"{epoch}{iteration}", ""},
                                        {"{iter}", ""},
                                        {"a{epoch", ""},
                                        {"runs/e{epoch}.safetensors", "runs/e2.safetensors"},
                                        {"{epoch}-{iteration}.npz", "2-6.npz"},
                                        {"last", "last"}}) {
    if (*newest == 0) {
      EXPECT_ERROR(ValueError, extensions::snapshot({.filename = pattern}), pattern);
      continue;
    }
    tests::Run(out, 6, {.filename = pattern}).finish();
    tests::Run second(out, 9, {.filename = pattern});
    EXPECT_EQ(resume(second.trainer), out + '/' + newest);
    EXPECT_EQ(second.finish(), expected);
  }
}

TEST_F(Snapshots, WithNothingToResumeTrainingStartsAfresh) {
  const Values expected = unbroken(3);
  tests::Run run(out, 3);
  EXPECT_FALSE(resume(run.trainer));
  EXPECT_EQ(run.finish(), expected);

  Trainer plain(
      StandardUpdater(SerialIterator(TupleDataset(features(), classes()), 4), optimizers::SGD(run.model), run.model));
  EXPECT_ERROR(ValueError, resume(plain), "no snapshot extension");
}

TEST_F(Snapshots, AnyDamageIsWarnedOfOrHarmless) {
  const Values expected = unbroken(7);
  tests::Run(out, 6).finish();
  const std::string newest = out + "/snapshot_iter_6";
  const std::string whole = read_file(newest);
  int skipped = 0;
  for (std::size_t at = 0; at<whole.size(); at += at + 100> whole.size() ? 1U : 61U) {
    std::string damaged = whole;
    damaged[at] = static_cast<char>(damaged[at] ^ 0x10);
    write_file(newest, damaged);
    tests::Run run(out, 7);
    const Warnings warnings;
    const bool is_skipped = resume(run.trainer) != newest;
    ASSERT_EQ(warnings.messages.size(), is_skipped ? 1U : 0U) << at;
    EXPECT_TRUE(!is_skipped || warnings.messages[0].find("damaged snapshot '" + newest) != std::string::npos);
    EXPECT_EQ(run.trainer.iteration(), is_skipped ? 3 : 6) << at;
    EXPECT_EQ(run.finish(), expected) << at;
    skipped += is_skipped ? 1 : 0;
  }
  EXPECT_GT(skipped, 100);
}

TEST_F(Snapshots, AWholeOneThatDoesNotFitIsAnError) {
  tests::Run(out, 6).finish();
  tests::Run wider(out, 9, {}, 4);
  EXPECT_ERROR(FileError, resume(wider.trainer), "snapshot_iter_6", "predictor/l2/b");
  std::filesystem::copy(test_file("serializers/fixtures/future.npz"), out + "/snapshot_iter_7");
  tests::Run same(out, 9);
  EXPECT_ERROR(FileError, resume(same.trainer), "snapshot_iter_7", "format version 2");
}

TEST_F(Snapshots, AFreshRunSetsAnEarlierRunsAside) {
  tests::Run(out, 9, {.keep = 1}).finish();
  const Warnings warnings;
  tests::Run(out, 3, {.keep = 1}).finish();
  EXPECT_EQ(files(), (Names{"snapshot_iter_3", "snapshot_iter_9.old"}));
  EXPECT_EQ(warnings.messages.size(), 1U);
}

TEST_F(Snapshots, SettingAsideOverwritesNothing) {
  const Warnings warnings;
  for (int run = 0; run < 3; ++run) tests::Run(out, 3).finish();
  EXPECT_EQ(files(), (Names{"snapshot_iter_3", "snapshot_iter_3.2.old", "snapshot_iter_3.old"}));
}

TEST_F(Snapshots, AFreshRunThatCannotSaveLeavesAnEarlierRunsInPlace) {
  SKIP_ON_WINDOWS();
  tests::Run(out, 6).finish();
  tests::Run run(out, 3, {.keep = 1});
  std::optional<FullDisk> full_disk(1000);
  const testing::AssertionResult failed = throws<FileError>([&] { run.finish(); }, {"snapshot_iter_3"});
  full_disk.reset();
  EXPECT_TRUE(failed);
  EXPECT_EQ(files(), (Names{"snapshot_iter_3", "snapshot_iter_6"}));
}

TEST_F(Snapshots, AResumeOnAFullDiskKeepsTheLog) {
  SKIP_ON_WINDOWS();
  tests::Run first(out, 6);
  first.trainer.extend(extensions::LogReport());
  first.finish();
  const std::string log = read_file(out + "/log.jsonl");
  tests::Run second(out, 9);
  second.trainer.extend(extensions::LogReport());
  resume(second.trainer);
  std::optional<FullDisk> full_disk(10);
  const testing::AssertionResult failed = throws<FileError>([&] { second.finish(); }, {"LogReport", "log.jsonl"});
  full_disk.reset();
  EXPECT_TRUE(failed);
  EXPECT_EQ(read_file(out + "/log.jsonl"), log);
}

TEST_F(Snapshots, AFullDiskLeavesNoPartOfARowInALog) {
  SKIP_ON_WINDOWS();
  for (const bool is_json : {true, false}) {
    std::filesystem::remove_all(out);
    tests::Run run(out, 2);
    if (is_json) {
      run.trainer.extend(extensions::LogReport({.trigger = iterations(2)}));
    } else {
      run.trainer.extend(extensions::TensorBoard({.trigger = iterations(2)}));
    }
    std::optional<FullDisk> full_disk;
    std::string path;
    std::string before;
    run.at(1, [&] {
      for (const auto& file : std::filesystem::recursive_directory_iterator(out)) path = file.path().string();
      before = read_file(path);
      full_disk.emplace(before.size() + 5);
    });
    const testing::AssertionResult failed = throws<FileError>([&] { run.finish(); }, {"File too large"});
    full_disk.reset();
    EXPECT_TRUE(failed);
    EXPECT_EQ(read_file(path), before);
  }
}

TEST_F(Snapshots, AFullDiskStopsTheRunAndLosesNothing) {
  SKIP_ON_WINDOWS();
  tests::Run run(out, 9, {.keep = 1});
  std::optional<FullDisk> full_disk;
  run.at(4, [&] { full_disk.emplace(1000); });
  const testing::AssertionResult failed = throws<FileError>([&] { run.finish(); }, {"snapshot_iter_6"});
  full_disk.reset();
  EXPECT_TRUE(failed);
  EXPECT_EQ(files(), Names{"snapshot_iter_3"});
}

TEST_F(Snapshots, WhatAKilledWriterLeftIsRemoved) {
  const std::string own = ".catena-" + std::to_string(detail::os::process_id()) + "-999999.tmp";
  std::filesystem::create_directory(out);
  for (const std::string& name : {own, std::string(".catena-2000000000-0.tmp.abcdef")})
    write_file(out + '/' + name, "");
  tests::Run(out, 1).finish();
  EXPECT_EQ(files(), Names{own});
}

TEST_F(Snapshots, AnObjectIsSavedOnlyByItsTrigger) {
  tests::Run run(out, 9);
  run.trainer.extend(extensions::snapshot_object(run.model.predictor, "net_{iteration}.npz", {.keep = 1}),
                     {.trigger = iterations(2)});
  Values at_four;
  run.at(4, [&] { at_four = state_of(run.model); });
  run.at(5, [&] { run.trainer.stop(); });
  run.finish();
  EXPECT_EQ(files(), (Names{"net_4.npz", "snapshot_iter_3", "snapshot_iter_5"}));
  SmallNet net;
  load(out + "/net_4.npz", net);
  EXPECT_EQ(state_of(net), at_four);
}

TEST_F(Snapshots, ASignalSavesAndStops) {
  const Values expected = unbroken(9);
  for (const int number : {SIGINT, SIGTERM}) {
    std::filesystem::remove_all(out);
    const auto usual = std::signal(number, SIG_IGN);
    tests::Run first(out, 9);
    const auto& interruption = first.trainer.extend(extensions::StopOnSignal());
    first.at(4, [&] { EXPECT_EQ(std::raise(number) + std::raise(number), 0); });
    first.finish();
    EXPECT_EQ(std::signal(number, usual), SIG_IGN);
    EXPECT_EQ(interruption.signal(), number);
    EXPECT_TRUE(first.trainer.is_stopped());

    tests::Run second(out, 9);
    second.trainer.extend(extensions::StopOnSignal());
    second.at(0, [] {});
    EXPECT_EQ(resume(second.trainer), out + "/snapshot_iter_4");
    EXPECT_EQ(second.finish(), expected);
  }
}

TEST(SnapshotsDeathTest, ALaterSecondSignalEndsTheProcess) {
  const TemporaryFolder folder;
  tests::Run run(folder.path(), 9);
  run.trainer.extend(extensions::StopOnSignal());
  run.at(1, [] {
    std::raise(SIGINT);
    std::this_thread::sleep_for(std::chrono::milliseconds(1100));
    std::raise(SIGINT);
  });
#ifdef _WIN32
  EXPECT_EXIT(run.finish(), testing::ExitedWithCode(3), "");
#else
  EXPECT_EXIT(run.finish(), testing::KilledBySignal(SIGINT), "");
#endif
}

}  // namespace
}  // namespace catena::tests
