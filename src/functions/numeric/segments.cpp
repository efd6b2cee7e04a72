#include "functions/numeric/segments.hpp"

#include <catena/functions/comparison.hpp>
#include <catena/functions/sparse.hpp>

#include "functions/fused.hpp"
#include "functions/numeric/on_host.hpp"
#include "functions/shape/lookup.hpp"
#include "kernels/indexing.hpp"
#include "kernels/layers/searching.hpp"
#include "kernels/layers/sparse.hpp"

namespace catena::functions {
namespace {

// The inputs are the values, the rows, the columns and the dense matrix.
struct SparseProduct {
  static constexpr Retain retain = retain_inputs;

  Variables composite(VariableSpan x) const {
    const auto lookup = [&](const char* name, const Shape& table, const Variable& indices) {
      Lookup padded = slice_lookup(operation, table, 0, indices.array());
      padded.index_name = name;
      padded.ignored = -1;
      return padded;
    };
    const Shape shape{height, x[3].shape()[1]};
    const Variable rows = where(x[2] == -1, -1, x[1]);
    const Variable terms =
        gathered(operation, lookup("column", x[3].shape(), x[2]), x[3], x[2], {x[0].size(), shape[1]});
    return {scattered(lookup("row", shape, rows), terms * expand_dims(x[0], 1), rows, shape)};
  }

  static bool supports(VariableSpan x) { return has_kernels<SparseKernels>(x[0]); }

  Arrays forward(VariableSpan x) const {
    return {launch<&SparseKernels::sparse_product>("sparse_product", x[0].device(), x[0].array(), x[1].array(),
                                                   x[2].array(), x[3].array(), height)};
  }

  static Arrays backward(const BackwardContext& c) {
    const Array& gy = c.grad_output().array();
    const Array rows = c.input(1).array();
    const Array columns = c.input(2).array();
    const Array dense = c.input(3).array();
    Arrays gradients{{}, {}, {}, {}};
    if (c.needs_grad(0))
      gradients[0] = launch<&SparseKernels::sampled_product>("sampled_product", gy.device(), rows, columns, gy, dense);
    if (c.needs_grad(3)) {
      gradients[3] = launch<&SparseKernels::sparse_product>("sparse_product", gy.device(), c.input(0).array(), columns,
                                                            rows, gy, dense.shape()[0]);
    }
    return gradients;
  }

  const char* operation;
  std::int64_t height;
};

Shape segmented_shape(const char* operation, const Variable& x, const Variable& ids, std::int64_t segments) {
  check_min_ndim(operation, "x", x.array(), 1);
  check_shape(operation, "segment_ids", ids.array(), {x.shape()[0]});
  check_same_device(operation, "x", x.array(), "segment_ids", ids.array());
  check_not_negative(operation, "segments", static_cast<double>(segments));
  return join(segments, sizes_from(x, 1));
}

}  // namespace

Variable sparse_product(const char* operation, const Variable& values, const Variable& rows, const Variable& columns,
                        const Variable& dense, std::int64_t height) {
  return apply_fused(operation, SparseProduct{operation, height}, {values, rows, columns, dense})[0];
}

Variable segment_maxima(const char* operation, const Variable& x, const Variable& sources, const Variable& segments,
                        std::int64_t count, double empty) {
  const Shape shape{count, x.shape()[1]};
  const auto find = [&](const Arrays& given) -> Arrays {
    const Array maxima = allocate(shape, x.dtype(), given[0].device());
    const Array winners = allocate(shape, Dtype::int64, given[0].device());
    if (winners.size() > 0) {
      launch<&SearchKernels::segment_argmax>("segment_argmax", winners.device(), given[0].contiguous(),
                                             given[1].contiguous(), given[2].contiguous(), empty, Written{maxima},
                                             Written{winners});
    }
    return {maxima, winners};
  };
  Operation call(operation, {&x, &sources, &segments});
  const Arrays found = run_on_fallback(operation, {x.array(), sources.array(), segments.array()}, find);
  Lookup lookup = element_lookup(operation, x.shape(), 0);
  lookup.count = count;
  lookup.ignored = -1;
  return call.record(found[0], retain_nothing, [lookup, winners = found[1]](BackwardContext& c) {
    c.set_grad(0, scattered(lookup, c.grad_output(), winners, c.input_shape(0)));
  });
}

Variable segment_sum(const Variable& x, const Variable& segment_ids, std::int64_t segments) {
  constexpr const char* name = "segment_sum";
  const Shape shape = segmented_shape(name, x, segment_ids, segments);
  Lookup lookup = slice_lookup(name, shape, 0, segment_ids.array());
  lookup.index_name = "segment id";
  return scattered(lookup, is_floating(x.dtype()) ? x : cast(x, Dtype::int64), segment_ids, shape);
}

Variable segment_max(const Variable& x, const Variable& segment_ids, std::int64_t segments, double empty) {
  constexpr const char* name = "segment_max";
  check_floating(name, "x", x.array());
  const Shape shape = segmented_shape(name, x, segment_ids, segments);
  check_in_range(name, "segment id", segment_ids.array(), segments);
  const Variable rows = reshape(widened(x), {x.shape()[0], sizes_from(x, 1).total_size()});
  const Variable maxima = segment_maxima(name, rows, arange(x.shape()[0], {}, x.device()),
                                         cast(segment_ids, Dtype::int64), segments, empty);
  return as_dtype(reshape(maxima, shape), x.dtype());
}

}  // namespace catena::functions
