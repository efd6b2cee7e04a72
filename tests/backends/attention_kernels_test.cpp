// The CPU's kernels for attention, against the composite definition and against closed forms.
#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "backends/composites.hpp"
#include "support/picks.hpp"

namespace catena::tests {
namespace {

// No mask, or one of bools or of floats. It may hide the last keys from all queries alike, as padding does.
Variable pick_attention_mask(std::int64_t queries, std::int64_t keys, Dtype dtype) {
  if (pick(0, 1) == 0) return {};
  const Variable terms = pick_array({one_of({1, queries}), keys}, dtype);
  const Variable is_visible =
      (terms != 0) & (Variable(arange(keys).to(terms.device())) < one_of({0, keys / 2, keys, keys}));
  return pick(0, 1) == 0 ? is_visible : F::where(is_visible, terms, -INFINITY);
}

RC_GTEST_PROP(CpuKernels, Attention, ()) {
  const std::int64_t queries = one_of({1, 3, 5, 16, 17, 50, 150});
  const std::int64_t keys = one_of({1, 7, 16, 50, 270, 531});
  const std::int64_t size = one_of({1, 8, 9, 20});
  const Shape heads = pick(0, 2) == 0 ? Shape{} : Shape{pick(1, 2), 2};
  const Dtype dtype = pick_real();
  const auto matrices = [&](std::int64_t rows, std::int64_t columns, bool is_shared) {
    Shape shape = heads;
    if (is_shared && !heads.empty()) shape[1] = 1;
    shape.push_back(rows);
    shape.push_back(columns);
    return pick_array(shape, dtype);
  };
  const F::AttentionOptions options{pick_attention_mask(queries, keys, dtype), pick(0, 2) > 0,
                                    one_of({0, 0, -20, 3, keys - queries}), 0.125, pick(0, 2) == 0 ? 0.25 : 0};
  const bool shares_keys = pick(0, 3) == 0;
  expect_fast_equals_composite(
      [&](const Variables& x) { return F::scaled_dot_product_attention(x[0], x[1], x[2], options); },
      {matrices(queries, size, false), matrices(keys, size, shares_keys),
       matrices(keys, one_of({1, 14, 16, 35}), shares_keys)},
      tolerance_of(dtype));
}

// Each query gives two keys the scores 0 and s, and only the second has a value. The result is its weight, sigmoid(s).
TEST(CpuKernels, AttentionWeightsKeepTheirDigitsDownToTheSmallestFloat) {
  const Array scores = (arange(0, 12000).astype(Dtype::float32) * -0.01).reshape({-1, 1});
  const Array keys = make_array(std::vector<float>{0, 1}).reshape({2, 1});
  const Values given = values(scores);
  on_each_simd_target([&] {
    const Values weights = values(F::scaled_dot_product_attention(scores, keys, keys));
    for (std::size_t i = 0; i < given.size(); ++i) {
      const double wanted = 1 / (1 + std::exp(-given[i]));
      ASSERT_NEAR(weights[i], wanted, wanted * (4e-7 - 1.4e-8 * given[i]) + std::numeric_limits<float>::min())
          << given[i];
    }
    EXPECT_EQ(weights.back(), 0);
  });
}

TEST(CpuKernels, SecondDerivativesOfAttentionKeepItsDropoutMask) {
  const Arrays inputs{random::normal({2, 6, 3}, {.dtype = Dtype::float64}),
                      random::normal({2, 5, 3}, {.dtype = Dtype::float64})};
  const auto attend = [](const Variables& x) {
    random::seed(3);
    return F::scaled_dot_product_attention(x[0], x[1], x[1], {.dropout = 0.4});
  };
  EXPECT_NO_THROW(check_backward(attend, inputs));
  EXPECT_NO_THROW(check_double_backward(attend, inputs));
}

// Key j has the score `slope * j` and the value j, so the weights are a geometric series. With a positive slope, each
// block of keys shrinks the weights of all earlier ones.
TEST(CpuKernels, AttentionRescalesEarlierKeysWhenTheScoresRise) {
  constexpr std::int64_t length = 700;
  const Array keys = arange(length).astype(Dtype::float32).reshape({-1, 1});
  for (const double slope : {-0.25, 0.0078125, 0.25, 300.0}) {
    Values wanted;
    for (std::int64_t query = 0; query < length; ++query) {
      double total = 0;
      double sum = 0;
      for (std::int64_t key = 0; key <= query; ++key) {
        const double weight = std::exp(slope * static_cast<double>(slope > 0 ? key - query : key));
        total += weight;
        sum += weight * static_cast<double>(key);
      }
      wanted.push_back(sum / total);
    }
    on_each_simd_target([&] {
      const Values found =
          values(F::scaled_dot_product_attention(ones({length, 1}) * slope, keys, keys, {.is_causal = true}));
      for (std::size_t i = 0; i < wanted.size(); ++i)
        ASSERT_NEAR(found[i], wanted[i], 2e-6 * wanted[i]) << slope << ", " << i;
    });
  }
}

// Padding on the left hides whole blocks of keys before the first that counts.
TEST(CpuKernels, AttentionIgnoresHiddenKeysThatAreNotFinite) {
  constexpr std::int64_t length = 300;
  constexpr std::int64_t padding = 250;
  const Array places = arange(length).astype(Dtype::float32).reshape({-1, 1});
  const Array keys = zeros({length, 1});
  keys[Slice{0, padding}] = NAN;
  keys[length - 1] = NAN;  // only the last query sees it
  const Variable is_visible = Variable(arange(length)) >= padding;
  for (const Variable& mask : {is_visible, F::where(is_visible, zeros({length}), -INFINITY)}) {
    on_each_simd_target([&] {
      const Values found =
          values(F::scaled_dot_product_attention(places, keys, places, {.mask = mask, .is_causal = true}));
      for (std::size_t i = 0; i < length - 1; ++i)
        ASSERT_NEAR(found[i], i < padding ? 0 : static_cast<double>(padding + i) / 2, 1e-4) << i;
      EXPECT_TRUE(std::isnan(found.back()));
    });
  }
}

// No key is hidden here, so the result is undefined, and must not pass for that of a query that sees nothing.
TEST(CpuKernels, AttentionGivesNaNIfAllScoresAreInfinite) {
  for (const double key : {-HUGE_VAL, HUGE_VAL}) {
    on_each_simd_target([&] {
      for (const double y :
           values(F::scaled_dot_product_attention(ones({20, 1}), ones({200, 1}) * key, ones({200, 1}))))
        ASSERT_TRUE(std::isnan(y)) << key;
    });
  }
}

}  // namespace
}  // namespace catena::tests
