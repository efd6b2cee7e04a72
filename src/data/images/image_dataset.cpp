#include "data/images/image_list.hpp"

namespace catena {

using detail::ImageList;

ImageDataset::ImageDataset(const std::shared_ptr<const ImageList>& list, const ImageOptions& options)
    : Dataset(std::ssize(list->paths),
              [list, options](std::int64_t index) {
                const auto at = static_cast<std::size_t>(index);
                Example example{read_image(list->paths[at], options)};
                if (!list->labels.empty()) example.add(list->labels[at]);
                return example;
              }),
      list_(list) {}

ImageDataset::ImageDataset(const std::string& folder_or_list, const ImageDatasetOptions& options)
    : ImageDataset(std::make_shared<ImageList>(detail::list_images(folder_or_list, false, options)), options.image) {}

ImageDataset ImageDataset::from_paths(std::vector<std::string> paths, const ImageOptions& options) {
  return {std::make_shared<ImageList>(ImageList{std::move(paths)}), options};
}

const std::vector<std::string>& ImageDataset::paths() const noexcept { return list_->paths; }

LabeledImageDataset::LabeledImageDataset(const std::string& folder_or_list, const ImageDatasetOptions& options)
    : ImageDataset(std::make_shared<ImageList>(detail::list_images(folder_or_list, true, options)), options.image) {}

const std::vector<std::string>& LabeledImageDataset::classes() const noexcept { return list().classes; }

Array LabeledImageDataset::labels() const { return make_array(list().labels); }

}  // namespace catena
