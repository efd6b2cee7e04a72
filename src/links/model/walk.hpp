#pragma once

#include <algorithm>
#include <catena/links/link.hpp>
#include <unordered_set>
#include <vector>

namespace catena::detail {

/// A set of addresses that needs no heap for a small model.
class Seen {
 public:
  /// Adds an address, and returns whether it was new.
  bool insert(const void* address) {
    if (std::ranges::find(few_, address) != few_.end()) return false;
    if (few_.size() == in_place) return many_.insert(address).second;
    few_.push_back(address);
    return true;
  }

 private:
  static constexpr int in_place = 32;

  SmallVector<const void*, in_place> few_;
  std::unordered_set<const void*> many_;
};

/// Gives the library access to the private members of DeviceResident. A "resident" is any object that holds arrays and
/// moves as a whole, such as a link or an optimizer's state.
struct Residents {
  static Placement& placement(DeviceResident& resident) noexcept { return resident.placement_; }
  static void visit(DeviceResident& resident, Visitor& visitor) {
    resident.visit(visitor);
    resident.visit_attached(visitor);
  }
  /// A number that rises when a resident is loaded, or its hooks change. A static graph then records again.
  static int& revision(DeviceResident& resident) noexcept { return resident.revision_; }
  static void on_move(DeviceResident& resident) { resident.on_move(); }
  static void move(DeviceResident& root, const Placement& target);

  /// Returns the parent's device and dtype, each only if the child has none of its own.
  static Placement inherited(DeviceResident& parent, DeviceResident& child) noexcept {
    return {child.placement_.device ? std::nullopt : parent.placement_.device,
            child.placement_.dtype ? std::nullopt : parent.placement_.dtype};
  }
};

/// A visitor that enters each resident once.
class Walk : public Visitor {
 public:
  using Visitor::Visitor;

  void run(const DeviceResident& root) { on_resident(const_cast<DeviceResident&>(root)); }

 protected:
  /// Runs before a resident's members are visited, and returns whether to visit them.
  virtual bool enter(DeviceResident& /*resident*/) { return true; }
  virtual void leave(DeviceResident& /*resident*/) {}
  bool is_new(const void* address) { return seen_.insert(address); }

  void on_resident(DeviceResident& resident) final {
    if (!is_new(&resident) || !enter(resident)) return;
    Residents::visit(resident, *this);
    leave(resident);
  }

 private:
  Seen seen_;
};

/// A visitor of what a model stores: it skips transient residents, and knows which resident owns each member.
class StoredMembers : public Visitor {
 public:
  using Visitor::Visitor;

  void on_resident(DeviceResident& resident) final {
    if (is_transient() || !enters(resident)) return;
    owners_.push_back(&resident);
    Residents::visit(resident, *this);
    owners_.pop_back();
  }

 protected:
  /// By default a tied resident is entered under each of its paths, and only a cycle is cut.
  virtual bool enters(DeviceResident& resident) { return std::ranges::find(owners_, &resident) == owners_.end(); }
  /// The member's path without the leading slash.
  std::string key() const { return path().substr(1); }
  DeviceResident& owner() const { return *owners_.back(); }

 private:
  std::vector<DeviceResident*> owners_;
};

}  // namespace catena::detail
