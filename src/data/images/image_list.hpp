#pragma once

#include <catena/data/image_dataset.hpp>

namespace catena::detail {

struct ImageList {
  std::vector<std::string> paths = {};
  std::vector<std::int32_t> labels = {};  // empty without labels
  std::vector<std::string> classes = {};
};

/// Returns the positions of those names that are JPEG or PNG files and no clutter, in the order of the names. It warns
/// of images in other formats, and throws if there is no image. `archive` names the list in those messages.
std::vector<std::size_t> choose_images(const std::vector<std::string>& names, const std::string& archive);

/// Lists the images in a folder or in a text file. A label is the name of a subfolder, or follows the path on its line.
ImageList list_images(const std::string& folder_or_list, bool with_labels, const ImageDatasetOptions& options);

}  // namespace catena::detail
