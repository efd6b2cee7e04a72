#pragma once

#ifdef __linux__
#include <sys/mman.h>
#include <unistd.h>
#else
#include "support/support.hpp"
#endif

#include <catena/data/mnist.hpp>
#include <catena/onnx/import.hpp>
#include <stdexcept>

#include "serializers/formats/formats.hpp"

namespace catena::tests {

/// Gives the bytes, as a file, to the reader of that name, and returns how many entries it read. A FileError is the
/// only right way for it to refuse, so any other exception passes.
inline int read_bytes_as(std::string_view reader, std::string_view bytes) {
#ifdef __linux__
  static const int file = memfd_create("fuzzed", 0);
  static const std::string path = "/proc/self/fd/" + std::to_string(file);
  if (ftruncate(file, 0) != 0 || pwrite(file, bytes.data(), bytes.size(), 0) != std::ssize(bytes))
    throw std::runtime_error("cannot write a file in memory");
#else
  static const TemporaryFolder folder;
  const std::string path = folder / "fuzzed";
  write_file(path, std::string(bytes));
#endif

  int entries = 0;
  const auto attempt = [](const auto& step) {
    try {
      step();
    } catch (const FileError&) {
      return false;
    }
    return true;
  };
  if (reader == "idx") return attempt([&] { datasets::read_idx(path).copy(); }) ? 1 : 0;
  if (reader == "onnx") return attempt([&] { onnx::import_model(path); }) ? 1 : 0;
  const std::map<std::string_view, decltype(&detail::open_npy)> readers{{"npy", detail::open_npy},
                                                                        {"safetensors", detail::open_safetensors},
                                                                        {"marshal", detail::open_marshal},
                                                                        {"pt", detail::open_pytorch}};
  attempt([&] {
    const std::unique_ptr<detail::FileReader> opened = readers.at(reader)(path);
    for (const std::string& key : opened->keys())
      entries += attempt([&] { opened->read(key, Dtype::bfloat16); }) ? 1 : 0;
  });
  return entries;
}

}  // namespace catena::tests
