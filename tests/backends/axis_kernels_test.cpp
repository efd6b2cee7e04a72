// The CPU's kernels that work along an axis, at sizes that reach their blocks and threads, and in every layout.
#include <algorithm>
#include <numeric>

#include "backends/composites.hpp"

namespace catena::tests {
namespace {

RC_GTEST_PROP(CpuKernels, SoftmaxAndItsRelatives, ()) {
  const Array x = pick_array(pick_shape(), pick_real());
  const std::int64_t axis = pick(0, x.ndim() - 1);
  const std::vector<LayerFunction> functions{[&](const Variables& v) { return F::softmax(v[0], axis); },
                                             [&](const Variables& v) { return F::log_softmax(v[0], axis); },
                                             [&](const Variables& v) { return F::logsumexp(v[0], {.axis = axis}); }};
  expect_fast_equals_composite(functions[static_cast<std::size_t>(pick(0, std::ssize(functions) - 1))], {x},
                               tolerance_of(x.dtype()));
}

RC_GTEST_PROP(CpuKernels, ScansAndProducts, ()) {
  const Array x = pick_array(pick_shape(), pick_real());
  const std::int64_t axis = pick(0, x.ndim() - 1);
  expect_fast_equals_composite([&](const Variables& v) { return F::cumsum(v[0], axis); }, {x});
  if (x.size() > 5000) return;
  const bool only_last = pick(0, 1) == 0;
  expect_fast_equals_composite(
      [&](const Variables& v) { return only_last ? F::prod(v[0], {.axis = axis}) : F::cumprod(v[0], axis); },
      {x / 256 + 1}, tolerance_of(x.dtype()));
}

// The lines of x along an axis, as lists.
std::vector<Values> lines_of(const Variable& x, std::int64_t axis) {
  const Values all = values(F::moveaxis(x, axis, -1));
  std::vector<Values> lines;
  for (auto start = all.begin(); start != all.end(); start += x.shape()[axis])
    lines.emplace_back(start, start + x.shape()[axis]);
  return lines;
}

RC_GTEST_PROP(CpuKernels, CountingTheTrueElements, ()) {
  const Variable mask = Variable(pick_array(pick_shape(), Dtype::int32)) > pick(-9, 1);
  const std::int64_t axis = pick(0, mask.ndim() - 1);
  Values counts;
  for (const Values& line : lines_of(mask, axis)) counts.push_back(std::reduce(line.begin(), line.end()));
  RC_ASSERT(values(F::sum(mask, {.axis = axis})) == counts);
}

RC_GTEST_PROP(CpuKernels, SelectionAgreesWithAStableSort, ()) {
  const Array x = pick_array(pick_shape(), pick(0, 2) == 0 ? Dtype::int32 : pick_real());
  if (is_floating(x.dtype()) && pick(0, 2) == 0) x.slice(0, {.step = 3}).slice(-1, {.start = 1, .step = 50}).fill(NAN);
  const std::int64_t axis = pick(0, x.ndim() - 1);
  const std::int64_t k = std::min(one_of({1, 5, 33, 100, 2100}), x.shape()[axis]);
  const bool largest = pick(0, 1) == 0;
  std::vector<Values> first;
  Values maxima;
  for (Values& line : lines_of(x, axis)) {
    std::ranges::replace_if(line, [](double value) { return std::isnan(value); }, 99);
    Values order(line.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {},
                      [&](double i) { return std::pair(line[static_cast<std::size_t>(i)] * (largest ? -1 : 1), i); });
    first.emplace_back(order.begin(), order.begin() + k);
    maxima.push_back(static_cast<double>(std::ranges::max_element(line) - line.begin()));
  }
  RC_ASSERT(lines_of(F::top_k(x, k, {axis, largest}).second, axis) == first);
  expect_on_each_target([&] { return values(F::argmax(x, axis)); }, maxima);
}

TEST(CpuKernels, SortsNumbersThatDifferInAnyByte) {
  for (const Dtype dtype : {Dtype::float32, Dtype::float64}) {
    const Array x = F::sinh(random::normal({3000}, {.stddev = 20, .dtype = dtype})).array();
    x[Slice{0, 5}] = floats({0, -0.0F, 1e-44F, -INFINITY, INFINITY});
    Values sorted = values(x);
    std::ranges::sort(sorted);
    EXPECT_EQ(values(F::sort(x)), sorted);
  }
}

RC_GTEST_PROP(CpuKernels, LookupsInAnyLayout, ()) {
  const Variable x = leaf(pick_array(pick_shape(), Dtype::float32));
  const std::int64_t axis = pick(0, x.ndim() - 1);
  const bool per_element = pick(0, 1) == 0;
  Shape shape = x.shape();
  shape[axis] = pick(0, 1) == 0 ? shape[axis] : pick(1, 3);
  Shape along_axis{shape[axis]};
  along_axis.resize(x.ndim() - static_cast<int>(axis), 1);
  const Array indices = random::randint(0, x.shape()[axis], per_element ? shape : along_axis).to(x.device());
  const Variable y = per_element ? F::take_along_axis(x, indices, axis) : F::take(x, indices.reshape({-1}), axis);
  const Array gy = pick_array(shape, Dtype::float32);

  const std::vector<Values> table = lines_of(x, axis);
  const std::vector<Values> terms = lines_of(gy, axis);
  std::vector<Values> picked = lines_of(indices.broadcast_to(shape), axis);
  std::vector<Values> sums(table.size(), Values(table[0].size()));
  for (std::size_t line = 0; line < table.size(); ++line) {
    for (std::size_t i = 0; i < picked[line].size(); ++i) {
      const auto index = static_cast<std::size_t>(picked[line][i]);
      sums[line][index] += terms[line][i];
      picked[line][i] = table[line][index];
    }
  }
  RC_ASSERT(lines_of(y, axis) == picked);
  RC_ASSERT(lines_of(grad({y}, {x}, {.grad_outputs = {gy}})[0], axis) == sums);
}

TEST(CpuKernels, ABadIndexHasItsRowMajorPositionInAnyLayout) {
  const Array indices = labels({0, 7, 0, 0, 0, 0}).reshape({2, 3});
  EXPECT_ERROR(IndexError, F::take_along_axis(ones({3, 2}).transpose(), indices, 1), "position 1 is 7");
}

RC_GTEST_PROP(CpuKernels, ConnectionistTemporalClassification, ()) {
  const std::int64_t times = one_of({7, 20, 150});
  const Device device = tested_device();
  const Array t = random::randint(1, 4, {3, 3}).to(device);
  const F::CtcOptions options{make_array<std::int64_t>({times, 7, 6}).to(device), labels({3, 0, 2}).to(device),
                              F::Reduce::no};
  // With the larger scale, the probability of a path is far below the least double.
  const Array x = pick_array({times, 3, 5}, Dtype::float64) * one_of({1, 100});
  expect_fast_equals_composite(
      [&](const Variables& v) { return F::connectionist_temporal_classification(F::separate(v[0]), t, 0, options); },
      {x}, 1e-9);
}

}  // namespace
}  // namespace catena::tests
