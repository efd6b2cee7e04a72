// Exports every function in every dtype that it takes, and saves Catena's results on ordinary, tiny, huge and special
// values. tests/interop/check_onnx.py compares ONNX Runtime's with them.
#include <algorithm>
#include <cmath>
#include <filesystem>
#include <limits>
#include <map>

#include "functions/peer_cases.hpp"
#include "support/support.hpp"

namespace catena::tests {
namespace {

constexpr double endless = std::numeric_limits<double>::infinity();

struct SweptCase {
  std::string name;
  /// Floats take the swept dtype and values. The others are indices and masks, and stay as they are.
  Arrays inputs;
  std::function<Outputs(const Variables&)> function;
};

template <class List>
Variables variables_of(const List& list) {
  Variables variables;
  for (const auto& item : list) variables.push_back(item);
  return variables;
}

// Powers of 2 and of 10 across the range of float64, and a fine grid where functions change their methods.
Array ladder() {
  Values rungs{0, endless, -endless, std::nan("")};
  for (const double sign : {1, -1}) {
    for (int n = -300; n <= 300; n += std::abs(n) > 40 ? 20 : 1) rungs.push_back(sign * std::pow(10, n));
    for (int n = -30; n <= 60; ++n) rungs.push_back(sign * std::ldexp(1, n));
    for (int n = 1; n < 220; ++n) rungs.push_back(sign * n / 8);
    for (const double rung : {0.999, 0.9999999, 80.0, 89.0, 700.0, 710.2}) rungs.push_back(sign * rung);
  }
  return make_array(rungs);
}

// The results of those functions that take x's dtype.
Outputs where_defined(std::initializer_list<std::function<Variable()>> functions) {
  Variables ys;
  for (const auto& function : functions) {
    try {
      ys.push_back(function());
    } catch (const DtypeError&) {
      continue;
    }
  }
  return ys;
}

// clang-format off
#define TRY(...) [&] { return __VA_ARGS__; }

Outputs with_number(const Variable& x, Scalar c) {
  const double real = c.to_double();
  return where_defined({
      TRY(x + c), TRY(x - c), TRY(c - x), TRY(x * c), TRY(x / c), TRY(c / x), TRY(F::pow(x, c)), TRY(F::pow(c, x)),
      TRY(x == c), TRY(x != c), TRY(x < c), TRY(x <= c), TRY(c < x), TRY(c <= x), TRY(F::where(x > 0, x, c)),
      TRY(F::where(x > 0, c, x)), TRY(F::pad(x, {{1, 2}}, {.constant_values = c})), TRY(F::leaky_relu(x, real)),
      TRY(F::elu(x, real)), TRY(-(-x + c)), TRY(-(-x - c)), TRY(-(-x / c)),
       TRY(F::clip(x, -std::abs(real), std::abs(real)))});
}

Outputs with_eps(const Variable& x, double eps) {
  const Variable row = x[0];
  return {F::layer_normalization(x, {}, {}, eps), F::rms_normalization(x, {}, eps), F::normalize(x, {.eps = eps}),
          F::fixed_batch_normalization(x, {}, {}, row * 0.5, F::absolute(row), {.eps = eps}), F::softplus(x, eps)};
}

Outputs primitives(const Variable& x) {
  return {F::exp(x), F::expm1(x), F::log(x), F::log1p(x), F::log2(x), F::log10(x), F::sqrt(x), F::erf(x), F::erfc(x),
          F::sigmoid(x), F::tanh(x), F::sin(x), F::cos(x), F::tan(x), F::arcsin(x), F::arccos(x), F::arctan(x),
          F::sinh(x), F::cosh(x), F::arctanh(x), F::softplus(x), F::gelu(x), F::gelu_tanh(x), F::silu(x), F::elu(x)};
}

Outputs of_any_dtype(const Variable& x) {
  const Variable y = F::flip(x, 1);
  const Variable none = x[{Slice{}, Slice{0, 0}}];
  return where_defined({
      TRY(-x), TRY(x + y), TRY(x - y), TRY(x * y), TRY(x / y), TRY(x == y), TRY(x != y), TRY(x < y), TRY(x <= y),
      TRY(x & y), TRY(x | y), TRY(x ^ y), TRY(~x), TRY(F::where(x < y, x, y)), TRY(F::max(x, {.axis = 1})),
      TRY(F::min(x, {0, true})), TRY(F::argmax(x, 1)), TRY(F::argmin(x, 0)), TRY(F::sum(x, {.axis = 0})),
      TRY(F::sum(x[{0, 0}])), TRY(F::argmax(x[{0, 0}])), TRY(F::sum(none, {.axis = 1})), TRY(F::mean(none, {.axis = 1})),
      TRY(F::softmax(none)), TRY(F::linear(none, none, x[{Slice{}, 0}])), TRY(F::matmul(none, none, {.transb = true})),
      TRY(x[Slice{-9, {}, -1}]), TRY(F::concat({none, x}))});
}

Outputs windows_at_the_edge(const Variable& x) {
  return {F::average_pooling_2d(x, {.ksize = 2, .pad = 2}), F::max_pooling_2d(F::pad(x, {{0, 0}, {0, 0}, {1, 1}, {1, 1}}), {.ksize = 3})};
}

#undef TRY
// clang-format on

Outputs casts(const Variable& x) {
  Variables ys;
  for (const Dtype to : all_dtypes) {
    // ONNX does not define the cast of a float that int64 cannot hold.
    const bool needs_bounds = is_floating(x.dtype()) && is_integer(to);
    const Variable bounded = needs_bounds ? F::where(F::absolute(x) < 1e18, x, 0) : x;
    if (to != Dtype::bfloat16) ys.push_back(F::cast(bounded, to));
  }
  return ys;
}

std::vector<SweptCase> swept_cases() {
  std::vector<SweptCase> cases;
  for (const auto& [name, function] : peer_cases()) {
    if (name == "softmax_cross_entropy__soft_smoothed") continue;  // the case itself takes an input's array()
    cases.push_back({name, PeerFixture(name).inputs(Dtype::float64, Device()), function});
  }
  const auto add = [&](const std::string& name, const Array& input, const auto& function) {
    cases.push_back({name, {input}, [function](const Variables& x) -> Outputs { return function(x[0]); }});
  };
  const Array matrix = make_array({0.5, -1.25, 2.0, 1.0, -0.75, 1.5, 0.0, -2.0, 1.75, 1.0, -1.0, 0.25}, {3, 4});
  const Scalar numbers[] = {0,    1,     -3,    0.1,  100,  70000,  1 + 1e-10, (std::int64_t{1} << 53) + 1,
                            1e-9, 1e-30, 1e-60, 1e30, 1e60, endless};
  for (int i = 0; const Scalar c : numbers)
    add("number_" + std::to_string(i++), matrix, [c](const Variable& x) { return with_number(x, c); });
  for (int i = 0; const double eps : {1e-30, 1e-12, 0.1, 1e6})
    add("eps_" + std::to_string(i++), matrix, [eps](const Variable& x) { return with_eps(x, eps); });
  add("primitives", ladder(), primitives);
  add("whole_logarithms", ladder(), [](const Variable& x) {
    const Variable clean = F::where(x > 1e-30, x, 1);
    return Outputs{F::cast(F::log2(F::clip(clean, 0, 1e30)) == 29, Dtype::int8), F::log10(clean) == 3};
  });
  add("scaled_products", matrix, [](const Variable& x) {
    return Outputs{-F::matmul(x * 0.1, x, {.transb = true}), -(F::matmul(x, x, {.transa = true}) / 0.3)};
  });
  add("rounded_between", matrix,
      [](const Variable& x) { return -F::cast(F::cast(x, Dtype::float16), Dtype::float32); });
  add("weight_standardization", matrix, [matrix](const Variable& x) {
    L::Linear link(4, 3, {.nobias = true});
    link.W.set_array(matrix.astype(Dtype::float32));
    link.to(is_floating(x.dtype()) ? x.dtype() : Dtype::float32);
    link.add_hook(link_hooks::WeightStandardization());
    return link(x);
  });
  add("any_dtype", matrix, of_any_dtype);
  add("casts", matrix, casts);
  add("windows_at_the_edge", matrix.reshape({1, 1, 3, 4}), windows_at_the_edge);
  add("wide_statistics", matrix, [](const Variable& x) {
    const Dtype wide = x.dtype() == Dtype::float64 ? x.dtype() : Dtype::float32;
    return F::fixed_batch_normalization(x, {}, {}, full({4}, 1e5, wide), full({4}, 1e10, wide));
  });
  return cases;
}

// The cases that cannot be exported, by a part of the message, which names the operation.
// clang-format off
const std::map<std::string, std::string>& refused_cases() {
  static const auto cases = [] {
    std::map<std::string, std::string> parts{
        {"MultivariateNormal", "'solve_triangular'"}, {"Normal__quantiles", "'ndtri'"}, {"diag", "'place'"}, {"decorrelated_batch_normalization", "'inverse_root'"},
        {"max_pooling_2d__indices", "'return_indices'"}, {"simplified_dropconnect", "'dropout'"}};
    for (const char* name : {"Beta", "Chisquare", "Dirichlet", "Gamma", "Gumbel", "Poisson"}) parts[name] = "'lgamma'";
    for (const char* name : {"hessian", "jacobian", "jvp"}) parts[name] = "that no function made";
    for (const std::string name : {
        "accuracy", "accuracy__ignoring", "batch_normalization",
        "batch_normalization__axis", "binary_accuracy", "classification_summary", "classification_summary__options",
        "connectionist_temporal_classification", "connectionist_temporal_classification__extremes",
        "connectionist_temporal_classification__lengths", "f1_score", "get_item__apart",
        "get_item__array", "get_item__arrays", "get_item__inner_mask", "get_item__mask", "get_item__position", "hinge",
        "hinge__l2", "im2col", "im2col__options", "pad_sequence", "pad_sequence__options", "permutate__inv", "precision",
        "put_along_axis", "put_along_axis__replace", "r2_score", "r2_score__raw", "recall", "scatter_add", "scatter_add__slice", "softmax_cross_entropy",
        "softmax_cross_entropy__by_batch", "softmax_cross_entropy__ignoring", "softmax_cross_entropy__smoothed",
        "softmax_cross_entropy__weights", "sum_to", "unpooling_1d",
        "unpooling_2d__outsize", "unpooling_nd", "batch_det", "batch_inv", "batch_renormalization", "bincount",
        "bitwise_and", "cholesky", "cholesky__batch", "det", "digamma", "eigh", "erfcinv", "erfinv", "inv",
        "left_shift", "lgamma", "local_convolution_2d", "lstsq", "ndtri", "nonzero", "pinv", "pinv__wide",
        "polygamma", "qr", "qr__wide", "roi_average_align_2d",
        "roi_average_align_2d__ratio", "roi_average_pooling_2d", "roi_max_align_2d", "roi_max_pooling_2d",
        "roi_pooling_2d", "searchsorted", "segment_max", "slogdet", "solve", "solve__vector", "solve_triangular", "svd",
        "svd__wide", "unique__kinks", "zeta"})
      parts[name] = "'" + name.substr(0, name.find("__")) + "'";
    return parts;
  }();
  return cases;
}
// clang-format on

// The first is for the example. Each float is multiplied by one of these.
Values scales_for(Dtype dtype) {
  if (dtype == Dtype::float16) return {1, -6, 30, 1e-2, -1e-4, 1e4};
  if (dtype == Dtype::float64) return {1, -6, 30, 1e-5, -1e-20, 1e-200, 1e5, -1e60, 1e200};
  if (is_floating(dtype)) return {1, -6, 30, 1e-4, -1e-10, 1e-30, 1e4, -1e12, 1e30};
  return {1, 3, -50, 12345, 987654321, 1.234567e18};
}

// Each set of inputs is followed by some that differ from it by a few roundings, which show how far a result can be
// trusted.
constexpr int group_size = 6;

class OnnxSweep : public testing::TestWithParam<Dtype> {
 protected:
  static Arrays scaled(const SweptCase& row, double scale) {
    Arrays inputs = row.inputs;
    for (Array& x : inputs) {
      if (!is_floating(x.dtype())) continue;
      x = (x * scale).astype(GetParam());
      if (GetParam() == Dtype::int64) x = x + 1;  // so that no float64 holds it
    }
    return inputs;
  }

  static std::vector<Arrays> input_sets(const SweptCase& row) {
    std::vector<Arrays> sets;
    for (const double scale : scales_for(GetParam())) sets.push_back(scaled(row, scale));
    for (const double special : {0.0, endless, -endless, std::nan("")}) {
      const Arrays inputs = scaled(row, 1);
      const auto* first = std::ranges::find_if(inputs, [](const Array& x) { return is_floating(x.dtype()); });
      if (first == inputs.end() || first->size() < 2) continue;
      first->reshape({-1}).slice(0, {1, 2}).fill(special);
      sets.push_back(inputs);
    }
    return sets;
  }

  Arrays nudged(Arrays inputs) {
    static const std::map<std::int64_t, double> steps{{2, 0x1p-9}, {4, 0x1p-21}, {8, 0x1p-50}};  // by item size
    for (Array& x : inputs) {
      if (!is_floating(x.dtype())) continue;
      const double step = steps.at(itemsize(x.dtype()));
      const Array factors = random::uniform(x.shape(), {1 - step, 1 + step, Dtype::float64, Device(), &generator_});
      x = (x.astype(Dtype::float64) * factors).astype(x.dtype());
    }
    return inputs;
  }

  // Nothing if Catena does not take those inputs.
  static Variables results(const SweptCase& row, const Arrays& inputs) {
    try {
      return row.function(variables_of(inputs));
    } catch (const Error&) {
      return {};
    }
  }

  void save_runs(const SweptCase& row, const std::string& path) {
    generator_ = Generator(7);
    std::map<std::string, std::vector<Variable>> columns;
    for (const Arrays& inputs : input_sets(row)) {
      const Variables exact = results(row, inputs);
      for (int member = 0; !exact.empty() && member < group_size; ++member) {
        Variables ys = member == 0 || !is_floating(GetParam()) ? exact : results(row, nudged(inputs));
        if (ys.empty()) ys = exact;
        for (int i = 0; i < ys.size(); ++i) columns["output_" + std::to_string(i)].push_back(ys[i]);
      }
      for (int i = 0; !exact.empty() && i < inputs.size(); ++i)
        columns["input_" + std::to_string(i)].emplace_back(inputs[i]);
    }
    std::map<std::string, Array> arrays;
    for (const auto& [name, column] : columns) {
      const Array all = F::stack(column).array();
      arrays[name] = all.dtype() == Dtype::bfloat16 ? all.astype(Dtype::float32) : all;
    }
    save_arrays(path, arrays);
  }

  // The message, or nothing if the model was written.
  static std::string refusal(const SweptCase& row, const Arrays& example, const std::string& path) {
    try {
      detail::export_onnx(path,
                          [&](const std::vector<Variable>& x) -> Variables { return row.function(variables_of(x)); },
                          nullptr, {example.begin(), example.end()}, {.dynamic_batch = false});
      return "";
    } catch (const ValueError& error) {
      return error.what();
    }
  }

  static void expect_to_come_back(const std::string& path, const Arrays& example, const Variables& ys) {
    const std::vector<Variable> again = onnx::import_model(path)(std::vector<Variable>(example.begin(), example.end()));
    ASSERT_EQ(std::ssize(again), ys.size()) << path;
    for (int i = 0; const Variable& y : again) {
      EXPECT_EQ(std::pair(y.shape(), y.dtype()), std::pair(ys[i].shape(), ys[i].dtype())) << path << ", output " << i;
      const Dtype least_exact =
          is_floating(GetParam()) && itemsize(GetParam()) < itemsize(y.dtype()) ? GetParam() : y.dtype();
      EXPECT_TRUE(sums_are_close(values(y), values(ys[i]), is_floating(y.dtype()) ? tolerance(least_exact) : 0))
          << path << ", output " << i;
      ++i;
    }
  }

  Generator generator_{7};
};

TEST_P(OnnxSweep, ExportsAndImportsEachFunctionOrRefusesIt) {
  const OutputFolder folder;
  const EvalMode evaluating;
  std::filesystem::create_directories(folder / "sweep");
  int exported = 0;
  for (const SweptCase& row : swept_cases()) {
    const Arrays example = scaled(row, 1);
    const Variables ys = results(row, example);
    if (ys.empty()) continue;
    const std::string stem = folder / ("sweep/" + row.name + "." + std::string(to_string(GetParam())));
    const std::string message = refusal(row, example, stem + ".onnx");
    if (message.find("bfloat16") != std::string::npos && GetParam() == Dtype::bfloat16) continue;
    const auto refused = refused_cases().find(row.name);
    EXPECT_TRUE(refused == refused_cases().end() ? message.empty() : message.find(refused->second) != std::string::npos)
        << row.name << ": " << message;
    if (!message.empty()) continue;
    expect_to_come_back(stem + ".onnx", example, ys);
    save_runs(row, stem + ".npz");
    ++exported;
  }
  EXPECT_GT(exported, 0);
}

INSTANTIATE_TEST_SUITE_P(Dtypes, OnnxSweep, testing::ValuesIn(all_dtypes),
                         [](const auto& row) { return std::string(to_string(row.param)); });

}  // namespace
}  // namespace catena::tests
