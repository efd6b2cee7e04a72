#include "support/picks.hpp"

#include <random>

namespace catena::tests {

#ifdef CATENA_WITH_RAPIDCHECK

std::int64_t pick(std::int64_t low, std::int64_t high) {
  return *rc::gen::resize(100, rc::gen::inRange(low, high + 1));
}

std::int64_t one_of(const std::vector<std::int64_t>& sizes) { return *rc::gen::elementOf(sizes); }
#else
namespace {

std::mt19937_64 picker;

}  // namespace

void try_cases(void (*property)()) {
  for (unsigned seed = 0; seed < 150 && !testing::Test::HasFailure(); ++seed) {
    picker.seed(seed);
    try {
      property();
    } catch (const std::exception& error) {
      ADD_FAILURE() << "case " << seed << ": " << error.what();
    }
  }
}

std::int64_t pick(std::int64_t low, std::int64_t high) {
  return low + static_cast<std::int64_t>(picker() % static_cast<std::uint64_t>(high - low + 1));
}

std::int64_t one_of(const std::vector<std::int64_t>& sizes) {
  return sizes[static_cast<std::size_t>(pick(0, std::ssize(sizes) - 1))];
}
#endif

std::vector<std::int64_t> pick_order(int ndim) {
  std::vector<std::int64_t> order;
  for (int axis = 0; axis < ndim; ++axis) order.insert(order.begin() + pick(0, axis), axis);
  return order;
}

Dtype pick_real() { return pick(0, 2) == 0 ? Dtype::float64 : Dtype::float32; }

Shape pick_shape() {
  Shape shape;
  for (std::int64_t axes = pick(1, 4); axes > 0; --axes) {
    const std::int64_t size = one_of({1, 2, 3, 5, 16, 17, 70, 300, 2100});
    shape.push_back(shape.total_size() * size <= 80'000 ? size : 1);
  }
  return shape;
}

Layout pick_layout(const Shape& shape) {
  Layout layout{.stored = {}, .steps = {}, .back = shape};
  for (const std::int64_t axis : pick_order(shape.ndim())) {
    const std::int64_t step = one_of({1, 1, 1, 1, 1, 2, -1});
    layout.back[axis] = layout.stored.ndim();
    layout.stored.push_back(shape[axis] * std::abs(step));
    layout.steps.emplace_back(Slice{.step = step});
  }
  return layout;
}

Array small_integers(const Shape& shape, Dtype dtype) { return random::randint(-4, 5, shape).astype(dtype); }

Array pick_array(const Shape& shape, Dtype dtype, const Device& device) {
  const Layout layout = pick_layout(shape);
  return layout.view(small_integers(layout.stored, dtype).to(device));
}

void expect_on_each_target(const std::function<Values()>& compute, const Values& wanted, double tolerance) {
  on_each_simd_target([&] { RC_ASSERT(static_cast<bool>(sums_are_close(compute(), wanted, tolerance))); });
}

}  // namespace catena::tests
