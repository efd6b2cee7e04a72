#pragma once

#include <atomic>
#include <catena/links/device_resident.hpp>
#include <catena/links/parameter.hpp>
#include <memory>
#include <optional>
#include <vector>

namespace catena::detail {

struct ParameterBody final : VariableBody {
  ParameterBody() : VariableBody(Array()) { is_parameter = true; }

  std::optional<Initializer> initializer;  // none if it was made from an array
  // Where a lazy parameter will appear. Once it has an array, that counts.
  Device lazy_device;
  Dtype lazy_dtype = Dtype::float32;
  /// State that moves whenever the parameter does: that of its update rules.
  std::vector<std::weak_ptr<DeviceResident>> followers;
  /// The outermost link whose call last made sure that it lists the parameter.
  std::atomic<const void*> checked_for = nullptr;
  std::atomic<bool> warned = false;
};

ParameterBody& body_of(const Parameter& parameter);
/// A trainable parameter without an array.
Parameter make_parameter(std::optional<Initializer> initializer, const Device& device, Dtype dtype);
/// Runs an initializer in its own dtype, if it has one, and casts the result.
Array generate_as(const Initializer& initializer, const Shape& shape, const Device& device, Dtype dtype);
/// Where the innermost link that is running on this thread was moved to.
Placement running_placement();

}  // namespace catena::detail
