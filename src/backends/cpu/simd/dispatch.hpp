#pragma once

// Defines `name<float>()` and `name<double>()`, which return the table `name##_table<T>` of the best target that the
// processor supports. The first macro goes inside the per-target namespace, and the second under HWY_ONCE.

#define CATENA_TARGET_TABLES(name)                               \
  const auto* name##_of_float() { return &name##_table<float>; } \
  const auto* name##_of_double() { return &name##_table<double>; }

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names of templates
#define CATENA_DISPATCH_TABLES(Table, name)           \
  HWY_EXPORT(name##_of_float);                        \
  HWY_EXPORT(name##_of_double);                       \
  template <>                                         \
  const Table<float>& name<float>() {                 \
    return *HWY_DYNAMIC_DISPATCH(name##_of_float)();  \
  }                                                   \
  template <>                                         \
  const Table<double>& name<double>() {               \
    return *HWY_DYNAMIC_DISPATCH(name##_of_double)(); \
  }
// NOLINTEND(bugprone-macro-parentheses)
