#pragma once

#include <catena/links/link.hpp>
#include <functional>
#include <string>
#include <vector>

/// An ONNX model or a published one, behind one way of calling it.
struct CatenaModel {
  std::vector<std::string> inputs;
  /// How many of the first inputs must be given. The others may be undefined.
  std::size_t required_inputs = 1;
  std::vector<std::string> outputs;
  catena::Device device = {};
  std::function<std::vector<catena::Variable>(const std::vector<catena::Variable>&)> run;
};

namespace catena::detail {

CatenaModel open_model(const std::string& path, const Device& device);

}  // namespace catena::detail
