#include "functions/variants/quantized.hpp"

#include <catena/functions/comparison.hpp>
#include <map>

#include "functions/common.hpp"
#include "kernels/launch.hpp"
#include "kernels/matmul.hpp"

namespace catena::detail {

QuantizedMatrix QuantizedMatrix::unset(const Shape& shape, int bits) {
  const std::int64_t tiles = divide_up(shape[0], quantized_tile);
  const std::int64_t blocks = divide_up(shape[1], quantized_block);
  return {empty({tiles, blocks, bits, quantized_tile, 4}, bits == 8 ? Dtype::int8 : Dtype::uint8),
          empty({tiles, blocks, quantized_tile}, Dtype::bfloat16), shape[0], shape[1]};
}

QuantizedMatrix quantize_matrix(const Array& weights, int bits) {
  const QuantizedMatrix matrix = QuantizedMatrix::unset(weights.shape(), bits);
  launch<&QuantizedKernels::quantize_rows>("quantize_rows", Device(), weights.to(Device()), Written{matrix.codes},
                                           Written{matrix.scales});
  return {matrix.codes.to(weights.device()), matrix.scales.to(weights.device()), matrix.rows, matrix.columns};
}

}  // namespace catena::detail

namespace catena::functions {
namespace {

// The composite of `expand_rows`, for all rows of some tiles.
Array expanded_tiles(const Array& codes, const Array& scales) {
  Array levels = codes.astype(Dtype::float32);
  if (codes.dtype() == Dtype::uint8) {
    const Array high = map(Formula::floor, {levels / 16});
    levels = concat({levels - high * 16, high}, 2).array() - 8;
  }
  const Shape& shape = scales.shape();
  return (levels * scales.astype(Dtype::float32).reshape({shape[0], shape[1], 1, quantized_tile, 1}))
      .transpose({0, 3, 1, 2, 4})
      .reshape({shape[0] * quantized_tile, shape[1] * quantized_block});
}

// Returns the rows from `first`, which starts a tile, to `last`.
Array expanded_range(const QuantizedMatrix& matrix, std::int64_t first, std::int64_t last) {
  const Slice tiles{first / quantized_tile, divide_up(last, quantized_tile)};
  Array rows = launch<&QuantizedKernels::expand_rows>("expand_rows", matrix.codes.device(), arange(first, last),
                                                      matrix.codes, matrix.scales);
  if (!rows.defined()) rows = expanded_tiles(matrix.codes[tiles], matrix.scales[tiles]);
  return rows[{Slice{0, last - first}, Slice{0, matrix.columns}}];
}

// Returns the rows that valid indices on the host name.
Array expanded_rows(const QuantizedMatrix& matrix, const std::vector<std::int64_t>& indices) {
  const Device& device = matrix.codes.device();
  Array rows =
      launch<&QuantizedKernels::expand_rows>("expand_rows", device, make_array(indices), matrix.codes, matrix.scales);
  if (!rows.defined()) {
    std::map<std::int64_t, std::int64_t> slots;  // of each tile among those that are expanded
    std::vector<std::int64_t> tiles;
    std::vector<std::int64_t> places;
    for (const std::int64_t index : indices) {
      const auto [slot, is_new] = slots.try_emplace(index / quantized_tile, std::ssize(tiles));
      if (is_new) tiles.push_back(slot->first);
      places.push_back(slot->second * quantized_tile + index % quantized_tile);
    }
    const Array chosen = indices_on(device, tiles);
    rows = expanded_tiles(matrix.codes.take(chosen), matrix.scales.take(chosen)).take(indices_on(device, places));
  }
  return rows.slice(1, {0, matrix.columns});
}

// Computes `x W^T`, or `x W` if `is_adjoint`. It expands only a slab of W at a time.
Array product_by_slabs(const Array& x, const QuantizedMatrix& matrix, bool is_adjoint) {
  const std::int64_t slab =
      round_up(divide_up(x.device().is_host() ? 1 << 20 : 1 << 24, matrix.columns), quantized_tile);
  const Array y = allocate({x.shape()[0], is_adjoint ? matrix.columns : matrix.rows}, x.dtype(), x.device());
  for (std::int64_t first = 0; first < matrix.rows; first += slab) {
    const Slice rows{first, std::min(first + slab, matrix.rows)};
    const Array weights = expanded_range(matrix, first, std::min(first + slab, matrix.rows)).astype(x.dtype());
    if (is_adjoint) {
      matmul_into(y, x.slice(1, rows), weights, {.accumulate = first > 0});
    } else {
      y.slice(1, rows) = detail::matmul(x, weights, {.transpose_b = true});
    }
  }
  return y;
}

void check_frozen(const BackwardContext& c, const char* operation) {
  if (c.needs_grad(1))
    fail<GradientError>("{}: the weights are quantized, and cannot be trained; freeze them, as lora::add does",
                        operation);
}

// Each of the two products is the gradient of the other. The gradients take W as it is, and ignore the rounding of x.
Variable quantized_product(const Variable& x, const QuantizedMatrix& matrix, const Variable& stand_in, bool is_adjoint,
                           bool may_round) {
  Operation operation("quantized_linear", {&x, &stand_in});
  Array y;
  if (may_round && x.dtype() == Dtype::float32)
    y = launch<&QuantizedKernels::quantized_product>("quantized_product", x.device(), x.array(), matrix.codes,
                                                     matrix.scales, matrix.rows);
  if (!y.defined()) y = product_by_slabs(x.array(), matrix, is_adjoint);
  return operation.record(std::move(y), retain_nothing, [matrix, is_adjoint](BackwardContext& c) {
    check_frozen(c, "linear");
    c.set_grad(0, quantized_product(c.grad_output(), matrix, {}, !is_adjoint, false));
  });
}

}  // namespace

Variable quantized_linear(const Variable& x, const QuantizedMatrix& weights, const Variable& stand_in,
                          const Variable& bias, int n_batch_axes) {
  check_combinable("linear", "x", x.array(), "W", stand_in.array());
  if (n_batch_axes < 1) fail<ValueError>("linear: n_batch_axes is {} but must be positive", n_batch_axes);
  check_min_ndim("linear", "x", x.array(), n_batch_axes + 1);
  if (product(x.shape(), n_batch_axes, x.ndim()) != weights.columns)
    fail<ShapeError>("linear: x has shape {} but the quantized W has shape {}", x.shape(),
                     Shape{weights.rows, weights.columns});
  const Shape batch = part(x.shape(), 0, n_batch_axes);
  Variable y =
      quantized_product(reshape(widened(x), {product(batch), weights.columns}), weights, stand_in, false, true);
  if (handle_of(bias)) y += widened(bias);
  return reshape(as_dtype(y, x.dtype()), join(batch, weights.rows));
}

Variable quantized_embed_id(const Variable& ids, const QuantizedMatrix& table, const Variable& stand_in,
                            std::optional<std::int64_t> ignored) {
  check_integer("embed_id", "x", ids.array());
  check_same_device("embed_id", "x", ids.array(), "W", stand_in.array());
  std::vector<std::int64_t> indices = ids.array().to_vector<std::int64_t>();
  for (std::int64_t& index : indices) {
    if (index == ignored) index = 0;
    if (index < 0 || index >= table.rows)
      fail<IndexError>("embed_id: x holds {}, but there are {} embeddings", index, table.rows);
  }
  Operation operation("quantized_embed_id", {&ids, &stand_in});
  const Array rows =
      expanded_rows(table, indices).astype(stand_in.dtype()).contiguous().reshape(join(ids.shape(), table.columns));
  const Variable y = operation.record(rows, retain_nothing, [](BackwardContext& c) { check_frozen(c, "embed_id"); });
  return ignored ? where(expand_dims(ids == *ignored, -1), 0, y) : y;
}

}  // namespace catena::functions
