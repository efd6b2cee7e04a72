#include <algorithm>
#include <nlohmann/json.hpp>

#include "array/row_major_bytes.hpp"
#include "base/fail.hpp"
#include "base/foreign_dtypes.hpp"
#include "platform/file.hpp"
#include "serializers/formats/formats.hpp"
#include "serializers/formats/metadata.hpp"
#include "serializers/formats/safetensors.hpp"

namespace catena::detail {
namespace {

std::string json_string(const std::string& key, const std::string& text) {
  try {
    return nlohmann::json(text).dump();
  } catch (const nlohmann::json::exception&) {
    fail<FileError>("entry '{}': safetensors holds only keys and text in UTF-8", key);
  }
}

void add_field(std::string& object, const std::string& key, const std::string& value) {
  object += format("{}{}:{}", object.empty() ? "" : ",", json_string(key, key), value);
}

std::string metadata_fields(const Contents& contents) {
  std::string fields;
  // Hugging Face's loaders look for this field.
  if (contents.naming == Naming::pytorch || contents.has_twin_layout) add_field(fields, "format", "\"pt\"");
  for (const auto& [key, entry] : contents.entries) {
    const auto* text = std::get_if<std::string>(&entry);
    if (text == nullptr) continue;
    add_field(fields, key.starts_with(metadata::prefix) ? key : std::string(safetensors::text_prefix) + key,
              json_string(key, *text));
  }
  return fields;
}

}  // namespace

void write_safetensors(const std::string& path, Contents& contents) {
  if (contents.entries.contains(safetensors::metadata_key))
    fail<ValueError>("save: '{}' cannot be a key", safetensors::metadata_key);
  metadata::list_absent(contents.entries);
  if (contents.naming) {
    metadata::add_version(contents.entries, contents.naming);
    contents.entries[metadata::version_key] = std::to_string(metadata::version);
  }
  std::vector<std::pair<std::string, Array>> tensors;
  for (const auto& [key, entry] : contents.entries) {
    if (const auto* array = std::get_if<Array>(&entry)) tensors.emplace_back(key, *array);
  }
  // Tensors with the widest dtype go first, which keeps each one aligned for readers that map the file into memory.
  std::ranges::sort(tensors, {}, [](const auto& tensor) {
    return std::pair(-itemsize(tensor.second.dtype()), std::string_view(tensor.first));
  });

  std::string header;
  if (const std::string fields = metadata_fields(contents); !fields.empty())
    add_field(header, safetensors::metadata_key, '{' + fields + '}');
  for (std::int64_t offset = 0; const auto& [key, array] : tensors) {
    std::string sizes;
    for (const std::int64_t size : array.shape()) sizes += format("{}{}", sizes.empty() ? "" : ",", size);
    add_field(header, key,
              format(R"({{"dtype":"{}","shape":[{}],"data_offsets":[{},{}]}})",
                     entry_in("safetensors", &DtypeTraits::safetensors, array.dtype()), sizes, offset,
                     offset + array.nbytes()));
    offset += array.nbytes();
  }
  header = '{' + header + '}';
  header.append((8 - header.size() % 8) % 8, ' ');
  const std::int64_t length = std::ssize(header);
  if (length > safetensors::longest_header)
    fail<FileError>("its keys and text take {} bytes, more than safetensors allows; use .npz", length);

  OutputFile file(path);
  file.write({reinterpret_cast<const char*>(&length), sizeof length});
  file.write(header);
  for (const auto& [key, array] : tensors) file.write(RowMajorBytes(array).bytes());
  file.close();
}

}  // namespace catena::detail
