// The CPU's plans are pure functions, so these tables hold on any machine. The expected values are worked out from the
// rules in docs/cpu-kernels.md. A change to a strategy, to KC or to a number of parts changes the bits of results.
#include <string_view>
#include <tuple>
#include <vector>

#include "backends/cpu/convolution/plan.hpp"
#include "backends/cpu/gemm/plan.hpp"
#include "support/support.hpp"

namespace catena::tests {
namespace {

constexpr cpu::CpuTraits avx512_cpu{.lanes = 16, .nr = 64, .element_bytes = 4};
constexpr cpu::CpuTraits avx2_cpu{.lanes = 8, .nr = 16, .element_bytes = 4};
constexpr cpu::CpuTraits avx2_float64_cpu{.lanes = 4, .nr = 8, .element_bytes = 8};
constexpr cpu::CpuTraits neon_cpu{.lanes = 4, .nr = 16, .element_bytes = 4};
constexpr cpu::CpuTraits scalar_cpu{.lanes = 1, .nr = 2, .element_bytes = 4};

// As in BLAS, `layout` has an N for a row-major operand and a T for a transposed one.
cpu::GemmShape gemm_shape(std::int64_t m, std::int64_t n, std::int64_t k, std::string_view layout) {
  const auto matrix = [](std::int64_t rows, std::int64_t columns, char order) {
    return order == 'N' ? cpu::MatrixShape{rows, columns, columns, 1} : cpu::MatrixShape{rows, columns, 1, rows};
  };
  return {matrix(m, k, layout[0]), matrix(k, n, layout[1])};
}

TEST(GemmPlan, NamesTheStrategyAndItsBlockSizes) {
  using enum cpu::GemmStrategy;
  struct Case {
    const char* name;
    cpu::CpuTraits traits;
    cpu::GemmShape shape;
    cpu::GemmStrategy strategy;
    std::int64_t kc;
    std::int64_t k_parts = 1;
  };
  const std::vector<Case> cases{
      {"a large square", avx512_cpu, gemm_shape(1024, 1024, 1024, "NN"), packed, 256},
      {"K in equal panels", avx512_cpu, gemm_shape(100, 1000, 784, "NT"), packed, 196},
      {"B of one strip", avx512_cpu, gemm_shape(32, 64, 100, "NN"), in_place, 100},
      {"the same B of four strips", avx2_cpu, gemm_shape(32, 64, 100, "NN"), packed, 100},
      {"B of 16 KB", avx2_cpu, gemm_shape(32, 64, 64, "NN"), in_place, 64},
      {"the same B of 32 KB", avx2_float64_cpu, gemm_shape(32, 64, 64, "NN"), packed, 64},
      {"rows of whole vectors", avx2_cpu, gemm_shape(32, 24, 32, "NN"), in_place, 32},
      {"rows that end within a vector", avx512_cpu, gemm_shape(32, 24, 32, "NN"), packed, 32},
      {"any row is whole scalars", scalar_cpu, gemm_shape(32, 23, 32, "NN"), in_place, 32},
      {"four examples through a linear layer", neon_cpu, gemm_shape(4, 1000, 784, "NT"), dot, 4096},
      {"five examples", neon_cpu, gemm_shape(5, 1000, 784, "NT"), packed, 196},
      {"four outputs", avx2_cpu, gemm_shape(500, 4, 64, "NT"), dot, 4096},
      {"K of one vector", avx2_cpu, gemm_shape(1, 64, 8, "NT"), dot, 4096},
      {"K of half a vector", avx512_cpu, gemm_shape(1, 64, 8, "NT"), packed, 8},
      {"a row times 16 strips", avx2_cpu, gemm_shape(1, 256, 300, "NN"), axpy, 8},
      {"a row times four strips", avx512_cpu, gemm_shape(1, 256, 300, "NN"), in_place, 150},
      {"three tiles times a large B", avx512_cpu, gemm_shape(18, 1024, 1024, "NN"), streamed, 16},
      {"one more row", avx512_cpu, gemm_shape(19, 1024, 1024, "NN"), packed, 256},
      {"a B that is not large", avx512_cpu, gemm_shape(18, 512, 512, "NN"), packed, 256},
      {"B counts as large before split-K", avx2_cpu, gemm_shape(16, 1024, 1024, "NN"), streamed, 16, 4},
      {"a small C with a long K", avx512_cpu, gemm_shape(64, 64, 10000, "TN"), in_place, 209, 16},
      {"seven parts become four", avx2_cpu, gemm_shape(64, 64, 1792, "TN"), packed, 224, 4},
      {"too little work for four parts", avx2_cpu, gemm_shape(16, 16, 10000, "TN"), in_place, 250},
      {"dot products are never split", avx2_cpu, gemm_shape(4, 4096, 8192, "NT"), dot, 4096}};
  for (const Case& c : cases) {
    const cpu::GemmPlan plan = cpu::plan_gemm(c.shape, c.traits);
    EXPECT_EQ(std::tie(plan.strategy, plan.kc, plan.k_parts), std::tie(c.strategy, c.kc, c.k_parts)) << c.name;
  }
}

TEST(GemmPlan, DeepensThePanelsOfALinearLayer) {
  const auto depth = [](std::int64_t k, std::string_view layout, const cpu::CpuTraits& traits) {
    const cpu::GemmPlan plan = cpu::plan_gemm(gemm_shape(100, 1000, k, layout), traits);
    return std::pair(plan.panel_kcs, plan.kc);
  };
  using Depth = std::pair<std::int64_t, std::int64_t>;
  EXPECT_EQ(depth(768, "NT", avx2_cpu), Depth(3, 256));
  EXPECT_EQ(depth(769, "NT", avx2_cpu), Depth(2, 193));
  EXPECT_EQ(depth(681, "NT", avx512_cpu), Depth(1, 227));
  EXPECT_EQ(depth(681, "NN", avx2_cpu), Depth(1, 227));
  EXPECT_EQ(depth(681, "TT", avx2_cpu), Depth(1, 227));
}

TEST(GemmPlan, TurnsASingleColumnIntoARow) {
  cpu::GemmShape shape = gemm_shape(1000, 1, 300, "TN");
  const cpu::GemmPlan plan = cpu::plan_gemm(shape, avx2_cpu);
  EXPECT_TRUE(plan.swaps_operands);
  EXPECT_EQ(std::tie(plan.strategy, plan.m, plan.n), std::tuple(cpu::GemmStrategy::axpy, 1, 1000));
  shape.has_bias = true;  // the bias belongs to the one column
  EXPECT_FALSE(cpu::plan_gemm(shape, avx2_cpu).swaps_operands);
}

TEST(GemmPlan, PacksAAndCachesBWhereThatPays) {
  EXPECT_TRUE(cpu::plan_gemm(gemm_shape(128, 1000, 100, "TN"), avx2_cpu).packs_a);
  EXPECT_FALSE(cpu::plan_gemm(gemm_shape(127, 1000, 100, "TN"), avx2_cpu).packs_a);
  EXPECT_FALSE(cpu::plan_gemm(gemm_shape(128, 1000, 200, "NN"), avx2_cpu).packs_a);
  cpu::GemmShape shape = gemm_shape(256, 1000, 784, "NT");
  EXPECT_TRUE(cpu::plan_gemm(shape, avx2_cpu).caches_b);
  EXPECT_FALSE(cpu::plan_gemm(gemm_shape(257, 1000, 784, "NT"), avx2_cpu).caches_b);
  const cpu::GemmPlan split = cpu::plan_gemm(gemm_shape(24, 384, 1536, "NN"), avx2_cpu);
  EXPECT_TRUE(split.k_parts > 1 && split.caches_b);
  shape.batch = 2;
  EXPECT_FALSE(cpu::plan_gemm(shape, avx2_cpu).caches_b);
}

TEST(GemmPlan, GivesTheLastPartOfSplitKWhatIsLeft) {
  cpu::GemmShape shape = gemm_shape(64, 64, 1025, "TN");
  const cpu::GemmPlan first = cpu::plan_gemm(shape, avx2_cpu);
  const cpu::GemmPlan last = cpu::plan_gemm(shape, avx2_cpu, 3);
  EXPECT_EQ(std::tie(first.k_parts, first.k, first.kc), std::tuple(4, 257, 129));
  EXPECT_EQ(std::tie(last.k_parts, last.k, last.kc), std::tuple(4, 254, 254));
  shape.batch = 2;
  EXPECT_EQ(cpu::plan_gemm(shape, avx2_cpu).k_parts, 1);
}

TEST(GemmGrid, KeepsAPanelWithin128KBAndCutsFurtherForThreads) {
  const auto first_block = [](const cpu::GemmShape& shape, const cpu::CpuTraits& traits, int threads) {
    const cpu::GemmGrid grid(cpu::plan_gemm(shape, traits), traits, 1, threads, false);
    return std::tuple(grid.count(), grid[0].rows, grid[0].columns);
  };
  EXPECT_EQ(first_block(gemm_shape(960, 1024, 1024, "NN"), avx512_cpu, 1), std::tuple(16, 480, 128));
  EXPECT_EQ(first_block(gemm_shape(960, 1024, 1024, "NN"), avx2_float64_cpu, 1), std::tuple(32, 480, 64));
  EXPECT_EQ(first_block(gemm_shape(480, 64, 256, "NN"), avx512_cpu, 1), std::tuple(1, 480, 64));
  EXPECT_EQ(first_block(gemm_shape(480, 64, 256, "NN"), avx512_cpu, 2), std::tuple(4, 120, 64));
  EXPECT_EQ(first_block(gemm_shape(960, 480, 600, "NT"), avx2_cpu, 2), std::tuple(10, 960, 48));
  EXPECT_EQ(first_block(gemm_shape(960, 432, 600, "NT"), avx2_cpu, 2), std::tuple(10, 960, 32));
}

TEST(GemmGrid, CoversCOnceWithWholeTiles) {
  for (const cpu::CpuTraits& traits : {avx512_cpu, avx2_cpu, scalar_cpu}) {
    for (const int threads : {1, 2, 7, 64}) {
      const cpu::GemmGrid grid(cpu::plan_gemm(gemm_shape(601, 333, 500, "NT"), traits), traits, 1, threads, false);
      std::int64_t row = 0;
      std::int64_t column = 0;
      for (std::int64_t i = 0; i < grid.count(); ++i) {
        const cpu::GemmBlock block = grid[i];
        ASSERT_EQ(std::tie(block.row, block.column), std::tie(row, column));
        ASSERT_TRUE(row % cpu::mr == 0 && column % traits.nr == 0 && block.rows > 0 && block.columns > 0);
        column = (column + block.columns) % 333;
        if (column == 0) row += block.rows;
      }
      EXPECT_EQ(std::tie(row, column), std::tuple(601, 0));
    }
  }
}

// A square convolution whose padding keeps the size of the image, but for the stride.
struct PlannedLayer {
  PlannedLayer(const Shape& input, std::int64_t outputs, std::int64_t size, std::int64_t stride = 1,
               std::int64_t groups = 1)
      : x(input),
        y{x[0], outputs, (x[2] - 1) / stride + 1, (x[3] - 1) / stride + 1},
        window{{size, size}, {stride, stride}, {size / 2, size / 2}, {1, 1}, {x[2], x[3]}, {y[2], y[3]}, groups} {}

  Shape x;
  Shape y;
  detail::Window window;
};

TEST(ConvolutionPlan, NamesTheStrategyOfEachPass) {
  using enum cpu::ConvolutionStrategy;
  using Strategies = std::vector<cpu::ConvolutionStrategy>;
  const auto strategies = [](const PlannedLayer& layer, bool allows_winograd = true) {
    using enum cpu::ConvolutionPass;
    Strategies result;
    for (const cpu::ConvolutionPass pass : {forward, input_grad, weight_grad})
      result.push_back(cpu::plan_convolution(pass, layer.window, layer.x, layer.y, allows_winograd));
    return result;
  };
  const std::vector<std::tuple<const char*, PlannedLayer, Strategies>> cases{
      {"1x1", {{8, 64, 14, 14}, 256, 1}, {pointwise, pointwise, pointwise}},
      {"strided 1x1", {{8, 64, 14, 14}, 256, 1, 2}, {pointwise, direct, pointwise}},
      {"grouped 1x1", {{8, 64, 14, 14}, 256, 1, 1, 2}, {direct, direct, direct}},
      {"depthwise", {{8, 32, 14, 14}, 32, 3, 1, 32}, {depthwise, depthwise, depthwise}},
      {"depthwise with a multiplier", {{8, 32, 14, 14}, 64, 3, 1, 32}, {direct, direct, direct}},
      {"3x3", {{8, 16, 14, 14}, 16, 3}, {winograd, winograd, winograd}},
      {"3x3 with 15 channels", {{8, 15, 14, 14}, 16, 3}, {direct, direct, direct}},
      {"3x3 with 8 channels in a group", {{8, 16, 14, 14}, 16, 3, 1, 2}, {direct, direct, direct}},
      {"strided 3x3", {{8, 16, 14, 14}, 16, 3, 2}, {direct, direct, direct}},
      {"3x3 on 32 tiles", {{2, 512, 7, 7}, 512, 3}, {winograd, winograd, winograd}},
      {"3x3 on 16 tiles", {{1, 512, 7, 7}, 512, 3}, {direct, direct, direct}},
      {"3x3 on half-empty tiles", {{8, 16, 1, 100}, 16, 3}, {direct, direct, direct}},
      {"5x5", {{8, 16, 14, 14}, 16, 5}, {direct, direct, direct}}};
  for (const auto& [name, layer, wanted] : cases) EXPECT_EQ(strategies(layer), wanted) << name;
  EXPECT_EQ(strategies({{8, 16, 14, 14}, 16, 3}, false), Strategies(3, direct));

  // Without padding, x has 36 tiles and y has 25.
  PlannedLayer unpadded({1, 16, 12, 12}, 16, 3);
  unpadded.y = {1, 16, 10, 10};
  unpadded.window.pad = {0, 0};
  unpadded.window.output = {10, 10};
  EXPECT_EQ(strategies(unpadded), (Strategies{direct, winograd, direct}));
}

TEST(ConvolutionPlan, GivesEachPhaseOfTheInputGradientItsTaps) {
  const PlannedLayer layer({1, 4, 8, 8}, 4, 3, 2);
  // y[i] reads x[2i - 1], x[2i] and x[2i + 1] with the taps 0, 1 and 2.
  const cpu::AxisTaps even = cpu::AxisTaps::backward(layer.window, 0, 0);
  const cpu::AxisTaps odd = cpu::AxisTaps::backward(layer.window, 0, 1);
  EXPECT_EQ(std::tie(even.taps, even.offsets), std::tuple(Ints{1}, Ints{0}));
  EXPECT_EQ(std::tie(odd.taps, odd.offsets), std::tuple(Ints{2, 0}, Ints{0, 1}));
}

TEST(ConvolutionPlan, GivesTheBlockSizesOfTheDirectStrategy) {
  const auto sizes = [](const PlannedLayer& layer, const cpu::CpuTraits& traits) {
    const cpu::DirectPlan plan = cpu::plan_direct(layer.x, layer.y, 1, cpu::AxisTaps::forward(layer.window, 0),
                                                  cpu::AxisTaps::forward(layer.window, 1), traits);
    return std::tuple(plan.is_narrow, plan.band_rows, plan.segment_taps, plan.panel_segments, plan.panel_strips);
  };
  EXPECT_EQ(sizes({{64, 3, 32, 32}, 16, 3}, avx512_cpu), std::tuple(false, 32, 3, 3, 75));
  EXPECT_EQ(sizes({{1, 128, 28, 28}, 256, 3, 2}, avx512_cpu), std::tuple(false, 4, 1, 2, 2));
  EXPECT_EQ(sizes({{1, 128, 28, 28}, 256, 3, 2}, avx2_cpu), std::tuple(false, 4, 1, 2, 8));
  EXPECT_EQ(sizes({{8, 64, 32, 32}, 3, 3}, avx2_cpu), std::tuple(true, 16, 3, 3, 7));
  EXPECT_EQ(sizes({{8, 64, 32, 32}, 3, 3}, neon_cpu), std::tuple(false, 16, 3, 1, 42));
}

TEST(ConvolutionPlan, GivesTheBlockSizesOfWinogradsMethod) {
  const auto sizes = [](const Shape& images, const cpu::CpuTraits& traits) {
    const cpu::WinogradPlan plan = cpu::plan_winograd(images, images, 1, traits);
    return std::tuple(plan.block_tiles, plan.prefetches);
  };
  EXPECT_EQ(sizes({64, 64, 32, 32}, avx2_cpu), std::tuple(48, false));
  EXPECT_EQ(sizes({64, 64, 32, 32}, avx2_float64_cpu), std::tuple(60, true));
  EXPECT_EQ(sizes({1, 256, 14, 14}, avx512_cpu), std::tuple(49, true));
}

TEST(ConvolutionPlan, GivesTheBlockSizesOfTheWeightGradient) {
  using enum cpu::ConvolutionStrategy;
  const auto sizes = [](cpu::ConvolutionStrategy strategy, const PlannedLayer& layer, const cpu::CpuTraits& traits) {
    const cpu::WeightGradPlan plan = cpu::plan_weight_grad(strategy, layer.window, layer.x, layer.y, traits);
    return std::tuple(plan.block_inputs, plan.block_outputs, plan.chunk_size, plan.chunks, plan.parts);
  };
  EXPECT_EQ(sizes(winograd, {{64, 16, 32, 32}, 16, 3}, avx2_cpu), std::tuple(16, 16, 32, 512, 16));
  EXPECT_EQ(sizes(winograd, {{64, 96, 32, 32}, 96, 3}, avx2_cpu), std::tuple(48, 48, 32, 512, 4));
  EXPECT_EQ(sizes(winograd, {{64, 96, 32, 32}, 96, 3}, avx512_cpu), std::tuple(48, 64, 32, 512, 4));
  EXPECT_EQ(sizes(direct, {{1, 128, 28, 28}, 256, 3, 2}, avx512_cpu), std::tuple(48, 64, 4, 4, 2));
  EXPECT_EQ(sizes(depthwise, {{8, 32, 16, 16}, 32, 3, 1, 32}, avx2_cpu), std::tuple(1, 32, 16, 8, 8));
}

}  // namespace
}  // namespace catena::tests
