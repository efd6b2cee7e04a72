// Softmax, layer normalization and their gradients. A team passes over its row several times, but only the first pass
// reads it from memory, unless the row is too long for the cache.
#include "backends/gpu/gpu_backend.hpp"
#include "backends/gpu/kernels/fold.hpp"
#include "backends/gpu/kernels/teams.hpp"
#include "backends/gpu/layers/families.hpp"
#include "kernels/elementwise.hpp"

namespace catena::gpu {
namespace {

// A team without a row has nothing to load, but still meets the barriers.
constexpr std::string_view row_start = R"(
  SHARED T shared[GROUP];
  const u32 team = (u32)p.team;
  const i64 row = (i64)GROUP_ID * (GROUP / team) + LANE / team;
  const i64 width = row < p.rows ? p.width : 0;
  const i64 start = row * width;
  T xs[WIDTH], gs[WIDTH], factors[WIDTH], ys[WIDTH];
#define EACH_VECTOR for (i64 i = LANE % team * WIDTH; i < width; i += team * WIDTH)
#define EACH_X EACH_VECTOR if (load_n_x(x + start + i, xs), true) EACH_LANE
)";

// VARIANT is 1 for the logarithm.
constexpr std::string_view softmax_body = R"(
  T largest = LOWEST, total = 0;
  EACH_X largest = max_of(largest, xs[l]);
  ACROSS_TEAM(largest, max_of, team)
  EACH_X total += exp(xs[l] - largest);
  ACROSS_TEAM(total, sum_of, team)
  const T log_total = log(total);
  EACH_VECTOR {
    load_n_x(x + start + i, xs);
    EACH_LANE ys[l] = VARIANT ? xs[l] - largest - log_total : exp(xs[l] - largest) / total;
    store_n_y(y + start + i, ys);
  }
)";

// x is the softmax's result.
constexpr std::string_view softmax_grad_body = R"(
  T total = 0;
  EACH_VECTOR {
    load_n_x(x + start + i, xs);
    load_n_g(g + start + i, gs);
    EACH_LANE total += VARIANT ? gs[l] : xs[l] * gs[l];
  }
  ACROSS_TEAM(total, sum_of, team)
  EACH_VECTOR {
    load_n_x(x + start + i, xs);
    load_n_g(g + start + i, gs);
    EACH_LANE ys[l] = VARIANT ? gs[l] - exp(xs[l]) * total : xs[l] * (gs[l] - total);
    store_n_y(y + start + i, ys);
  }
)";

// The bits of VARIANT say whether it centers, and whether there is a gamma and a beta. Measuring from the first element
// gives equal values a mean that is exactly theirs.
constexpr std::string_view row_statistics = R"(
  T mean = 0, squares = 0;
#if VARIANT & 1
  const T first = load_x(x + start);
  EACH_X mean += xs[l] - first;
  ACROSS_TEAM(mean, sum_of, team)
  mean = first + mean / (T)p.width;
#endif
  EACH_X squares = fma(xs[l] - mean, xs[l] - mean, squares);
  ACROSS_TEAM(squares, sum_of, team)
  const T inverse = 1 / sqrt(squares / (T)p.width + SCALAR(p.eps));
#if VARIANT & 2
#define LOAD_FACTORS load_n_gamma(gamma + i, factors);
#else
#define LOAD_FACTORS EACH_LANE factors[l] = 1;
#endif
)";

constexpr std::string_view normalize_body = R"(
  EACH_VECTOR {
    load_n_x(x + start + i, xs);
    LOAD_FACTORS
#if VARIANT & 4
    load_n_beta(beta + i, gs);
    EACH_LANE ys[l] = fma((xs[l] - mean) * inverse, factors[l], gs[l]);
#else
    EACH_LANE ys[l] = (xs[l] - mean) * inverse * factors[l];
#endif
    store_n_y(y + start + i, ys);
  }
)";

constexpr std::string_view normalize_grad_body = R"(
#define LOAD_TERMS                       \
  load_n_x(x + start + i, xs);           \
  load_n_g(g + start + i, gs);           \
  LOAD_FACTORS                           \
  EACH_LANE xs[l] = (xs[l] - mean) * inverse, gs[l] *= factors[l];
  T offset = 0, slope = 0;
  EACH_VECTOR {
    LOAD_TERMS
    EACH_LANE offset += gs[l], slope = fma(gs[l], xs[l], slope);
  }
#if VARIANT & 1
  ACROSS_TEAM(offset, sum_of, team)
#else
  offset = 0;
#endif
  ACROSS_TEAM(slope, sum_of, team)
  offset /= (T)p.width;
  slope /= (T)p.width;
  EACH_VECTOR {
    LOAD_TERMS
    EACH_LANE ys[l] = (gs[l] - fma(xs[l], slope, offset)) * inverse;
    store_n_y(y + start + i, ys);
  }
  if (LANE % team == 0 && width > 0) store_means(means + row, mean), store_inverses(inverses + row, inverse);
)";

// The arrays are dense, and those with the shape of x have its layout. `bodies[0]` identifies the kernel with the
// variant.
struct RowKernel {
  const char* name;
  std::uint32_t variant;
  std::vector<const std::string_view*> bodies;
  std::vector<std::pair<const char*, Array>> arrays;  // x comes first, and an undefined one is left out
};

void run_rows(const RowKernel& kernel, std::int64_t width, double eps = 0) {
  const Array& x = kernel.arrays[0].second;
  Kernels& kernels = gpu_of(x.device()).kernels();
  Call call(kernel.name, kernel.bodies.back(), accumulator_dtype(x.dtype()), kernel.variant);
  if (x.size() >= fewest_for_vectors && width % vector_width(x.dtype()) == 0) call.width = vector_width(x.dtype());
  for (const auto& [name, array] : kernel.arrays) {
    if (array.defined()) call.vectors(array);
  }
  const std::int64_t group = kernels.traits().group;
  const std::int64_t team = team_size(width / call.width, group);
  call.word(x.size() / width, width, team).scalar(eps);
  kernels.run(call, divide_up(x.size() / width, group / team), [&] {
    KernelText text{
        .fields = "i64 rows, width, team, eps;", .helpers = std::string(team_helpers), .body = std::string(row_start)};
    for (const auto& [name, array] : kernel.arrays) text.arrays += array.defined() ? std::string(name) + ' ' : "";
    for (const std::string_view* body : kernel.bodies) text.body += *body;
    return text;
  });
}

bool is_computed(const Array& x) { return gpu_of(x.device()).computes(x.dtype()); }
bool has_dense_rows(const Array& x, int axis) { return body_of(x).dense && x.strides()[axis] == 1 && is_computed(x); }
Array packed_or_none(const Array& x) { return x.defined() ? x.contiguous() : x; }

Arrays softmax_sums_of(const Array& x, const Ints& axes, bool with_spread) {
  if (with_spread || !is_computed(x)) return {};
  const auto [largest, total] = folded(gpu_of(x.device()).kernels(), Fold::softmax, {x}, axes);
  return {largest, total, {}};
}

Array softmax_grad_of(const Array& y, const Array& gy, int axis, bool logarithm) {
  if (!has_dense_rows(y, axis)) return {};
  Array gx = allocate_like(y);
  run_rows({"softmax gradient",
            logarithm ? 1U : 0U,
            {&softmax_grad_body},
            {{"x", y}, {"g", in_order(gy, memory_order(y))}, {"y", gx}}},
           y.shape()[axis]);
  return gx;
}

std::uint32_t normalization_variant(bool centers, const Array& gamma, const Array& beta) {
  return (centers ? 1U : 0U) | (gamma.defined() ? 2U : 0U) | (beta.defined() ? 4U : 0U);
}

Array normalized_rows(const Array& x, const Array& gamma, const Array& beta, double eps, bool centers) {
  if (!is_computed(x)) return {};
  Array y = allocate(x.shape(), x.dtype(), x.device());
  run_rows({"normalize rows",
            normalization_variant(centers, gamma, beta),
            {&row_statistics, &normalize_body},
            {{"x", x.contiguous()}, {"y", y}, {"gamma", packed_or_none(gamma)}, {"beta", packed_or_none(beta)}}},
           x.shape()[-1], eps);
  return y;
}

Arrays normalized_rows_grad(const Array& x, const Array& gamma, const Array& gy, double eps, bool centers) {
  if (!is_computed(x)) return {};
  const std::int64_t width = x.shape()[-1];
  const auto matrix = [&](const Array& given) { return given.contiguous().reshape({-1, width}); };
  const auto vector = [&](std::int64_t size) { return allocate({size}, accumulator_dtype(x.dtype()), x.device()); };
  const FoldArrays terms{matrix(x), matrix(gy), vector(x.size() / width), vector(x.size() / width)};
  Arrays gradients{allocate(x.shape(), x.dtype(), x.device()), vector(width), vector(width)};
  run_rows({"normalize rows, gradient",
            normalization_variant(centers, gamma, {}),
            {&row_statistics, &normalize_grad_body},
            {{"x", terms.x},
             {"g", terms.g},
             {"y", gradients[0]},
             {"means", terms.mean},
             {"inverses", terms.scale},
             {"gamma", packed_or_none(gamma)}}},
           width, eps);
  fold(gpu_of(x.device()).kernels(), Fold::standardized, terms, 0, gradients[2], gradients[1]);
  return gradients;
}

}  // namespace

const SoftmaxKernels softmax_kernels{softmax_sums_of, softmax_grad_of};
const NormalizationKernels normalization_kernels{normalized_rows, normalized_rows_grad};

Array GpuBackend::softmax(const Array& x, int axis, bool logarithm) {
  if (!has_dense_rows(x, axis)) return {};
  Array y = allocate_like(x);
  run_rows({"softmax", logarithm ? 1U : 0U, {&softmax_body}, {{"x", x}, {"y", y}}}, x.shape()[axis]);
  return y;
}

}  // namespace catena::gpu
