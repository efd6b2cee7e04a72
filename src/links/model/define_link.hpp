// The definitions that a class with CATENA_DETAIL_LINK needs in its source file.
#pragma once

#include <catena/links/link.hpp>

// NOLINTBEGIN(bugprone-macro-parentheses)
#define CATENA_DEFINE_LINK(Class) \
  std::shared_ptr<DeviceResident> Class::catena_copy() const { return detail::copy_resident(*this); }

/// Also defines `visit`, as CATENA_MEMBERS would.
#define CATENA_DEFINE_MEMBERS(Class, ...)                                                            \
  void Class::visit(Visitor& visitor) { detail::visit_members(visitor, #__VA_ARGS__, __VA_ARGS__); } \
  CATENA_DEFINE_LINK(Class)
// NOLINTEND(bugprone-macro-parentheses)
