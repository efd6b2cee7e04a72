#pragma once

#include <catena/data/image.hpp>
#include <catena/training/detail/periodic_means.hpp>
#include <catena/training/extension.hpp>
#include <string>
#include <vector>

namespace catena::extensions {

/// Options for TensorBoard.
struct TensorBoardOptions {
  /// The trigger that ends an averaging period and writes the means. Set the period here and not in `Trainer::extend`:
  /// the extension must run in every iteration to see all values.
  Trigger trigger = epochs(1);
  /// The folder for the event files, within the trainer's output folder.
  std::string folder = "tensorboard";
  /// The reported keys to write. If it is empty, all are written.
  std::vector<std::string> keys = {};
  /// Whether each period also ends with a histogram of each parameter of the optimizers' links, and one of its
  /// gradient.
  bool histograms = false;
};

/// Writes the means of reported values as TensorBoard scalars, with the iteration as the step. Each run starts a new
/// event file, which tells TensorBoard to discard what earlier runs wrote beyond the iteration where this run starts.
class TensorBoard : public Extension {
 public:
  explicit TensorBoard(TensorBoardOptions options = {});

  /// Writes a histogram of an array's finite elements, with the trainer's iteration as the step. Call it from another
  /// extension while the trainer runs. In a distributed job, it does nothing on ranks other than 0.
  void add_histogram(const Trainer& trainer, const std::string& tag, const Array& values) const;
  /// Like `add_histogram`, for an image as `write_image` takes it.
  void add_image(const Trainer& trainer, const std::string& tag, const Array& image) const {
    add_png(trainer, tag, detail::png_of("add_image", image),
            image.shape());  // inline, so that only its users link libpng
  }

  void initialize(Trainer& trainer) override;
  void operator()(Trainer& trainer) override;
  bool is_output() const override { return true; }
  void serialize(Serializer& serializer) override { means_.exchange(serializer); }

 private:
  void add_png(const Trainer& trainer, const std::string& tag, const std::string& png, const Shape& shape) const;
  void add_message(const Trainer& trainer, const std::string& tag, std::uint32_t kind,
                   const std::string& message) const;
  void add_parameters(Trainer& trainer) const;
  void append(const std::string& event) const;

  TensorBoardOptions options_;
  detail::PeriodicMeans means_;
  std::string path_;
};

}  // namespace catena::extensions
