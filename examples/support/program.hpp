#pragma once

#include <catena/training/trainer.hpp>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace CLI {  // NOLINT(*-identifier-naming)
class App;
}

namespace examples {

/// The frame that all examples share: a command line with --help, --device, --precision, --seed, --out and the like,
/// and exceptions printed as messages. An option's default is the value that its variable has when it is added.
class Program {
 public:
  Program(const std::string& name, const std::string& description);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program();

  void option(const std::string& flag, int& value, const std::string& help, int least = 1);
  void option(const std::string& flag, double& value, const std::string& help);
  void option(const std::string& flag, bool& value, const std::string& help);
  void option(const std::string& flag, std::string& value, const std::string& help,
              const std::vector<std::string>& choices = {});
  void option(const std::string& flag, std::vector<std::string>& values, const std::string& help);
  void required(const std::string& flag, std::string& value, const std::string& help);

  /// Reads the command line, calls `body` and returns the exit status.
  int run(int argc, char** argv, const std::function<void()>& body);

  catena::Device device() const {
    return device_ == "auto" && auto_device ? auto_device() : catena::get_device(device_);
  }
  const std::string& out() const noexcept { return out_; }
  /// The path of a file in the folder for the results.
  std::string output(const std::string& name) const;

  /// Runs the trainer with snapshots, from the newest one if asked to resume. Ctrl-C saves and ends the program.
  void train(catena::Trainer& trainer, const catena::Trigger& snapshots = catena::epochs(1), int keep = 3) const;

  /// If this is set, it chooses the device for `--device auto`.
  std::function<catena::Device()> auto_device;

 private:
  std::unique_ptr<CLI::App> app_;
  std::string device_ = "cpu";
  std::string precision_ = "float32";
  std::uint64_t seed_ = 0;
  int threads_;
  std::string out_ = "result";
  std::int64_t snapshot_every_ = 0;
  bool resumes_ = false;
};

/// Logs, prints and plots the given keys in each period, with a progress bar.
void show_progress(catena::Trainer& trainer, const std::vector<std::string>& keys,
                   const catena::Trigger& period = catena::epochs(1));

}  // namespace examples
