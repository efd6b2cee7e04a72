#pragma once

#include <gtest/gtest.h>

#include "support/support.hpp"

#ifdef CATENA_WITH_RAPIDCHECK
#include <rapidcheck/gtest.h>
#else
// Without RapidCheck, which not every system packages, a property gets as many seeded cases, but none is shrunk.
#define RC_GTEST_PROP(suite, name, arguments)                    \
  void suite##name();                                            \
  TEST(suite, name) { ::catena::tests::try_cases(suite##name); } \
  void suite##name()
#define RC_ASSERT(...) ((__VA_ARGS__) ? void() : throw std::runtime_error(#__VA_ARGS__))
#endif

// Random choices for property tests.
namespace catena::tests {

#ifndef CATENA_WITH_RAPIDCHECK
void try_cases(void (*property)());
#endif

/// Both ends are included.
std::int64_t pick(std::int64_t low, std::int64_t high);
std::int64_t one_of(const std::vector<std::int64_t>& sizes);
std::vector<std::int64_t> pick_order(int ndim);
Dtype pick_real();
Shape pick_shape();

/// A view with its axes in any order, some with gaps and some backwards.
struct Layout {
  Array view(const Array& base) const { return base.view(steps).transpose(back); }

  Shape stored;
  std::vector<Index> steps;
  Ints back;
};
Layout pick_layout(const Shape& shape);

/// On the CPU. Their sums are exact in any order.
Array small_integers(const Shape& shape, Dtype dtype);
/// Small integers in any layout.
Array pick_array(const Shape& shape, Dtype dtype, const Device& device = tested_device());

/// Within a property: `compute` gives these values on every SIMD target.
void expect_on_each_target(const std::function<Values()>& compute, const Values& wanted, double tolerance = 0);

}  // namespace catena::tests
