#pragma once

#include <catena/core/device.hpp>
#include <catena/core/dtype.hpp>
#include <memory>
#include <optional>

namespace catena {

class Serializer;
class Visitor;

namespace detail {

/// Where something was last moved to, if anywhere.
struct Placement {
  std::optional<Device> device = {};
  std::optional<Dtype> dtype = {};
};

struct Residents;

}  // namespace detail

/// Something with arrays that have to follow a model. It names them once, in `visit`; moving, cloning and saving are
/// walks over that method.
class DeviceResident {
 public:
  virtual ~DeviceResident() = default;

  /// Calls `visitor(name, member)` for each member. CATENA_MEMBERS writes it.
  virtual void visit(Visitor& visitor) = 0;

  /// Moves all state at any depth, with gradients and optimizer state. If it throws, nothing has changed.
  DeviceResident& to(const Device& device);
  /// Casts the floating-point state in the same way.
  DeviceResident& to(Dtype dtype);
  DeviceResident& to(const Device& device, Dtype dtype);

  /// Where, and in which dtype, to make new state: the target of the last move, or else the CPU and float32.
  Device device() const { return placement_.device.value_or(Device()); }
  Dtype dtype() const { return placement_.dtype.value_or(Dtype::float32); }

  /// Saves or loads what `visit` lists. For other state, list a member that has a `serialize` of its own.
  virtual void serialize(Serializer& serializer) final;

  /// A shallow copy of the whole object, or null. CATENA_MEMBERS writes it.
  virtual std::shared_ptr<DeviceResident> catena_copy() const { return nullptr; }

 protected:
  DeviceResident() = default;
  DeviceResident(const DeviceResident&) = default;
  DeviceResident& operator=(const DeviceResident&) = default;

 private:
  friend struct detail::Residents;

  detail::Placement placement_;
};

}  // namespace catena
