// Products with quantized weights, which kernels/layers/quantized.hpp lays out. VARIANT is their number of bits.
#include "backends/gpu/gpu_backend.hpp"
#include "backends/gpu/kernels/teams.hpp"
#include "backends/gpu/layers/families.hpp"

namespace catena::gpu {
namespace {

constexpr std::string_view quantized_helpers = R"(
// The weight of a stored byte, before its scale. With 4 bits, `half` chooses between the byte's two codes.
FUNCTION T level(T code, int half_index) { return VARIANT == 8 ? code : (T)(((int)code >> 4 * half_index & 15) - 8); }
)";

// A group multiplies one row of x with one tile. Neighbouring threads take the tile's rows, and so read 64 bytes in a
// row.
constexpr std::string_view product_body = R"(
  SHARED T shared[GROUP];
  const i64 tile = GROUP_ID / (u32)p.batch, example = GROUP_ID % (u32)p.batch;
  const u32 row = LANE % 16;
  T sum = 0;
  for (i64 block = LANE / 16; block < p.blocks; block += GROUP / 16) {
    const i64 at = tile * p.blocks + block;
    T terms = 0;
    UNROLL for (int j = 0; j < VARIANT; ++j) {
      T four[WIDTH];
      load_n_codes(codes + ((at * VARIANT + j) * 16 + row) * 4, four);
      UNROLL for (int h = 0; h < 8 / VARIANT; ++h) EACH_LANE {
        const i64 column = 32 * block + 16 * h + 4 * j + l;
        terms = fma(level(four[l], h), column < p.columns ? load_x(x + example * p.columns + column) : 0, terms);
      }
    }
    sum = fma(terms, load_scales(scales + at * 16 + row), sum);
  }
  shared[LANE] = sum;
  BARRIER();
  if (LANE >= 16 || tile * 16 + row >= p.rows) return;
  for (u32 other = row + 16; other < GROUP; other += 16) sum += shared[other];
  store_y(y + example * p.rows + tile * 16 + row, sum);
)";

constexpr std::string_view expansion_body = R"(
  if (THREAD >= p.size) return;
  const i64 row = load_indices(indices + THREAD / (32 * p.blocks));
  const i64 column = THREAD % (32 * p.blocks);
  const i64 at = row / 16 * p.blocks + column / 32;
  const T code = load_codes(codes + ((at * VARIANT + column / 4 % VARIANT) * 16 + row % 16) * 4 + column % 4);
  store_y(y + THREAD, level(code, (int)(column / 16 % 2)) * load_scales(scales + at * 16 + row % 16));
)";

Array multiply_quantized(const Array& x, const Array& codes, const Array& scales, std::int64_t rows) {
  constexpr std::int64_t most_examples = 8;  // more are worth expanding the weights for the library
  Kernels& kernels = gpu_of(x.device()).kernels();
  const std::int64_t batch = x.shape()[0];
  if (batch > most_examples || kernels.traits().group < quantized_tile) return {};
  Array y = allocate({batch, rows}, x.dtype(), x.device());
  const Arrays packed{x.contiguous(), codes.contiguous(), scales.contiguous()};
  Call call("quantized product", &product_body, Dtype::float32, static_cast<std::uint32_t>(codes.shape()[2]));
  call.width = 4;
  call.array(packed[0]).vectors(packed[1]).array(packed[2]).array(y).word(batch, rows, x.shape()[1], codes.shape()[1]);
  kernels.run(call, divide_up(rows, quantized_tile) * batch, [] {
    return KernelText{.arrays = "x codes scales y",
                      .fields = "i64 batch, rows, columns, blocks;",
                      .helpers = std::string(quantized_helpers),
                      .body = std::string(product_body)};
  });
  return y;
}

Array expand_quantized(const Array& indices, const Array& codes, const Array& scales) {
  Array y = allocate({indices.size(), codes.shape()[1] * quantized_block}, Dtype::float32, codes.device());
  const Arrays packed{indices.to(codes.device()), codes.contiguous(), scales.contiguous()};
  Call call("expand quantized rows", &expansion_body, Dtype::float32, static_cast<std::uint32_t>(codes.shape()[2]));
  call.integers(packed[0]).array(packed[1]).array(packed[2]).array(y).word(y.size(), codes.shape()[1]);
  call.bytes = y.nbytes() + y.size() * codes.shape()[2] / 8;
  gpu_of(y.device()).kernels().run_each(call, y.size(), [] {
    return KernelText{.arrays = "indices codes scales y",
                      .fields = "i64 size, blocks;",
                      .helpers = std::string(quantized_helpers),
                      .body = std::string(expansion_body)};
  });
  return y;
}

}  // namespace

const QuantizedKernels quantized_kernels{nullptr, multiply_quantized, expand_quantized};

}  // namespace catena::gpu
