#include "backends/cpu/gemm/pairs.hpp"

#include <cstring>

#include "platform/processor.hpp"

namespace catena::cpu {
namespace {

// Joins neighbours along the rows of `x` into words, and pads an odd count with zero. The axis that is contiguous stays
// so, and the result lies in `buffer`, with `line` words from one line to the next if the columns are contiguous.
Matrix<std::uint32_t> paired(const NarrowMatrix& x, std::uint32_t* buffer, std::int64_t line) {
  const std::int64_t pairs = divide_up(x.columns, 2);
  if (x.column_step == 1) {
    for (std::int64_t row = 0; row < x.rows; ++row) {
      buffer[row * pairs + pairs - 1] = 0;
      std::memcpy(buffer + row * pairs, x.at(row, 0), static_cast<std::size_t>(2 * x.columns));
    }
    return {{x.rows, pairs, pairs, 1}, buffer};
  }
  const auto join = [&](std::int64_t step) {
    for (std::int64_t pair = 0; pair < pairs; ++pair) {
      const bool is_whole = 2 * pair + 1 < x.columns;
      const std::uint16_t* const low = x.at(0, 2 * pair);
      const std::uint16_t* const high = is_whole ? low + x.column_step : low;
      const std::uint32_t mask = is_whole ? 0xffffffffU : 0xffffU;
      std::uint32_t* const words = buffer + pair * line;
      for (std::int64_t i = 0; i < x.rows; ++i)
        words[i] = (std::uint32_t{high[i * step]} << 16U | low[i * step]) & mask;
    }
  };
  x.row_step == 1 ? join(1) : join(x.row_step);  // the compiler vectorizes the first
  return {{x.rows, pairs, 1, line}, buffer};
}

NarrowMatrix corner_of(const NarrowMatrix& x, std::int64_t row, std::int64_t rows, std::int64_t column,
                       std::int64_t columns) {
  return {{rows, columns, x.row_step, x.column_step}, x.at(row, column)};
}

// Packs one strip of B, which is given transposed.
void pack_pairs(const NarrowMatrix& columns, std::uint32_t* spare, std::uint32_t* strip) {
  if (columns.rows < pair_strip) std::fill_n(strip, divide_up(columns.columns, 2) * pair_strip, 0);
  const Matrix<std::uint32_t> words = paired(columns, columns.column_step == 1 ? spare : strip, pair_strip);
  if (words.data == strip) return;
  // The transposing kernel only moves its elements, so it serves for any words.
  gemm_kernels<float>().transpose(reinterpret_cast<const float*>(spare), words.row_step,
                                  reinterpret_cast<float*>(strip), pair_strip, words.rows, words.columns);
}

}  // namespace

// Intel's processors with AMX have the instruction too, but run it more slowly than their float32 multiply-adds.
PairKernel best_pair_kernel() {
#ifdef __x86_64__
  const ProcessorExtensions& has = processor_extensions();
  if (has.avx512_bf16 && !has.amx_bf16 && gemm_kernels<float>().cpu.lanes == pair_lanes)
    return native::multiply_pairs_avx512;
#endif
  return nullptr;
}

void sum_by_pairs(PairKernel kernel, const NarrowMatrix& a, const NarrowMatrix& b, const GemmBlock& block,
                  const OutputRows<float>& sums) {
  constexpr std::int64_t rows_at_once = 8 * mr;
  const std::int64_t kc = even_block(a.columns, 2 * max_kc, 2);
  const std::int64_t strip_size = divide_up(kc, 2) * pair_strip;
  const std::int64_t strips = divide_up(block.columns, pair_strip);
  Scratch<std::uint32_t> panel(strips * strip_size);
  Scratch<std::uint32_t> spare(strip_size);
  for (std::int64_t k = 0; k < a.columns; k += kc) {
    const std::int64_t depth = std::min(kc, a.columns - k);
    const auto columns_of = [&](std::int64_t strip) {
      return std::min(pair_strip, block.columns - strip * pair_strip);
    };
    for (std::int64_t strip = 0; strip < strips; ++strip) {
      pack_pairs(corner_of(b, k, depth, block.column + strip * pair_strip, columns_of(strip)).transposed(),
                 spare.data(), &panel[strip * strip_size]);
    }
    for (std::int64_t row = 0; row < block.rows; row += rows_at_once) {
      const Matrix<std::uint32_t> rows =
          paired(corner_of(a, block.row + row, std::min(rows_at_once, block.rows - row), k, depth), spare.data(),
                 rows_at_once);
      for (std::int64_t strip = 0; strip < strips; ++strip) {
        kernel({rows.data, rows.row_step, rows.column_step, &panel[strip * strip_size], rows.columns,
                sums.data + row * sums.step + strip * pair_strip, sums.step, rows.rows,
                divide_up(columns_of(strip), pair_lanes), k > 0});
      }
    }
  }
}

}  // namespace catena::cpu
