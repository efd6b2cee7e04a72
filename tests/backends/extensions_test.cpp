// The kernels for VNNI, AVX512-BF16 and NEON run here on SIMDe, and in the other tests if the processor has them.
#include "backends/cpu/simd/extensions/extensions.hpp"

#include <random>

#include "backends/cpu/gemm/narrow.hpp"
#include "support/layouts.hpp"
#include "support/support.hpp"

namespace catena::tests {
namespace {

// Random codes that include the extremes, with the products that they stand for.
struct RandomTile {
  RandomTile(int bits, std::int64_t rows, std::int64_t blocks)
      : codes(static_cast<std::size_t>(blocks * bits * 64)), products(static_cast<std::size_t>(rows * 16)) {
    std::mt19937 random(static_cast<unsigned>(rows * 100 + blocks));
    const auto draw = [&](int low, int high) {
      return std::clamp(std::uniform_int_distribution(2 * low, 2 * high)(random), low, high);
    };
    for (std::int64_t i = 0; i < rows * blocks; ++i) {
      cpu::InputBlock& block =
          inputs.emplace_back(cpu::InputBlock{.codes = {}, .scale = static_cast<float>(1 + i % 3), .offset = 0});
      for (std::int8_t& code : block.codes) block.offset -= 8 * (code = static_cast<std::int8_t>(draw(-127, 127)));
    }
    for (std::int64_t i = 0; i < blocks * 16; ++i) {
      const float scale = i % 5 == 0 ? -0.25F : 0.5F;
      scales.emplace_back(scale);
      for (std::int64_t k = 0; k < 32; ++k) {
        const int weight = bits == 8 ? draw(-127, 127) : draw(-8, 7);
        codes[static_cast<std::size_t>((i / 16 * bits + k / 4 % bits) * 64 + i % 16 * 4 + k % 4)] |=
            static_cast<std::uint8_t>(bits == 8 ? weight : (weight + 8) * (k < 16 ? 1 : 16));
        for (std::int64_t row = 0; row < rows; ++row) {
          const cpu::InputBlock& x = inputs[static_cast<std::size_t>(row * blocks + i / 16)];
          products[static_cast<std::size_t>(row * 16 + i % 16)] += 1.0 * weight * scale * x.codes[k] * x.scale;
        }
      }
    }
  }

  std::vector<cpu::InputBlock> inputs;
  std::vector<std::uint8_t> codes;
  std::vector<BFloat16> scales;
  Values products;
};

TEST(Extensions, MultiplyQuantizedTilesExactly) {
  using namespace cpu::emulated;
  const std::pair<const char*, cpu::TileKernel (*)(int)> kernels[] = {
      {"AVX-VNNI", tile_kernel_avx_vnni},
      {"AVX512-VNNI", tile_kernel_avx512_vnni},
      {"NEON", tile_kernel_neon},
      {"NEON with dot products", tile_kernel_neon_dot},
      {"this processor", cpu::quantized_loops().tile_kernel}};
  for (const auto& [name, kernel_for] : kernels) {
    for (const int bits : {8, 4}) {
      for (const std::int64_t rows : {1, 3, 4, 8, 13}) {
        RandomTile tile(bits, rows, 3);
        std::vector<float> y(tile.products.size());
        kernel_for(bits)(tile.inputs.data(), rows, {tile.codes.data(), tile.scales.data(), 3, bits}, y.data(), 16);
        EXPECT_EQ(Values(y.begin(), y.end()), tile.products) << name << ", " << bits << " bits, " << rows << " rows";
      }
    }
  }
}

// Small whole numbers make every sum exact, in any order.
TEST(Extensions, MultiplyPairsOfBfloat16Exactly) {
  random::seed(3);
  const auto whole = [](const Shape& shape) { return random::randint(-3, 4, shape).astype(Dtype::bfloat16); };
  for (const Shape& sizes : {Shape{5, 1, 3}, {7, 2, 16}, {9, 33, 65}, {55, 7, 50}, {6, 515, 20}, {13, 8, 150}}) {
    const Array a = whole({sizes[0], sizes[1]});
    const Array b = whole({sizes[1], sizes[2]});
    const Array bias = whole({sizes[2]});
    const Array start = whole({sizes[0], sizes[2]});
    const auto wide = [](const Array& x) { return x.astype(Dtype::float64); };
    const Array wanted = F::matmul(wide(a), wide(b)).array() + wide(bias) + wide(start);
    for (const Array& left : {a, column_major(a), backwards_with_gaps(a)}) {
      for (const Array& right : {b, column_major(b), backwards_with_gaps(b)}) {
        const Array c = start.copy();
        cpu::narrow_matmul(left, right, c, {.bias = &bias, .accumulate = true}, cpu::emulated::multiply_pairs_avx512);
        EXPECT_EQ(values(c), values(wanted.astype(Dtype::bfloat16))) << sizes;
      }
    }
  }
}

}  // namespace
}  // namespace catena::tests
