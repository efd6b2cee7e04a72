// What is checked of every row of the table in peer_cases.cpp.
#include "functions/peer_cases.hpp"

#include <algorithm>
#include <cmath>
#include <regex>

#include "support/layouts.hpp"
#include "support/weighted_sum.hpp"

namespace catena::tests {
namespace {

Values ranks_and_sizes(VariableSpan xs) {
  Values numbers;
  for (const Variable& x : xs) {
    numbers.push_back(x.ndim());
    for (const std::int64_t size : x.shape()) numbers.push_back(static_cast<double>(size));
  }
  return numbers;
}

class PeerCase : public testing::TestWithParam<std::string> {
 protected:
  Arrays inputs(Dtype dtype) const { return peer.inputs(dtype, tested_device()); }
  static Outputs call(const Variables& xs) { return peer_cases().at(GetParam())(xs); }
  Outputs call(const Arrays& arrays) const { return call(peer.variables(arrays)); }

  void expect_agreement(const Arrays& arrays, Dtype dtype, bool with_graph = false) const {
    const Variables xs = peer.variables(arrays);
    const Outputs ys = call(xs);
    ASSERT_EQ(ranks_and_sizes(ys), values(peer["shapes"]));
    for (const Variable& y : ys) {
      EXPECT_EQ(y.device(), tested_device());
      EXPECT_TRUE(!y.requires_grad() || y.dtype() == dtype) << y.dtype();
    }
    EXPECT_TRUE(sums_are_close(all_values(ys), values(peer["y"]), dtype)) << "values";
    EXPECT_TRUE(sums_are_close(all_values(pattern_gradients(ys, xs, with_graph)), values(peer["gx"]), dtype))
        << "gradients";
  }

  // Catena may be finite where the peer overflows or meets infinity less infinity, but a NaN has to show.
  void expect_like_the_peer(const Arrays& arrays, const Values& theirs, double extreme, Dtype dtype) const {
    Values own = all_values(call(arrays));
    const Values wanted = values(make_array(theirs).astype(dtype));
    for (std::size_t i = 0; i < std::min(own.size(), wanted.size()); ++i) {
      if (!std::isfinite(theirs[i]) && !std::isnan(extreme)) own[i] = wanted[i];
    }
    // Rounding an input of that size already moves the result by so much.
    const double magnitude = std::isfinite(extreme) ? std::max(std::abs(extreme), 1.0) : 1;
    EXPECT_TRUE(sums_are_close(own, wanted, magnitude * tolerance(dtype)));
  }

  // Returns whether it threw. The message has to start with the function's name.
  bool is_refused(Arrays arrays, int input, const Array& changed) const {
    if (input >= 0) arrays[input] = changed;
    try {
      all_values(call(arrays));
      return false;
    } catch (const Error& error) {
      const std::string name = GetParam().substr(0, GetParam().find("__"));
      const bool is_divergence = error.message().starts_with("kl_divergence: ") && std::isupper(name[0]) != 0;
      EXPECT_TRUE(error.message().starts_with(name + ": ") || error.message().starts_with(name + ' ') || is_divergence)
          << error.what();
      return true;
    }
  }

  const PeerFixture peer{GetParam()};
  const std::unique_ptr<Warnings> of_fallbacks = runs_on_the_host(GetParam()) ? std::make_unique<Warnings>() : nullptr;
  const std::unique_ptr<StrictDevices> no_fallback = of_fallbacks ? nullptr : std::make_unique<StrictDevices>();
};

TEST_P(PeerCase, ValuesAndGradients) {
  for (const Dtype dtype : floating_dtypes) {
    SCOPED_TRACE(dtype);
    on_each_simd_target([&] { expect_agreement(inputs(dtype), dtype); });
    SCOPED_TRACE("composite");
    const FastKernels off(false);
    expect_agreement(inputs(dtype), dtype, true);
  }
}

// Against the change of the first gradients along one direction.
TEST_P(PeerCase, SecondGradients) {
  if (GetParam().ends_with("kinks")) GTEST_SKIP() << "there are none at a kink";
  if (GetParam() == "batch_renormalization") GTEST_SKIP() << "its corrections change with x, but count as constants";
  const auto gradients_at = [&](double distance, Variables& xs) {
    xs = peer.variables(inputs(Dtype::float64));
    for (std::int64_t first = 0; const Variable& x : xs) {
      if (!x.requires_grad()) continue;
      x.array() += distance * pattern_like(x.array(), first);
      first += x.size();
    }
    // Through a product, the outputs' gradients depend on the inputs too.
    Outputs ys = call(xs);
    for (Variable& y : ys) y = y.requires_grad() ? y * y : y;
    return pattern_gradients(ys, xs, true);
  };
  constexpr double step = 1e-6;
  Variables xs;
  const Values above = all_values(gradients_at(step, xs));
  Values slopes = all_values(gradients_at(-step, xs));
  for (std::size_t i = 0; i < slopes.size(); ++i) slopes[i] = (above[i] - slopes[i]) / (2 * step);
  const Variables first = gradients_at(0, xs);
  EXPECT_TRUE(is_close(all_values(pattern_gradients(first, xs)), slopes, {1e-6, 0.01}));
}

TEST_P(PeerCase, StridedInputs) {
  for (const auto layout : {column_major, channels_last, backwards_with_gaps}) {
    expect_agreement(transformed(inputs(Dtype::float32), layout), Dtype::float32);
  }
}

// The functions that multiply under Autocast. All others must give the bits that they give without it.
bool is_autocast_product(const std::string& name) {
  return std::regex_match(name, std::regex("(.*convolution.*|matmul|batch_matmul|(bi)?linear|einsum|tensordot|"
                                           "simplified_dropconnect|n_step_.*|scaled_dot_product_attention)(__.*)?"));
}

TEST_P(PeerCase, UnderAutocast) {
  if (tested_device().name().starts_with("opencl")) GTEST_SKIP() << "its kernels for each dtype are tested above";
  const auto results = [&](const Arrays& arrays, Dtype autocast) {
    const Autocast scope(autocast);
    const Variables xs = peer.variables(arrays);
    const Outputs ys = call(xs);
    return std::pair(all_values(ys), all_values(pattern_gradients(ys, xs)));
  };
  const auto expect_close = [&](const Arrays& arrays) {
    const auto [y, gx] = results(arrays, Dtype::bfloat16);
    EXPECT_TRUE(sums_are_close(y, values(peer["y"]), Dtype::bfloat16)) << "values";
    EXPECT_TRUE(sums_are_close(gx, values(peer["gx"]), Dtype::bfloat16)) << "gradients";
  };
  const Arrays wide = inputs(Dtype::float32);
  const Arrays narrow = inputs(Dtype::bfloat16);
  expect_close(wide);
  expect_close(narrow);
  for (int i = 0; i < wide.size() && wide.size() > 1; ++i) {
    SCOPED_TRACE(testing::Message() << "input " << i << " has 16 bits");
    Arrays mixed = wide;
    mixed[i] = narrow[i];
    // The parameters of a normalization stay float32.
    if (i == 0 || GetParam().find("normalization") == std::string::npos) expect_close(mixed);
  }
  const auto expect_unchanged = [&](const Arrays& arrays) {
    const auto [y, gx] = results(arrays, Dtype::float32);
    EXPECT_TRUE(is_close(results(arrays, Dtype::bfloat16).first, y, 0));
    EXPECT_TRUE(is_close(results(arrays, Dtype::bfloat16).second, gx, 0));
  };
  expect_unchanged(inputs(Dtype::float64));
  if (!is_autocast_product(GetParam())) expect_unchanged(wide);
}

TEST_P(PeerCase, Extremes) {
  const Values extremes{std::nan(""), HUGE_VAL, -HUGE_VAL, 0, 100, -100, 800, -800};
  for (const Dtype dtype : {Dtype::float32, Dtype::float64}) {
    std::int64_t row = 0;
    for (const int input : peer["tried"].to_vector<int>()) {
      for (const double extreme : extremes) {
        SCOPED_TRACE(testing::Message() << dtype << ": " << extreme << " in input " << input);
        const Arrays arrays = inputs(dtype);
        arrays[input].reshape({-1})[0] = extreme;
        expect_like_the_peer(arrays, values(peer["extremes"][row++]), extreme, dtype);
      }
    }
  }
}

TEST_P(PeerCase, EmptyBatch) {
  if (!peer["empty"].defined()) GTEST_SKIP() << "it has no batch axis";
  const Values numbers = values(peer["empty"]);
  auto next = numbers.begin();
  const Variables xs = peer.variables(transformed(inputs(Dtype::float32), [&](Array x) {
    ++next;
    for (int axis = 0; axis < x.ndim(); ++axis) x = x.slice(axis, {0, static_cast<std::int64_t>(*next++)});
    return x;
  }));
  const Outputs ys = call(xs);
  EXPECT_TRUE(next == numbers.end() || ranks_and_sizes(ys) == Values(next, numbers.end()));
  for (const double gradient : all_values(pattern_gradients(ys, xs))) EXPECT_TRUE(std::isfinite(gradient));
}

// Some of these changes are allowed. The others must be refused in the function's own name.
TEST_P(PeerCase, WrongInputs) {
  const Arrays arrays = peer.inputs(Dtype::float32, Device());
  is_refused(transformed(arrays, [](const Array& x) { return x.astype(Dtype::int32); }), -1, {});
  for (int i = 0; i < arrays.size(); ++i) {
    SCOPED_TRACE(testing::Message() << "input " << i);
    const Array& x = arrays[i];
    const bool takes_any_device =
        GetParam() == "broadcast" || (GetParam() == "negative_sampling" && i == 3);  // the samples
    EXPECT_EQ(is_refused(arrays, i, x.to("native:2")), arrays.size() > 1 && !takes_any_device);
    is_refused(arrays, i, x.astype(Dtype::float64));
    is_refused(arrays, i, x[NewAxis{}]);
    is_refused(arrays, i, x[{Ellipsis{}, NewAxis{}}]);
    is_refused(arrays, i, x.reshape({-1})[0]);
    for (int axis = 0; axis < x.ndim(); ++axis) {
      is_refused(arrays, i, F::concat({x, x.slice(axis, {0, 1})}, axis).array());
      is_refused(arrays, i, x.slice(axis, {0, 0}));
    }
    // These only compute with their integers, or compare them. A count has no upper limit.
    const std::regex computes(
        "(accuracy|rotary|Bernoulli|Geometric|Poisson|bincount|bitwise|left_shift|remainder|floor_divide|polygamma|"
        "discrim).*");
    const bool looks_up = !std::regex_match(GetParam(), computes);
    EXPECT_TRUE(!is_integer(x.dtype()) || !looks_up ||
                (is_refused(arrays, i, x + 1000) && is_refused(arrays, i, x - 1000)));
  }
}

std::vector<std::string> peer_case_names() {
  std::vector<std::string> names;
  for (const auto& [name, function] : peer_cases()) names.push_back(name);
  return names;
}

INSTANTIATE_TEST_SUITE_P(Peers, PeerCase, testing::ValuesIn(peer_case_names()),
                         [](const auto& row) { return row.param; });

TEST(PeerCases, AreThoseOfTheFixtures) { EXPECT_EQ(peer_case_names(), PeerFixture::names()); }

}  // namespace
}  // namespace catena::tests
