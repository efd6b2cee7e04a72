// What the table of peer cases cannot show of the everyday and scientific functions.
#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>

#include "support/support.hpp"

namespace catena::tests {
namespace {

TEST(Numeric, MatricesAndGrids) {
  EXPECT_EQ(values(F::eye(2, {.columns = 3, .k = 1})), (Values{0, 1, 0, 0, 0, 1}));
  EXPECT_EQ(values(F::tri(3, {.columns = 2, .k = -1, .dtype = Dtype::int32})), (Values{0, 0, 1, 0, 1, 1}));
  EXPECT_EQ(values(F::linspace(1, 3, 5)), (Values{1, 1.5, 2, 2.5, 3}));
  EXPECT_EQ(values(F::linspace(1, 3, 4, {.endpoint = false})), (Values{1, 1.5, 2, 2.5}));
  EXPECT_EQ(F::linspace(0.1, 0.7, 50, {.dtype = Dtype::float64})[-1].item<double>(), 0.7);
  EXPECT_EQ(values(F::linspace(2, 3, 1)), Values{2});
  EXPECT_ERROR(IndexError, F::as_strided(zeros({4}), {2, 2}, {3, 1}), "as_strided");
  const Array x = floats({0, 2, 0, 0, 0, 3}, {2, 3});
  EXPECT_EQ(values(F::to_coo(x).data), (Values{2, 3}));
  EXPECT_EQ(values(F::to_coo(x).to_dense()), values(x));
}

template <class T>
void expect_shifts() {
  constexpr T width = 8 * sizeof(T);
  std::vector<T> x;
  std::vector<T> counts;
  std::vector<T> left;
  std::vector<T> right;
  for (const T value : {T{0}, T{5}, T{-5}, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()}) {
    for (const T count : {T{0}, T{1}, T{width - 1}, width, T{width + 1}, T{-1}, std::numeric_limits<T>::min()}) {
      const bool fits = count >= 0 && count < width;
      x.push_back(value);
      counts.push_back(count);
      left.push_back(fits ? value << count : 0);
      right.push_back(value >> (fits ? count : width - 1));
    }
  }
  on_each_simd_target([&] {
    EXPECT_EQ(F::left_shift(make_array(x), make_array(counts)).array().template to_vector<T>(), left);
    EXPECT_EQ(F::right_shift(make_array(x), make_array(counts)).array().template to_vector<T>(), right);
  });
}

TEST(Numeric, ShiftsByAnyCount) {
  expect_shifts<std::int32_t>();
  expect_shifts<std::int64_t>();
}

TEST(Numeric, Allclose) {
  EXPECT_TRUE(F::allclose(floats({100, INFINITY}), floats({100.0005F, INFINITY})));
  EXPECT_FALSE(F::allclose(floats({100}), floats({100.002F})));
  EXPECT_FALSE(F::allclose(floats({1}), floats({INFINITY})));
  EXPECT_FALSE(F::allclose(floats({NAN}), floats({NAN})));
  EXPECT_TRUE(F::allclose(floats({NAN, 1}), floats({NAN, 1.5}), {.atol = 0.5, .equal_nan = true}));
}

TEST(Numeric, MasksAndIndexArraysOnAnArray) {
  Array a = floats({1, -2, 3, -4, 5, -6}, {3, 2}).to(tested_device());
  const Array rows = labels({-1, 0}).to(a.device());
  EXPECT_EQ(values(a[a < 0]), (Values{-2, -4, -6}));
  EXPECT_EQ(values(a[rows]), (Values{5, -6, 1, -2}));
  Array copy = a[rows];
  copy += 100;
  a[a < 0] = 0;
  a[rows] += 1;
  EXPECT_EQ(values(a), (Values{2, 1, 3, 0, 6, 1}));
  EXPECT_ERROR(IndexError, values(a[labels({3}).to(a.device())]), "3");
  EXPECT_EQ(F::sum(a).item<float>(), 13);
}

TEST(Numeric, ABadMatrixIsNamed) {
  const Array batch = F::eye(2).broadcast_to({2, 3, 2, 2}).copy();
  batch[{1, 2, 1, 1}] = 0;
  EXPECT_ERROR(ValueError, F::inv(batch), "inv: ", "(1, 2)", "singular");
  EXPECT_ERROR(ValueError, F::solve(batch, ones({2})), "solve: ", "(1, 2)");
  EXPECT_ERROR(ValueError, F::solve_triangular(batch, ones({2})), "solve_triangular: ", "(1, 2)");
  EXPECT_ERROR(ValueError, F::cholesky(batch), "cholesky: ", "(1, 2)", "positive definite");
  EXPECT_EQ(values(F::det(batch)), (Values{1, 1, 1, 1, 1, 0}));
  EXPECT_EQ(values(F::pinv(batch)), values(batch));
  batch[{0, 1, 0, 0}] = NAN;
  EXPECT_ERROR(ValueError, F::svd(batch), "svd: ", "(0, 1)");
  EXPECT_ERROR(ValueError, F::eigh(batch), "eigh: ", "(0, 1)");
  EXPECT_EQ(values(F::slogdet(floats({0, 1, 1, 0}, {2, 2})).first), Values{-1});
}

// The lengths are powers of two, products of small primes, primes, and twice a prime.
TEST(Numeric, TransformsOfAnyLengthFollowTheDefinition) {
  random::seed(3);
  for (const std::int64_t n : {1, 2, 3, 16, 35, 64, 97, 128, 122, 330, 514, 1009, 1024, 2500, 4374}) {
    const Array x = random::normal({2, 5, n}, {.dtype = Dtype::float64});
    const Values re = values(x[{0, 4}]);
    const Values im = values(x[{1, 4}]);
    Values expected(2 * re.size());
    for (std::size_t k = 0; k < re.size(); k += 1 + re.size() / 40) {
      std::complex<double> sum;
      for (std::size_t j = 0; j < re.size(); ++j)
        sum += std::complex(re[j], im[j]) *
               std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(j * k % re.size()) / static_cast<double>(n));
      expected[k] = sum.real();
      expected[re.size() + k] = sum.imag();
    }
    for (const Dtype dtype : {Dtype::float64, Dtype::float32}) {
      SCOPED_TRACE(testing::Message() << n << ' ' << dtype);
      const Tolerance allowed(dtype == Dtype::float64 ? 1e-13 : 1e-5, std::sqrt(n));
      const Array own = x.astype(dtype).to(tested_device());
      const auto y = F::fft({own[0], own[1]});
      Values found = values(F::concat({y.first[4], y.second[4]}, 0));
      for (std::size_t k = 0; k < found.size(); ++k)
        found[k] = k % re.size() % (1 + re.size() / 40) == 0 ? found[k] : 0;
      EXPECT_TRUE(is_close(found, expected, allowed));
      EXPECT_TRUE(is_close(values(F::ifft(y).second), values(own[1]), {allowed.relative, 1}));
      EXPECT_TRUE(is_close(values(F::rfft(own).second),
                           values(F::fft({own, own * 0}).second[{Ellipsis{}, Slice{0, n / 2 + 1}}]), allowed));
      EXPECT_TRUE(is_close(values(F::irfft(F::rfft(own), n)), values(own), {allowed.relative, 1}));
    }
  }
}

TEST(Numeric, SpecialFunctionsAtTheEdgesOfTheirDomains) {
  const auto edges = [](Variable (*function)(const Variable&), std::initializer_list<float> xs) {
    return values(function(floats(xs)));
  };
  EXPECT_TRUE(is_close(edges(F::lgamma, {0, -2, INFINITY, NAN, 1}), {INFINITY, INFINITY, INFINITY, NAN, 0}));
  EXPECT_TRUE(is_close(edges(F::digamma, {-2, INFINITY, NAN}), {NAN, INFINITY, NAN}));
  EXPECT_TRUE(is_close(edges(F::erfinv, {-1, 1, 1.5, NAN, 0}), {-INFINITY, INFINITY, NAN, NAN, 0}));
  EXPECT_TRUE(is_close(edges(F::ndtri, {0, 1, -0.5, 1e-30F}), {-INFINITY, INFINITY, NAN, -11.464024688}));
  EXPECT_TRUE(is_close(edges(F::erfcx, {1e10F, INFINITY, -20}), {5.6418958e-11, 0, INFINITY}));
  EXPECT_TRUE(is_close(edges(F::log_ndtr, {-1000, 10, INFINITY, -INFINITY}),
                       {-500007.8267, -7.6198530e-24, 0, -INFINITY}, 2e-5));
}

// Boost computes the float64 results, and float32 has formulas of its own.
TEST(Numeric, SpecialFunctionsInFloat32FollowFloat64) {
  const auto expect = [](Variable (*function)(const Variable&), const Array& x, double tolerance) {
    const Array narrow = x.astype(Dtype::float32).to(tested_device());
    EXPECT_TRUE(is_close(values(function(narrow)), values(function(narrow.astype(Dtype::float64))), tolerance));
  };
  const auto spread = [](double low, double high) { return F::linspace(low, high, 4001, {.dtype = Dtype::float64}); };
  const Array tiny = F::exp(spread(-85, 0)).array();
  for (const Array& x : {spread(-1, 1), tiny, 1 - tiny}) expect(F::erfinv, x, 8e-7);
  for (const Array& x : {spread(0, 2), tiny, 2 - tiny}) expect(F::erfcinv, x, 8e-7);
  for (const Array& x : {spread(0, 16), tiny, 1 + tiny, 1 - tiny, 2 + tiny, 2 - tiny, 1 / (tiny + 1e-30)})
    expect(F::lgamma, x, 8e-7);
}

TEST(Numeric, LargerMatricesAndLabels) {
  random::seed(6);
  for (const int n : {5, 12, 13, 40}) {
    const Array a = random::normal({3, n, n}, {.dtype = Dtype::float64});
    const Array identity = F::eye(n, {.dtype = Dtype::float64}).broadcast_to(a.shape());
    EXPECT_TRUE(is_close(values(F::matmul(a, F::inv(a))), values(identity), {1e-10, 1}));
    EXPECT_TRUE(is_close(values(F::absolute(F::det(a))), values(F::prod(F::svd(a).s, {1})), 1e-10));
  }
  const F::UniqueResult found = F::unique(labels({4, 1, 4, 0, 1, 4}).to(tested_device()));
  EXPECT_EQ(values(F::concat({found.indices, found.inverse, found.counts}, 0)),
            (Values{3, 1, 0, 2, 1, 2, 0, 1, 2, 1, 2, 3}));
}

TEST(Numeric, ManyRowsPickAlongTheirLastAxis) {
  const Array x = arange(600).reshape({20, 30});
  const Array backwards = arange(29, 9, -1).broadcast_to({20, 20}).copy();
  EXPECT_EQ(values(F::take_along_axis(x, backwards, 1)), values(x[{Slice{}, Slice{29, 9, -1}}]));
  backwards[{19, 3}] = 30;
  EXPECT_ERROR(IndexError, F::take_along_axis(x, backwards, 1), "position 383 is 30");
}

TEST(Numeric, BilinearFiltersAndHuffmanTrees) {
  const auto filter = [](const Initializer& initializer) {
    return values(Parameter(initializer, {2, 2, 4}).array()[0]);
  };
  EXPECT_EQ(filter(initializers::UpsamplingDeconvFilter()), (Values{0.25, 0.75, 0.75, 0.25, 0, 0, 0, 0}));
  EXPECT_EQ(filter(initializers::DownsamplingConvFilter()), (Values{0.125, 0.375, 0.375, 0.125, 0, 0, 0, 0}));
  // With zero weights, each step of a path costs log(2).
  L::BinaryHierarchicalSoftmax out(1, L::BinaryHierarchicalSoftmax::create_huffman_tree({5, 1, 20, 2}));
  out.W.array().fill(0);
  for (const auto& [word, depth] : {std::pair(0, 2), {1, 3}, {2, 1}, {3, 3}})
    EXPECT_NEAR(out(ones({1, 1}), labels({word})).item<double>(), depth * std::numbers::ln2, 1e-6);
}

// The second box covers 2/3 of its union with the first, and 3/7 of that with the third.
TEST(Suppression, DropsBoxesThatOverlapABetterOne) {
  const Array boxes = floats({0, 0, 10, 1, 12, 1, 2, 0, 6, 0, 16, 1, 30, 0, 31, 1}, {4, 4});
  const Array scores = floats({0.9F, 0.8F, 0.7F, 0.95F});
  EXPECT_EQ(values(F::non_maximum_suppression(boxes, scores)), (Values{3, 0, 2}));
  EXPECT_EQ(values(F::non_maximum_suppression(boxes, scores, {.iou_threshold = 0.7})), (Values{3, 0, 1, 2}));
  EXPECT_EQ(values(F::non_maximum_suppression(boxes, scores, {.score_threshold = 0.75})), (Values{3, 0}));
  EXPECT_EQ(values(F::non_maximum_suppression(boxes, scores, {.limit = 1})), Values{3});
  EXPECT_ERROR(ShapeError, F::non_maximum_suppression(boxes, floats({1})), "non_maximum_suppression");
  EXPECT_ERROR(ValueError, F::non_maximum_suppression(boxes, scores * std::nan("")), "NaN");
}

}  // namespace
}  // namespace catena::tests
