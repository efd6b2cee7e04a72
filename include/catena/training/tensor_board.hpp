#pragma once

#include <catena/training/detail/periodic_means.hpp>
#include <catena/training/extension.hpp>
#include <string>
#include <vector>

namespace catena::extensions {

/// For TensorBoard.
struct TensorBoardOptions {
  /// When the means are written. The extension itself has to run in every iteration.
  Trigger trigger = epochs(1);
  /// In the trainer's folder.
  std::string folder = "tensorboard";
  /// The observations to keep; all if empty.
  std::vector<std::string> keys = {};
};

/// Writes the means of reported values as TensorBoard's scalars, by iteration. Each run starts an event file of its
/// own, which tells TensorBoard to drop what earlier runs wrote beyond that start.
class TensorBoard : public Extension {
 public:
  explicit TensorBoard(TensorBoardOptions options = {}) : options_(std::move(options)), means_{options_.trigger} {}

  void initialize(Trainer& trainer) override;
  void operator()(Trainer& trainer) override;
  bool is_output() const override { return true; }
  void serialize(Serializer& serializer) override { means_.exchange(serializer); }

 private:
  void append(const std::string& event) const;

  TensorBoardOptions options_;
  detail::PeriodicMeans means_;
  std::string path_;
};

}  // namespace catena::extensions
