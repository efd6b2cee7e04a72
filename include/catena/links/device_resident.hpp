#pragma once

#include <catena/core/device.hpp>
#include <catena/core/dtype.hpp>
#include <memory>
#include <optional>
#include <typeinfo>

namespace catena {

class Array;
class Serializer;
class Visitor;

namespace detail {

/// The device and the dtype that an object was last moved to. Each is empty if no move has set it.
struct Placement {
  std::optional<Device> device = {};
  std::optional<Dtype> dtype = {};

  bool operator==(const Placement&) const = default;
};

struct Residents;

}  // namespace detail

/// The base of links and of other objects whose arrays must follow a model to another device or dtype. A subclass lists
/// its members once, in `visit`. Moving, cloning, saving and loading all work through that method.
class DeviceResident {
 public:
  virtual ~DeviceResident() = default;

  /// Calls `visitor(name, member)` for each member. CATENA_MEMBERS generates this method.
  virtual void visit(Visitor& visitor) = 0;

  /// Moves all listed state to `device`, recursively, including gradients and optimizer state. If it throws, nothing
  /// has changed.
  DeviceResident& to(const Device& device);
  /// Casts all listed floating-point state to the floating-point `dtype`, recursively. In a 16-bit model, optimizer
  /// state and running statistics stay float32.
  DeviceResident& to(Dtype dtype);
  DeviceResident& to(const Device& device, Dtype dtype);
  /// Moves to the device of `like`, and casts to its dtype if that is floating-point.
  DeviceResident& to(const Array& like);
  /// Moves to the CPU.
  DeviceResident& to_cpu() { return to(Device()); }
  /// Moves to the GPU that `get_device(number)` returns.
  DeviceResident& to_gpu(int number = 0);

  ///@{
  /// The device and the dtype in which to create new state: those of the last `to`, or else the CPU and float32.
  Device device() const { return placement_.device.value_or(Device()); }
  Dtype dtype() const { return placement_.dtype.value_or(Dtype::float32); }
  ///@}

  /// Saves or loads the members that `visit` lists. It cannot be overridden: to save other state, list a member that
  /// has its own `serialize`.
  virtual void serialize(Serializer& serializer) final;

  /// Returns a shallow copy of the whole object for `clone`, or null if it cannot. CATENA_MEMBERS generates this
  /// method.
  virtual std::shared_ptr<DeviceResident> catena_copy() const { return nullptr; }
  /// Returns the most derived class that uses CATENA_MEMBERS or CATENA_LINK, or null. Those macros generate this
  /// method.
  virtual const std::type_info* catena_class() const { return nullptr; }

 protected:
  DeviceResident() = default;
  DeviceResident(const DeviceResident&) = default;
  DeviceResident& operator=(const DeviceResident&) = default;

  /// Override this to rebuild state that `visit` does not list. It runs once after each `to` that changes this object's
  /// placement, when all listed state is in place and the members' own `on_move` have run. If it throws, the move is
  /// undone, and each `on_move` that had started runs again for the old device and dtype.
  virtual void on_move() {}

 private:
  friend struct detail::Residents;

  /// Visits state that is not a member, such as that of a link's hooks.
  virtual void visit_attached(Visitor& /*visitor*/) {}

  detail::Placement placement_;
  int revision_ = 0;
};

}  // namespace catena
