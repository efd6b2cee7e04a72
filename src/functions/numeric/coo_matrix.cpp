// Sparse matrices in coordinate form. A batch is treated as one block-diagonal matrix.
#include <catena/functions/comparison.hpp>
#include <catena/functions/sparse.hpp>

#include "functions/numeric/segments.hpp"
#include "functions/shape/lookup.hpp"
#include "kernels/indexing.hpp"

namespace catena::functions {
namespace {

void check_sparse(const char* operation, const CooMatrix& a) {
  check_floating(operation, "data", a.data.array());
  if (a.data.ndim() < 1 || a.data.ndim() > 2 || a.shape.ndim() != 2 || std::ranges::min(a.shape) < 0)
    fail<ShapeError>("{}: data of shape {} and the shape {} make no sparse matrix", operation, a.data.shape(), a.shape);
  for (const auto& [name, indices] : {Named{"row", a.row}, Named{"col", a.col}}) {
    check_integer(operation, name, indices.array());
    check_shape(operation, name, indices.array(), a.data.shape());
    check_same_device(operation, "data", a.data.array(), name, indices.array());
  }
}

// Checks coordinates along an axis of `size`, and returns them as int64.
Variable checked_coordinates(const char* operation, const char* name, const Variable& given, std::int64_t size) {
  const Variable indices = as_dtype(given, Dtype::int64);
  Lookup lookup = slice_lookup(operation, {size}, 0, indices.array());
  lookup.index_name = name;
  lookup.ignored = -1;
  gather(lookup, allocate({size}, Dtype::uint8, given.device()), indices.array(), indices.shape());
  return indices;
}

// The coordinates in the block-diagonal matrix, as a vector.
Variable in_blocks(const char* operation, const char* name, const Variable& given, std::int64_t size) {
  if (given.ndim() == 1) return as_dtype(given, Dtype::int64);
  const Variable indices = checked_coordinates(operation, name, given, size);
  const Array starts = arange(given.shape()[0], {}, given.device()).reshape({given.shape()[0], 1}) * size;
  return flatten(where(indices < 0, -1, indices + starts));
}

Variable sparse_times_dense(const CooMatrix& a, bool transa, const Variable& given, bool transb) {
  constexpr const char* name = "sparse_matmul";
  check_sparse(name, a);
  check_floats(name, {{"the sparse matrix", a.data}, {"the dense one", given}});
  check_ndim(name, "the dense matrix", given.array(), a.data.ndim() + 1);
  const Variable b = transb ? swapaxes(given, -1, -2) : given;
  const Shape batch = part(a.data.shape(), 0, a.data.ndim() - 1);
  const std::int64_t height = a.shape[transa ? 1 : 0];
  const std::int64_t depth = a.shape[transa ? 0 : 1];
  const std::int64_t width = b.shape()[-1];
  if (b.shape() != Shape(join(batch, {depth, width})))
    fail<ShapeError>("{}: the sparse shape {} does not fit the dense shape {}", name, join(batch, a.shape),
                     given.shape());
  const Variable y =
      sparse_product(name, flatten(widened(a.data)), in_blocks(name, "row", transa ? a.col : a.row, height),
                     in_blocks(name, "column", transa ? a.row : a.col, depth),
                     reshape(widened(b), {batch.total_size() * depth, width}), batch.total_size() * height);
  return as_dtype(reshape(y, join(batch, {height, width})), b.dtype());
}

}  // namespace

Variable CooMatrix::to_dense() const {
  constexpr const char* name = "to_dense";
  check_sparse(name, *this);
  const Shape whole = join(part(data.shape(), 0, data.ndim() - 1), shape);
  const Variable rows = in_blocks(name, "row", checked_coordinates(name, "row", row, shape[0]), shape[0]);
  const Variable columns = flatten(checked_coordinates(name, "col", col, shape[1]));
  const Variable places = where((rows < 0) | (columns < 0), -1, rows * shape[1] + columns);
  Lookup lookup = slice_lookup(name, {whole.total_size()}, 0, places.array());
  lookup.ignored = -1;
  return reshape(scattered(lookup, flatten(data), places, {whole.total_size()}), whole);
}

CooMatrix to_coo(const Variable& x) {
  constexpr const char* name = "to_coo";
  check_floating(name, "x", x.array());
  if (x.ndim() != 2 && x.ndim() != 3) fail<ShapeError>("{}: x has shape {} but must have 2 or 3 axes", name, x.shape());
  const Shape shape = sizes_from(x, x.ndim() - 2);
  const std::int64_t count = x.ndim() == 2 ? 1 : x.shape()[0];
  const Array mask = x.array().astype(Dtype::bool_).to(Device()).reshape({count, shape.total_size()});
  Arrays found;
  std::int64_t most = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    found.push_back(true_positions(mask[i]));
    most = std::max(most, found.back().size());
  }
  // For each entry: its place in the flattened x, its row and its column.
  const Array table =
      count == 1 ? allocate({3, 1, most}, Dtype::int64, Device()) : full({3, count, most}, -1, Dtype::int64);
  table.write<std::int64_t>([&](std::span<std::int64_t> all) {
    const std::int64_t width = shape[1];
    const std::int64_t plane = count * most;
    for (int i = 0; i < count; ++i) {
      const std::int64_t start = i * shape.total_size();
      std::int64_t row = 0;
      for (std::int64_t* next = all.data() + i * most; const std::int64_t place : found[i].span<std::int64_t>()) {
        while (place >= (row + 1) * width) ++row;
        next[0] = start + place;
        next[plane] = row;
        next++ [2 * plane] = place - row * width;
      }
    }
  });
  const Shape entries = join(part(x.shape(), 0, x.ndim() - 2), most);
  const std::vector<Variable> parts =
      separate(Operation(name, {&x}).constant(table.reshape(join(3, entries)).to(x.device())));
  Lookup lookup = slice_lookup(name, {x.size()}, 0, parts[0].array());
  lookup.ignored = -1;
  return {gathered(name, lookup, flatten(x), parts[0], entries), parts[1], parts[2], shape};
}

Variable sparse_matmul(const CooMatrix& a, const Variable& b, const MatmulOptions& options) {
  return sparse_times_dense(a, options.transa, b, options.transb);
}

Variable sparse_matmul(const Variable& a, const CooMatrix& b, const MatmulOptions& options) {
  return swapaxes(sparse_times_dense(b, !options.transb, a, !options.transa), -1, -2);
}

}  // namespace catena::functions
