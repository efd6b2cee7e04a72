// Groups make the keys, and datasets are the entries. Nothing outside the file is ever opened.
#include <array>

#include "core/fail.hpp"
#include "serializers/elements.hpp"
#include "serializers/formats.hpp"
#include "serializers/hdf5/api.hpp"

namespace catena::detail {
namespace hdf5 {
namespace {

constexpr int deepest_group = 64;
constexpr std::int64_t most_links = 1'000'000;
constexpr unsigned read_only = 0;  // the header's macro for it calls into the library

ElementType element_type(hid_t type, std::optional<Dtype> void_dtype) {
  const Api& h5 = api();
  const auto size = static_cast<std::int64_t>(h5.H5Tget_size(type));
  const H5T_class_t kind = h5.H5Tget_class(type);
  if (kind == H5T_OPAQUE) return raw_type(size, void_dtype);
  std::optional<ElementType> found;
  if (kind == H5T_ENUM && h5.H5Tget_member_index(type, "TRUE") >= 0) {
    found = numeric_type('b', size);
  } else if (kind == H5T_INTEGER) {
    found = numeric_type(h5.H5Tget_sign(type) == H5T_SGN_NONE ? 'u' : 'i', size);
  } else if (kind == H5T_FLOAT) {
    found = size == 2 && h5.H5Tget_ebias(type) == 127 ? ElementType{Dtype::bfloat16} : numeric_type('f', size);
  }
  if (found && std::cmp_equal(h5.H5Tget_precision(type), 8 * size)) return *found;
  const char* what = kind == H5T_INTEGER ? "integer" : "compound or special";
  fail<FileError>("it has a {}-byte {} dtype, which Catena lacks", size, kind == H5T_FLOAT ? "floating-point" : what);
}

std::string read_dataset_text(hid_t dataset, hid_t type) {
  const Api& h5 = api();
  if (checked(h5.H5Tis_variable_str(type)) > 0) {
    char* letters = nullptr;
    checked(h5.H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, static_cast<void*>(&letters)));
    const std::unique_ptr<char, decltype(h5.H5free_memory)> owner(letters, h5.H5free_memory);
    return letters != nullptr ? letters : "";
  }
  std::string text(h5.H5Tget_size(type), '\0');
  checked(h5.H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, text.data()));
  if (h5.H5Tget_strpad(type) != H5T_STR_NULLTERM) return text.erase(text.find_last_not_of('\0') + 1);
  if (text.ends_with('\0')) text.pop_back();
  return text;
}

class Reader final : public FileReader {
 public:
  explicit Reader(const std::string& path)
      : file_size_(InputFile(path).size()), file_(api().H5Fopen(path.c_str(), read_only, H5P_DEFAULT)) {
    list(file_, "", 0);
    read_metadata();
  }

 private:
  void list(hid_t group, const std::string& prefix, int depth) {
    const Api& h5 = api();
    if (depth > deepest_group)
      fail<FileError>("its groups are nested more than {} deep, or in a circle", deepest_group);
    H5G_info_t info{};
    checked(h5.H5Gget_info(group, &info));
    for (hsize_t i = 0; i < info.nlinks; ++i) {
      // Groups that are linked twice multiply what is below them.
      if (++links_ > std::min(most_links, file_size_ / 8)) fail<FileError>("it has too many links");
      std::array<char, 4096> name{};
      const ssize_t length = checked(
          h5.H5Lget_name_by_idx(group, ".", H5_INDEX_NAME, H5_ITER_NATIVE, i, name.data(), name.size(), H5P_DEFAULT));
      if (length >= std::ssize(name)) fail<FileError>("a name in '{}' has {} bytes", prefix, length);
      const std::string key = prefix + name.data();
      // Only a hard link has no value. A slash would lead through links that were not looked at.
      if (char value = 0; key.find('/', prefix.size()) != std::string::npos ||
                          h5.H5Lget_val(group, name.data(), &value, 0, H5P_DEFAULT) >= 0)
        fail<FileError>("entry '{}': it is a soft or external link, which is not followed", key);
      const Handle object = in_entry(key, [&] { return Handle(h5.H5Oopen(group, name.data(), H5P_DEFAULT)); });
      if (h5.H5Iget_type(object) == H5I_GROUP) list(object, key + '/', depth + 1);
      if (h5.H5Iget_type(object) != H5I_DATASET) continue;
      add_member(key, paths_.size());
      paths_.push_back(key);
    }
  }

  void check_storage(hid_t dataset, const Shape& shape, std::size_t item_bytes) const {
    const Api& h5 = api();
    const Handle properties(h5.H5Dget_create_plist(dataset));
    if (h5.H5Pget_external_count(properties) != 0 || h5.H5Pget_layout(properties) == H5D_VIRTUAL)
      fail<FileError>("its data are in other files, which are not opened");
    const hsize_t stored = h5.H5Dget_storage_size(dataset);
    const std::uint64_t inflation = h5.H5Pget_nfilters(properties) > 0 ? highest_inflation : 1;
    // A small dataset that was never written holds its fill value.
    constexpr std::uint64_t unwritten = 65536;
    if (std::uint64_t bytes = 0; std::cmp_greater(stored, file_size_) ||
                                 __builtin_mul_overflow(shape.total_size(), item_bytes, &bytes) ||
                                 bytes > std::max<std::uint64_t>(stored * inflation, unwritten)) {
      fail<FileError>("it claims shape {} with {} bytes an element, more than the file holds", shape, item_bytes);
    }
  }

  Entry read_member(std::size_t member, std::optional<Dtype> void_dtype) const override {
    const Access access;
    const Api& h5 = api();
    const Handle dataset(h5.H5Dopen2(file_, paths_[member].c_str(), H5P_DEFAULT));
    const Handle space(h5.H5Dget_space(dataset));
    if (h5.H5Sget_simple_extent_type(space) == H5S_NULL) return Array();
    std::array<hsize_t, H5S_MAX_RANK> sizes{};
    const int ndim = checked(h5.H5Sget_simple_extent_dims(space, sizes.data(), nullptr));
    const Shape shape(std::vector<hsize_t>(sizes.begin(), sizes.begin() + ndim));
    const Handle type(h5.H5Dget_type(dataset));
    check_storage(dataset, shape, h5.H5Tget_size(type));
    if (h5.H5Tget_class(type) == H5T_STRING) {
      if (ndim > 0) fail<StringArray>("it is an array of strings, of shape {}", shape);
      return read_dataset_text(dataset, type);
    }
    const ElementType element = element_type(type, void_dtype);
    const std::endian order = h5.H5Tget_order(type) == H5T_ORDER_BE ? std::endian::big : std::endian::little;
    // In the file's own type, so that the library converts nothing.
    return read_elements(shape, element, {order}, [&](std::span<std::byte> target) {
      if (!target.empty()) checked(h5.H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, target.data()));
    });
  }

  std::int64_t file_size_;
  Handle file_;
  std::int64_t links_ = 0;
  std::vector<std::string> paths_;
};

}  // namespace
}  // namespace hdf5

std::unique_ptr<FileReader> open_hdf5(const std::string& path) {
  const hdf5::Access access;
  return std::make_unique<hdf5::Reader>(path);
}

}  // namespace catena::detail
