// Every kind of kernel passes through `launch`, which reports its arrays and raises the versions of those it writes.
#include "kernels/launch.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <catena/links/quantize.hpp>
#include <map>
#include <regex>
#include <set>

#include "backends/families.hpp"
#include "backends/gpu/dry_driver.hpp"
#include "kernels/matmul.hpp"
#include "kernels/reduction.hpp"
#include "support/support.hpp"

namespace catena::tests {
namespace {

using detail::KernelCall;
using detail::storage_of;

// Keeps the calls of its scope. Their scalars are valid only during each launch.
struct LaunchLog final : detail::KernelObserver {
  void before(const KernelCall& call) override {
    if (inspect) inspect(call);
  }
  void after(const KernelCall& call) override { calls.push_back(call); }

  std::function<void(const KernelCall&)> inspect;
  std::vector<KernelCall> calls;
  detail::ScopedValue<KernelObserver*> scope{detail::thread_context.kernel_observer, this};
};

std::vector<std::string> kinds_launched_by(const std::function<void()>& run) {
  LaunchLog log;
  run();
  std::vector<std::string> kinds;
  kinds.reserve(log.calls.size());
  for (const KernelCall& call : log.calls) kinds.emplace_back(call.kind);
  return kinds;
}

// A letter for each array: its name in `known`, '-' if it is undefined, or '?' for a temporary.
std::string letters_of(const Arrays& arrays, const std::map<char, Array>& known) {
  std::string letters;
  for (const Array& array : arrays) {
    const auto found = std::ranges::find_if(
        known, [&](const auto& entry) { return array.defined() && array.shares_storage_with(entry.second); });
    const char otherwise = array.defined() ? '?' : '-';
    letters += found != known.end() ? found->first : otherwise;
  }
  return letters;
}

template <class Layer>
Layer quantized(Layer layer) {
  quantize(layer);
  return layer;
}

struct LaunchCase {
  std::string kind;
  /// In letters. 'y' is the array that `run` returns, if any.
  std::string reads;
  std::string writes;
  std::function<Array()> run;
  Device device = {};
};

// The kernels are the virtual functions of the back end that take arrays, and the function pointers of the families.
std::set<std::string> kernels_of_the_interface() {
  std::set<std::string> names;
  const auto collect = [&](const std::string& path, const char* pattern) {
    const std::string header = read_file(path);
    const std::regex declaration(pattern);
    for (std::sregex_iterator match(header.begin(), header.end(), declaration); match != std::sregex_iterator();
         ++match)
      names.insert((*match)[1]);
  };
  collect(test_file("../src/kernels/backend.hpp"), R"(virtual \w+ (\w+)\([^)]*(Array|Operand))");
  for (const auto& family : std::filesystem::directory_iterator(test_file("../src/kernels/layers")))
    collect(family.path().string(), R"(\(\*(\w+)\)\()");
  return names;
}

TEST(Launch, SeesEveryKindOfKernelWithWhatItReadsAndWrites) {
  Generator generator(1);
  const auto noise = [&](const Shape& shape) { return random::normal(shape, {.generator = &generator}); };
  const Array a = noise({6, 6});
  const Array b = noise({6, 6});
  const Array c = noise({6, 6});
  const Array g = noise({6, 6});  // the gradient of a result
  const Array u = noise({6});
  const Array v = noise({6});
  const Array i = labels({5, 0, 1, 2, 3, 4});
  const Array x = noise({2, 8, 8, 16}).transpose({0, 3, 1, 2});  // channels-last images
  const Array w = noise({16, 16, 3, 3});
  const Array h = noise({2, 6, 6, 16}).transpose({0, 3, 1, 2});  // the gradient of a convolved or pooled x
  const Array n = noise({});

  using Function = std::function<Variable(const Variable&)>;
  const auto gradient = [](const Function& function, const Array& at, const Array& gy) {
    return [=] {
      const Variable input = leaf(at);
      return grad({function(input)}, {input}, {.grad_outputs = {gy}})[0].array();
    };
  };
  const auto value = [](const Function& function, const Array& at) { return [=] { return function(at).array(); }; };
  const Function convolve = [&](const Variable& images) { return F::convolution_2d(images, w); };
  const Function pool = [](const Variable& images) { return F::max_pooling_2d(images, {.ksize = 3, .stride = 1}); };
  const Function batch_norm = [&](const Variable& rows) { return F::batch_normalization(rows, u, v); };
  const Function attend = [&](const Variable& query) { return F::scaled_dot_product_attention(query, b, c); };
  const Function layer_norm = [&](const Variable& rows) { return F::layer_normalization(rows, u, v); };
  const Function cumprod = [](const Variable& rows) { return F::cumprod(rows, 1); };

  const Function softmax = [](const Variable& rows) { return F::softmax(rows, 1); };
  const Function ctc = [&](const Variable& rows) {
    return F::connectionist_temporal_classification({rows, rows}, ones({6, 1}, Dtype::int32), 0);
  };
  const Function reflect = [](const Variable& rows) {
    return F::pad(rows, {{1, 1}, {0, 0}}, {.mode = F::PadMode::reflect});
  };
  const Function recur = [&](const Variable& rows) {
    return F::n_step_rnn(1, 0, {}, {{c, a}}, {{u, v}}, {rows, rows, rows, rows}).first;
  };
  // For a kernel whose result the caller never gets.
  const auto unseen = [](const std::function<Array()>& run) { return [=] { return run(), Array(); }; };

  // Only a GPU has some kernels. This one computes nothing.
  static auto* const backend = gpu::make_backend("dry", std::make_unique<gpu::DryDriver>()).release();
  const Device dry(*backend);
  const Array remote = a.to(dry);
  L::BatchNormalization norm(6);
  norm.to(dry);
  const std::array<detail::Operand, 2> pieces{remote, remote};

  const std::vector<LaunchCase> cases{
      {"rectified_sums", "?????", "??",
       unseen(gradient([&](auto& rows) { return norm.rectified(rows); }, remote, remote)), dry},
      {"piece_norms", "??", "?", unseen([&] { return detail::piece_norms(pieces, 1); }), dry},
      {"softmax_sums", "a", "?\?-", unseen([&] { return F::logsumexp(a).array(); })},
      {"softmax_grad", "?g", "y", gradient(softmax, a, g)},
      {"select_first", "a", "y", [&] { return F::top_k(a, 2).second.array(); }},
      {"dropout_mask", "", "?", unseen([&] { return F::dropout(a).array(); })},
      {"resample", "x", "y", [&] { return F::resize_images(x, 5).array(); }},
      {"block_bits", "", "?", unseen([] { return random::permutation(5); })},
      {"pad", "a", "y", value(reflect, a)},
      {"pad_grad", "g", "y", gradient(reflect, a.slice(0, {0, 4}), g)},
      {"run_steps", "???\?-??", "????", unseen([&] { return recur(leaf(b)).array(); })},
      {"sum_alignments", "???", "?", unseen(value(ctc, a))},
      {"sum_alignments_grad", "????", "?", unseen(gradient(ctc, a, n))},
      {"special_function", "a?", "y", value(F::digamma, a)},
      {"integer_function", "ii", "y", [&] { return F::bitwise_and(i, i).array(); }},
      {"quantize_rows", "?", "??", unseen([&] { return quantized(L::Linear(3, 2)).b.array(); })},
      {"quantized_product", "???", "?", unseen([&] { return quantized(L::Linear(3, 2))(ones({1, 3})).array(); })},
      {"expand_rows", "???", "?", unseen([&] { return quantized(L::EmbedID(6, 2))(i).array(); })},
      {"search_sorted", "uv", "y", [&] { return F::searchsorted(u, v).array(); }},
      {"segment_argmax", "a??", "??", unseen([&] { return F::segment_max(a, i, 6).array(); })},
      {"sparse_product", "u??a", "y", [&] { return F::sparse_matmul({u, i, i, {6, 6}}, a).array(); }},
      {"sampled_product", "??ga", "y",
       gradient([&](auto& data) { return F::sparse_matmul({data, i, i, {6, 6}}, a); }, u, g)},
      {"count_values", "?", "y", [&] { return F::bincount(i).array(); }},
      {"transform_rows", "ab??", "y?", [&] { return F::fft({a, b}).first.array(); }},
      {"transform_real_rows", "a?", "y?", [&] { return F::rfft(a).first.array(); }},
      {"sum_waves", "ab?", "y", [&] { return F::irfft({a, b}).array(); }},
      {"sample_grid", "xh", "y", [&] { return F::spatial_transformer_sampler(x, h.slice(1, {0, 2})).array(); }},
      {"sample_grid_grad", "xhh", "y?",
       gradient([&](auto& images) { return F::spatial_transformer_sampler(images, h.slice(1, {0, 2})); }, x, h)},
      {"factor_lu", "?", "???", unseen(value(F::det, a))},
      {"solve_lu", "???", "?", unseen([&] { return F::solve(a, b).array(); })},
      {"solve_triangle", "??", "??", unseen([&] { return F::solve_triangular(a, b).array(); })},
      {"factor_cholesky", "?", "??", unseen(value(F::cholesky, F::eye(2)))},
      {"factor_qr", "?", "??", unseen([&] { return F::qr(a).first.array(); })},
      {"factor_svd", "?", "?????", unseen([&] { return F::svd(a).s.array(); })},
      {"factor_eigh", "?", "???", unseen([&] { return F::eigh(a).first.array(); })},
      {"copy", "a", "y", [&] { return a.copy(); }},
      {"copy", "a", "c", [&] { return c.copy_from(a), Array(); }},
      {"fill", "", "c", [&] { return c.fill(1), Array(); }},
      {"map", "ab", "y", [&] { return a * b; }},
      {"map", "-a", "y", [&] { return 2 - a; }},
      {"map", "ca", "c", [&] { return c += a, Array(); }},
      {"reduce", "a", "y", [&] { return F::sum(a).array(); }},
      {"matmul", "ab-", "y", [&] { return F::matmul(a, b).array(); }},
      {"matmul", "abu", "y", [&] { return F::linear(a, b, u).array(); }},
      {"matmul", "abc-", "c", [&] { return detail::matmul_into(c, a, b, {.accumulate = true}), Array(); }},
      {"gather", "ai", "y", [&] { return a.take(i); }},
      {"scatter", "cia", "c", [&] { return c.put(i, a), Array(); }},
      {"argsort", "a", "y", [&] { return detail::argsort(a, 1, false); }},
      {"random", "", "y", [&] { return noise({3}); }},
      {"require_finite", "n", "", [&] { return detail::require_finite(n, detail::raise_as<ValueError>, ""), Array(); }},
      {"convolution", "xw-", "y", value(convolve, x)},
      {"convolution_input_grad", "hw", "y", gradient(convolve, x, h)},
      {"convolution_weight_grad", "xh", "y", gradient([&](auto& W) { return F::convolution_2d(x, W); }, w, h)},
      {"max_pooling", "x", "y?", value(pool, x)},
      {"max_pooling_grad", "h?", "y", gradient(pool, x, h)},
      {"moments", "a", "??", value(batch_norm, a)},
      {"centered_sums", "ga?", "??", gradient(batch_norm, a, g)},
      {"softmax", "a", "y", [&] { return F::softmax(a, 1).array(); }},
      {"cumsum", "a", "y", [&] { return F::cumsum(a, 1).array(); }},
      {"attend", "abc-", "y", value(attend, a)},
      {"attend_grad", "abc-g--", "y??", gradient(attend, a, g)},
      {"normalize_rows", "auv", "y", value(layer_norm, a)},
      {"normalize_rows_grad", "aug", "y??", gradient(layer_norm, a, g)},
      {"running_products", "a", "y", value(cumprod, a)},
      {"running_products_grad", "a?g", "y", gradient(cumprod, a, g)}};

  std::set<std::string> covered;
  for (const LaunchCase& one : cases) {
    SCOPED_TRACE(one.kind + " of " + one.reads);
    covered.insert(one.kind);
    std::map<char, Array> known{{'a', a}, {'b', b}, {'c', c}, {'g', g}, {'h', h}, {'i', i},
                                {'n', n}, {'u', u}, {'v', v}, {'w', w}, {'x', x}};
    std::map<char, std::uint64_t> versions;
    for (const auto& [letter, array] : known) versions[letter] = storage_of(array).version();

    LaunchLog log;
    const Array result = one.run();
    const detail::ScopedValue unobserved(detail::thread_context.kernel_observer, nullptr);
    const auto is_of_kind = [&](const KernelCall& call) { return call.kind == one.kind; };
    ASSERT_EQ(std::ranges::count_if(log.calls, is_of_kind), 1);
    const KernelCall& call = *std::ranges::find_if(log.calls, is_of_kind);
    // `grad` copies a gradient that the log also holds, so the result is recognized by its values.
    if (result.defined() && values(result) == values(call.writes[0])) known['y'] = call.writes[0];
    EXPECT_EQ(call.device, one.device);
    EXPECT_EQ(letters_of(call.reads, known), one.reads);
    EXPECT_EQ(letters_of(call.writes, known), one.writes);
    for (const auto& [letter, version] : versions) {
      const bool is_written = one.writes.find(letter) != std::string::npos;
      EXPECT_EQ(storage_of(known[letter]).version() != version, is_written) << letter;
    }
  }
  EXPECT_EQ(covered, kernels_of_the_interface());
}

TEST(Launch, ShowsTheScalarsOfACall) {
  const Array x = ones({2, 3});
  LaunchLog log;
  log.inspect = [](const KernelCall& call) {
    ASSERT_EQ(call.scalars.size(), 2U);
    EXPECT_EQ(std::get<const detail::AnyFormula*>(call.scalars[0])->name(), "multiply");
    EXPECT_EQ(std::get<const Scalar*>(call.scalars[1])->to_double(), 2.5);
  };
  x *= 2.5;
  log.inspect = [](const KernelCall& call) {
    ASSERT_EQ(call.scalars.size(), 2U);
    EXPECT_EQ(*std::get<const detail::Reduction*>(call.scalars[0]), detail::Reduction::max);
    EXPECT_EQ(*std::get<const Ints*>(call.scalars[1]), Ints{1});
  };
  F::max(x, {.axis = 1});
  EXPECT_EQ(log.calls.size(), 2U);
}

TEST(Launch, ChoosesBetweenAFastKernelAndItsComposite) {
  using testing::ElementsAre;
  const Array x = ones({2, 3});
  EXPECT_THAT(kinds_launched_by([&] { F::softmax(x, 1); }), ElementsAre("softmax"));
  EXPECT_THAT(kinds_launched_by([&] { F::cumsum(x.slice(0, {0, 0}), 1); }), ElementsAre());
  const FastKernels off(false);
  EXPECT_THAT(kinds_launched_by([&] { F::softmax(x, 1); }), ElementsAre("reduce", "map", "map", "reduce", "map"));
}

TEST(Launch, HidesTheKernelsInsideAKernel) {
  // The CPU's kernel starts with a copy of this transposed array, and fills in the missing gamma and beta.
  const Array x = ones({3, 2}).transpose();
  EXPECT_THAT(kinds_launched_by([&] { F::layer_normalization(x, {}, {}); }), testing::ElementsAre("normalize_rows"));
}

TEST(Launch, KeepsObservingAfterAKernelHasThrown) {
  const Array x = ones({3});
  const Array bad = labels({7});
  const auto run = [&] {
    EXPECT_ERROR(IndexError, x.take(bad), "7");
    x.fill(0);
  };
  EXPECT_THAT(kinds_launched_by(run), testing::ElementsAre("fill"));
}

// Only back ends may call kernels without `launch`.
TEST(Launch, IsTheOnlyCallerOfKernels) {
  const std::set<std::string> kernels = kernels_of_the_interface();
  const std::regex member(R"((backend_of\([^;]*?\)|cpu_backend\(\)|backend_?)\s*(\.|->)(\w+)\()");
  int uses = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(test_file("../src"))) {
    if (!entry.is_regular_file() || entry.path().generic_string().find("src/backends/") != std::string::npos) continue;
    const std::string code = read_file(entry.path().string());
    if (code.find("backend_") == std::string::npos && code.find("_backend") == std::string::npos) continue;
    for (std::sregex_iterator match(code.begin(), code.end(), member); match != std::sregex_iterator(); ++match, ++uses)
      EXPECT_FALSE(kernels.contains((*match)[3])) << entry.path() << ": " << match->str();
  }
  EXPECT_GT(uses, 0);  // such as the calls for a device's allocator
}

}  // namespace
}  // namespace catena::tests
