// The CPU's elementwise kernels against scalar code: the math functions, the casts, the interpreter and random numbers.
#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "formula/schedule.hpp"
#include "formula/tape.hpp"
#include "kernels/random/philox.hpp"
#include "support/exact_angles.hpp"
#include "support/picks.hpp"

namespace catena::tests {
namespace {

// The largest error in units of the last place (ULP).
double worst_error(const Variable& y, const std::vector<long double>& exact) {
  const bool is_wide = y.dtype() == Dtype::float64;
  double worst = 0;
  for (std::size_t i = 0; const double found : values(y)) {
    const long double wanted = exact[i++];
    const long double rounded = is_wide ? static_cast<double>(wanted) : static_cast<double>(static_cast<float>(wanted));
    if (found == rounded || (std::isnan(found) && std::isnan(wanted))) continue;
    const int exponent = std::max(std::ilogb(wanted), is_wide ? -1022 : -126) - (is_wide ? 52 : 23);
    const auto error = static_cast<double>(std::ldexp(std::abs(found - wanted), -exponent));
    worst = std::isnan(error) ? HUGE_VAL : std::max(worst, error);
  }
  return worst;
}

// Numbers of every magnitude, many near 1, and the multiples of pi / 2 at which a careless reduction loses digits.
Array hard_arguments(Dtype dtype, std::uint64_t seed) {
  Generator generator(seed);
  const auto between = [&](double bound) {
    return Variable(random::uniform({4000}, {-bound, bound, Dtype::float64, {}, &generator}));
  };
  const Variable turns = F::floor(between(30000)) * (std::numbers::pi / 2);
  return F::concat({between(1.01), between(4), between(100), F::sinh(between(88)), F::pow(between(1), 9), turns}, 0)
      .array()
      .astype(dtype);
}

TEST(CpuMath, FunctionsStayWithinTheirStatedErrors) {
  struct Row {
    const char* name;
    Variable (*function)(const Variable&);
    long double (*exact)(long double);
    double float32_error;
    double float64_error;
  };
  const Row rows[] = {{"exp", F::exp, std::exp, 1.5, 1.5},       {"expm1", F::expm1, std::expm1, 2, 4},
                      {"log", F::log, std::log, 1.5, 1.5},       {"log1p", F::log1p, std::log1p, 1.5, 1.5},
                      {"log2", F::log2, std::log2, 1.5, 1.5},    {"log10", F::log10, std::log10, 2, 2},
                      {"sin", F::sin, exact_sin, 2, 3},          {"cos", F::cos, exact_cos, 2, 3},
                      {"tan", F::tan, exact_tan, 3.5, 4},        {"arcsin", F::arcsin, std::asin, 2.5, 3},
                      {"arccos", F::arccos, std::acos, 2, 3},    {"arctan", F::arctan, std::atan, 2, 3},
                      {"sinh", F::sinh, std::sinh, 2.5, 4},      {"cosh", F::cosh, std::cosh, 2, 2},
                      {"arctanh", F::arctanh, std::atanh, 2, 2}, {"floor", F::floor, std::floor, 0, 0}};
  for (const Dtype dtype : {Dtype::float32, Dtype::float64}) {
    const Array x = hard_arguments(dtype, 1);
    for (const Row& row : rows) {
      std::vector<long double> exact;
      for (const double value : values(x)) exact.push_back(row.exact(value));
      on_each_simd_target([&] {
        EXPECT_LE(worst_error(row.function(x), exact), dtype == Dtype::float32 ? row.float32_error : row.float64_error)
            << row.name << " " << dtype;
      });
    }
  }
}

TEST(CpuMath, FunctionsOfTwoArgumentsStayWithinTheirStatedErrors) {
  using Row =
      std::tuple<Variable (*)(const Variable&, const Variable&), long double (*)(long double, long double), double>;
  for (const Dtype dtype : {Dtype::float32, Dtype::float64}) {
    const Array x = hard_arguments(dtype, 1);
    const Array y = hard_arguments(dtype, 2).take(random::permutation(x.size()));
    const std::array given{values(x), values(y)};
    for (const Row& row : {Row(F::pow, std::pow, 1), Row(F::arctan2, std::atan2, 3), Row(F::fmod, std::fmod, 0)}) {
      std::vector<long double> exact(given[0].size());
      std::ranges::transform(given[0], given[1], exact.begin(), std::get<1>(row));
      on_each_simd_target([&] { EXPECT_LE(worst_error(std::get<0>(row)(x, y), exact), std::get<2>(row)) << dtype; });
    }
  }
}

TEST(CpuMath, WholePowersAndTheirLogarithmsAreExact) {
  on_each_simd_target([] {
    for (const Dtype dtype : {Dtype::float32, Dtype::float64}) {
      const Array binary = arange(-149, 128, 1, dtype);
      EXPECT_EQ(values(F::log2(F::pow(2, binary))), values(binary));
      const Array decimal = make_array<double>({1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10}).astype(dtype);
      EXPECT_EQ(values(F::log10(decimal)), values(arange(11)));
      EXPECT_EQ(values(F::pow(10, arange(11, dtype))), values(decimal));
      EXPECT_EQ(values(F::pow(floats({-3, 7}).astype(dtype), 7)), (Values{-2187, 823543}));
    }
  });
}

TEST(CpuMath, SimpleExponentsKeepTheSpecialCasesOfPow) {
  const Array x = floats({0, -0.0F, INFINITY, -INFINITY, NAN, -2, 3, 1e-25F, 1e25F, 1e-44F});
  for (const double exponent : {-2.0, -1.5, -1.0, -0.5, 0.0, 0.5, 1.0, 2.0, 3.0, 4.0}) {
    Values wanted = values(x);
    for (double& value : wanted) value = static_cast<float>(std::pow(value, exponent));
    EXPECT_TRUE(is_close(values(F::pow(x, exponent)), wanted)) << exponent;
  }
}

// The constructors of the two classes round one double at a time, by other code than the kernels'.
template <class Narrow>
void expect_casts_like_the_class() {
  std::vector<Narrow> all;
  std::vector<float> around;  // each value, the tie with the next one, and the floats on both sides of that tie
  for (unsigned bits = 0; bits < 65536; ++bits) {
    all.push_back(std::bit_cast<Narrow>(static_cast<std::uint16_t>(bits)));
    const auto value = static_cast<float>(all.back());
    const float next = bits % 32768 == 0x7bff && std::is_same_v<Narrow, Float16>
                           ? std::copysign(65536.0F, value)
                           : static_cast<float>(std::bit_cast<Narrow>(static_cast<std::uint16_t>(bits + 1)));
    const float tie = value + (next - value) / 2;
    around.insert(around.end(), {value, tie, std::nextafter(tie, 0.0F), std::nextafter(tie, 2 * tie), value * 70000});
  }
  Values widened;
  Values rounded;
  for (const Narrow value : all) widened.push_back(static_cast<float>(value));
  for (const float value : around) rounded.push_back(static_cast<float>(Narrow(static_cast<double>(value))));
  on_each_simd_target([&] {
    EXPECT_TRUE(is_close(values(make_array(all).astype(Dtype::float32)), widened, {0, 0}));
    EXPECT_TRUE(is_close(values(make_array(around).astype(dtype_of<Narrow>)), rounded, {0, 0}));
  });
}

TEST(CpuMath, CastsOfEverySixteenBitValue) {
  expect_casts_like_the_class<Float16>();
  expect_casts_like_the_class<BFloat16>();
}

// A random formula, together with its values for three lists of inputs.
struct RandomFormula {
  // Appends an operation on earlier terms, mostly the latest ones.
  void add_term() {
    const auto any = [&] {
      return terms[terms.size() - 1 - static_cast<std::size_t>(pick(0, pick(0, std::ssize(terms) - 1)))];
    };
    const auto add = [&, a = any(), b = any(), c = any(), d = any()](const auto& symbolic, const auto& scalar) {
      Values result(a.second.size());
      for (std::size_t i = 0; i < result.size(); ++i)
        result[i] = scalar(a.second[i], b.second[i], c.second[i], d.second[i]);
      terms.emplace_back(symbolic(a.first, b.first, c.first, d.first), result);
    };
    const auto add_both = [&](const auto& formula) { add(formula, formula); };
    using X = const Expr&;
    const std::function<void()> choices[] = {
        [&] { add_both([](const auto& a, const auto& b, const auto&... /*rest*/) { return a + b; }); },
        [&] { add_both([](const auto& a, const auto& b, const auto&... /*rest*/) { return a - b; }); },
        [&] { add_both([](const auto& a, const auto& b, const auto&... /*rest*/) { return a * b; }); },
        [&] {
          add([](X a, auto&... /*rest*/) { return -floor(-a); },
              [](double a, auto... /*rest*/) { return std::ceil(a); });
        },
        [&] {
          add([](X a, X b, X c, X /*d*/) { return minimum(maximum(a, b), c); },
              [](double a, double b, double c, double /*d*/) {
                return std::isnan(b) || std::isnan(c) ? NAN : std::min(std::max(a, b), c);
              });
        },
        [&] {
          add([](X a, X b, X c, X d) { return where(a < b, c, d); },
              [](double a, double b, double c, double d) { return a < b ? c : d; });
        },
        [&] {
          add([](X a, X b, X c, X d) { return where(a <= b, c, d); },
              [](double a, double b, double c, double d) { return a <= b ? c : d; });
        },
        [&] {
          add([](X a, X b, X c, X d) { return where(a == b, c, d); },
              [](double a, double b, double c, double d) { return a == b ? c : d; });
        }};
    choices[pick(0, std::ssize(choices) - 1)]();
  }

  std::vector<std::pair<Expr, Values>> terms;
};

RC_GTEST_PROP(CpuMath, TheInterpreterComputesAnyFormulaInPlace, ()) {
  const Array all = small_integers({3, one_of({5, 64, 1500})}, Dtype::float64) / 2;
  all[{0, 3}] = NAN;
  const auto size = static_cast<std::size_t>(all.shape()[1]);
  std::vector<Values> wanted;
  const ElementwiseKernel kernel("random", [&](const Expr& x, const Expr& y, const Expr& number) {
    RandomFormula formula{{{0, Values(size, 0)},
                           {1, Values(size, 1)},
                           {number, Values(size, 1.5)},
                           {x, values(all[0])},
                           {y, values(all[1])}}};
    for (std::int64_t left = pick(1, 14); left > 0; --left) formula.add_term();
    std::array<Expr, 3> results{0, 0, 0};
    for (Expr& result : results) {
      const auto& [term, computed] =
          wanted.empty() ? formula.terms.back() : *(formula.terms.begin() + pick(0, std::ssize(formula.terms) - 1));
      result = term;
      wanted.push_back(computed);
    }
    return results;
  });
  kernel.into({all[0], all[1], all[2]}, all[0], all[1], 1.5);
  for (int i = 0; const Values& expected : wanted)
    RC_ASSERT(static_cast<bool>(is_close(values(all[i++]), expected, {0, 0})));
}

TEST(CpuMath, ASingleInstructionGetsItsArgumentsInItsOwnOrder) {
  const ElementwiseKernel kernel(
      "choice", [](const Expr& a, const Expr& /*unused*/, const Expr& b) { return where(b < 2, 7, a); });
  EXPECT_EQ(values(kernel(floats({10, 20, 30}), floats({0, 0}, {2, 1}), floats({1, 2, 3}))),
            (Values{7, 20, 30, 7, 20, 30}));
}

TEST(CpuMath, AScheduleMergesStepsAndReusesSlots) {
  const auto relu6 = [](const Expr& x) { return where(x <= 0, 0, where(x >= 6, 6, x)); };
  EXPECT_EQ(detail::trace("relu6", relu6).schedule().instructions.size(), 1U);
  const auto chain = [](const Expr& x) { return exp(tanh(exp(tanh(exp(x)))) + x); };
  EXPECT_EQ(detail::trace("chain", chain).schedule().slots, 1U);
  // The root is slow and is needed twice, so the instruction for its reciprocal must not compute it again.
  const auto shared = [](const Expr& x) { return 1 / sqrt(x) + sqrt(x); };
  EXPECT_EQ(detail::trace("shared", shared).schedule().instructions[1].formula, detail::Formula::divide);
}

TEST(CpuMath, RandomNumbersFollowPhilox) {
  constexpr std::uint64_t seed = 0xfedcba9876543210;
  constexpr std::uint64_t start = 0xffffffe0;  // the counter carries into its second word
  Values uniform;
  Values normal;
  for (std::uint64_t block = start; uniform.size() < 70'000; ++block) {
    for (const std::uint32_t word : detail::philox(seed, block)) uniform.push_back(word * 0x1p-32);
  }
  for (std::size_t i = 0; i < uniform.size(); i += 2) {
    const double radius = std::sqrt(-2 * std::log1p(-uniform[i]));
    const double angle = 2 * std::numbers::pi * uniform[i + 1];
    normal.insert(normal.end(), {radius * std::cos(angle), radius * std::sin(angle)});
  }
  const auto drawn = [&](const auto& draw) {
    random::default_generator() = Generator(seed);
    random::default_generator().skip(start);
    return values(draw());
  };
  on_each_simd_target([&] {
    EXPECT_TRUE(is_close(drawn([] { return random::uniform({70'000}); }), uniform, 0x1p-24));
    EXPECT_TRUE(is_close(drawn([] { return random::normal({70'000}); }), normal, 4e-7));
    const auto others = [&] {
      return std::array{drawn([] { return F::dropout(ones({7, 10'001}), 0.3); }),
                        drawn([] { return random::permutation(40'000); })};
    };
    const auto fast = others();
    const FastKernels off(false);
    EXPECT_TRUE(fast == others());
  });
}

}  // namespace
}  // namespace catena::tests
