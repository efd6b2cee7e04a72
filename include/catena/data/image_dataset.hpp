#pragma once

#include <catena/data/dataset.hpp>
#include <catena/data/image.hpp>
#include <memory>
#include <string>
#include <vector>

namespace catena {

namespace detail {
struct ImageList;
}

/// Options for ImageDataset and LabeledImageDataset.
struct ImageDatasetOptions {
  /// The options with which `read_image` reads each file.
  ImageOptions image = {};
  /// The folder that a list file's relative paths start from. The default is the list file's own folder.
  std::string root = {};
  /// The class names, in the order of their labels. Pass the training set's `classes()` to give a test set the same
  /// labels. The default is the names that are found, sorted.
  std::vector<std::string> classes = {};
  /// The encoding of a list file, as for `read_text`.
  std::string encoding = {};
};

/// A dataset of image files, each of which is read when its example is fetched. An example has one field: a float32
/// image (channels, height, width), as `read_image` returns it.
class ImageDataset : public Dataset {
 public:
  /// Lists all JPEG and PNG files in and below a folder, in sorted order, or reads a text file with one path per line.
  explicit ImageDataset(const std::string& folder_or_list, const ImageDatasetOptions& options = {});
  /// Returns a dataset of the given files, in that order.
  static ImageDataset from_paths(std::vector<std::string> paths, const ImageOptions& options = {});

  /// The file of each example.
  const std::vector<std::string>& paths() const noexcept;

 private:
  friend class LabeledImageDataset;

  ImageDataset(const std::shared_ptr<const detail::ImageList>& list, const ImageOptions& options);
  const detail::ImageList& list() const noexcept { return *list_; }

  std::shared_ptr<const detail::ImageList> list_;
};

/// A dataset of image files with classes. An example is a float32 image (channels, height, width) and its int32 label.
class LabeledImageDataset : public ImageDataset {
 public:
  /// Takes a folder with one subfolder per class, or a text file with a path and a label on each line. The label is a
  /// number or a name, and follows a space, a tab, a comma or a semicolon.
  explicit LabeledImageDataset(const std::string& folder_or_list, const ImageDatasetOptions& options = {});

  /// The class names, indexed by label. The list is empty if a list file gives its labels as numbers.
  const std::vector<std::string>& classes() const noexcept;
  /// Returns the int32 labels of all examples, (size(),), without reading any image.
  Array labels() const;
};

namespace datasets {

/// A dataset of the JPEG and PNG files in a ZIP archive, in the order of their names. An example has one field: the
/// image, as `read_image` returns it. The archive stays open, and several threads may fetch examples at once. A member
/// of more than 1 GB is a FileError.
class ZippedImageDataset : public Dataset {
 public:
  explicit ZippedImageDataset(const std::string& path, const ImageOptions& options = {});

  /// The path of each example within the archive.
  const std::vector<std::string>& names() const noexcept;

 private:
  struct Archive;

  ZippedImageDataset(const std::shared_ptr<Archive>& archive, const ImageOptions& options);

  std::shared_ptr<Archive> archive_;
};

}  // namespace datasets

}  // namespace catena
