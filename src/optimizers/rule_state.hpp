#pragma once

#include <catena/links/device_resident.hpp>
#include <catena/links/visitor.hpp>
#include <map>

namespace catena::detail {

/// A rule's arrays. They follow the parameter when it moves to another device.
struct RuleState final : DeviceResident {
  void visit(Visitor& visitor) override {
    visitor("state", arrays);
    visitor("master", master);
  }

  std::map<std::string, Array, std::less<>> arrays;
  Array master;  // the float32 copy of a 16-bit parameter
};

}  // namespace catena::detail
