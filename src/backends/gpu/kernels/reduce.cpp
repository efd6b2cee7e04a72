// Reductions and softmax. A team of threads within one group works on each result.
#include <algorithm>

#include "backends/gpu/gpu_backend.hpp"
#include "backends/merged_axes.hpp"
#include "kernels/elementwise.hpp"

namespace catena::gpu {
namespace {

constexpr std::size_t reduce_rank = 4;
// No thread adds more terms than this in a row, which keeps long float32 sums accurate.
constexpr std::int64_t longest_run = 64;

constexpr std::string_view team_helpers = R"(
#ifdef T_IS_i64
#define LOWEST LOWEST_I64
#define HIGHEST (~LOWEST_I64)
FUNCTION T sum_of(T a, T b) { return (T)((u64)a + (u64)b); }
#else
#define HIGHEST ((T)float_of(0x7f800000))
#define LOWEST (-HIGHEST)
FUNCTION T sum_of(T a, T b) { return a + b; }
#endif
FUNCTION T max_of(T a, T b) { return b > a || b != b ? b : a; }
FUNCTION T min_of(T a, T b) { return b < a || b != b ? b : a; }

// Leaves every member with the team's result. Members are `distance` threads apart.
#define ACROSS_TEAM(value, combine, distance)                   \
  for (u32 gap = (u32)p.team / 2; gap > 0; gap /= 2) {          \
    shared[LANE] = value;                                       \
    BARRIER();                                                  \
    value = combine(value, shared[LANE ^ gap * (distance)]);    \
    BARRIER();                                                  \
  }
)";

// VARIANT is the Reduction.
constexpr std::string_view reduce_helpers = R"(
#define RANK 4
#define ARGMAX (VARIANT == 3)
#if VARIANT == 0
#define COMBINE sum_of
#define START ((T)0)
#elif VARIANT == 2
#define COMBINE min_of
#define START HIGHEST
#else
#define COMBINE max_of
#define START LOWEST
#endif

typedef struct { i64 size, x_step, y_step; } Axis;
#define LOCATE(index, axes, rank, x_at, y_at)                              \
  {                                                                        \
    u64 rest = index;                                                      \
    UNROLL for (int d = 0; d < RANK; ++d) {                                \
      const bool is_last = d + 1 == (int)rank;                             \
      const u64 outer = is_last ? 0 : rest / (u64)axes[d].size;            \
      const i64 place = (i64)(rest - outer * (u64)axes[d].size);           \
      x_at += place * axes[d].x_step;                                      \
      y_at += place * axes[d].y_step;                                      \
      if (is_last) break;                                                  \
      rest = outer;                                                        \
    }                                                                      \
  }

// The first of equal maxima wins, and a NaN beats any number.
FUNCTION bool beats(T a, i64 a_at, T b, i64 b_at) {
  if (a != a || b != b) return a != a && (b == b || a_at < b_at);
  return a > b || (a == b && a_at < b_at);
}
)";

constexpr std::string_view reduce_body = R"(
  SHARED T shared[GROUP];
#if ARGMAX
  SHARED i64 shared_at[GROUP];
  i64 best_at = ~LOWEST_I64;
#endif
  const u32 team = (u32)p.team;
  const u32 teams = GROUP / team;
  const u32 distance = p.along ? 1 : teams;
  const u32 member = p.along ? LANE % team : LANE / teams;
  const i64 part = GROUP_ID % (u32)p.parts;
  const i64 result = (i64)(GROUP_ID / (u32)p.parts) * teams + (p.along ? LANE / team : LANE % teams);
  const i64 stop = (part + 1) * p.span < p.terms ? (part + 1) * p.span : p.terms;

  i64 x_first = 0;
  i64 y_at = part * p.results;
  T value = START;
  if (result < p.results) {
    LOCATE(result, p.kept, p.kept_rank, x_first, y_at)
    for (i64 term = part * p.span + member; term < stop; term += team) {
      i64 x_at = x_first;
      i64 position = 0;
      LOCATE(term, p.reduced, p.reduced_rank, x_at, position)
      const T next = load_x(x + x_at);
#if ARGMAX
      if (beats(next, position, value, best_at)) { value = next; best_at = position; }
#else
      value = COMBINE(value, next);
#endif
    }
  }

#if ARGMAX
  for (u32 gap = team / 2; gap > 0; gap /= 2) {
    shared[LANE] = value;
    shared_at[LANE] = best_at;
    BARRIER();
    const u32 other = LANE ^ gap * distance;
    if (beats(shared[other], shared_at[other], value, best_at)) { value = shared[other]; best_at = shared_at[other]; }
    BARRIER();
  }
  if (member == 0 && result < p.results) store_y(y + y_at, best_at);
#else
  ACROSS_TEAM(value, COMBINE, distance)
  if (member == 0 && result < p.results) store_y(y + y_at, value);
#endif
)";

constexpr std::string_view softmax_body = R"(
  SHARED T shared[GROUP];
  const u32 team = (u32)p.team;
  const i64 row = (i64)GROUP_ID * (GROUP / team) + LANE / team;
  const i64 first = row * p.width + LANE % team;
  const i64 stop = row < p.rows ? (row + 1) * p.width : 0;

  T largest = LOWEST;
  for (i64 i = first; i < stop; i += team) largest = max_of(largest, load_x(x + i));
  ACROSS_TEAM(largest, max_of, 1)
  T total = 0;
  for (i64 i = first; i < stop; i += team) total += exp(load_x(x + i) - largest);
  ACROSS_TEAM(total, sum_of, 1)
  const T log_total = log(total);
  for (i64 i = first; i < stop; i += team) {
    const T shifted = load_x(x + i) - largest;
    store_y(y + i, p.logarithm ? shifted - log_total : exp(shifted) / total);
  }
)";

std::int64_t power_of_two_above(std::int64_t x) {
  return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(x)));
}

// Returns how many threads share one result, so that each gets about four terms.
std::int64_t team_size(std::int64_t terms, std::int64_t most) {
  return std::min(power_of_two_above(divide_up(terms, 4)), most);
}

// Returns the merged loops over some axes of x. Array 0 has x's strides, and array 1 counts the positions in row-major
// order.
MergedAxes walk_of(const Array& x, const Ints& axes) {
  Shape shape;
  Ints strides;
  for (const std::int64_t axis : axes) {
    shape.push_back(x.shape()[axis]);
    strides.push_back(x.strides()[axis]);
  }
  const Array elements = restride(x, shape, strides);
  const Array positions = restride(x, shape, row_major_strides(shape));  // never read
  return {std::array{&elements, &positions}, 1};
}

void add_axes(Call& call, const MergedAxes& axes) {
  call.word(axes.ndim);
  for (std::size_t d = 0; d < axes.ndim; ++d) call.word(axes.sizes[d], axes.steps[d][0], axes.steps[d][1]);
  for (std::size_t d = axes.ndim; d < reduce_rank; ++d) call.word(1, 0, 0);
}

}  // namespace

void GpuBackend::reduce(Reduction reduction, const Array& x, const Ints& axes, const Array& out) {
  Ints others;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (!axes.contains(axis)) others.push_back(axis);
  }
  const MergedAxes kept = walk_of(x, others);
  const MergedAxes reduced = walk_of(x, axes);
  if (kept.ndim > reduce_rank || reduced.ndim > reduce_rank) {
    GpuBackend::reduce(reduction, in_order(x, join(others, axes)), axes, out);
    return;
  }

  // For coalesced reads, neighbouring threads take neighbouring elements. These are terms of one result if `along` is
  // true, and of different results otherwise.
  const std::int64_t results = out.size();
  const std::int64_t terms = x.size() / results;
  const std::int64_t group = driver_->traits.group;
  const bool along = results == 1 || std::abs(reduced.steps[0][0]) <= std::abs(kept.steps[0][0]);
  const std::int64_t team =
      team_size(terms, along ? group : group / std::min({std::int64_t{32}, group, power_of_two_above(results)}));
  const bool is_argmax = reduction == Reduction::argmax;
  const std::int64_t span = is_argmax ? terms : team * longest_run;
  const std::int64_t parts = divide_up(terms, span);

  const Dtype compute = accumulator_dtype(is_floating(x.dtype()) ? wider_of(x.dtype(), out.dtype()) : x.dtype());
  const Array y = parts == 1 ? out : allocate({parts, results}, compute, x.device());
  Call call("reduce", &reduce_body, compute, static_cast<std::uint32_t>(reduction));
  call.array(x).array(y, {y.dtype(), is_argmax ? Dtype::int64 : compute});
  call.word(results, terms, parts, span, team, along);
  add_axes(call, kept);
  add_axes(call, reduced);
  kernels_.run(call, divide_up(results, group / team) * parts, [] {
    return KernelText{.arrays = "x y",
                      .fields =
                          "i64 results, terms, parts, span, team, along, kept_rank; Axis kept[RANK]; "
                          "i64 reduced_rank; Axis reduced[RANK];",
                      .helpers = std::string(team_helpers).append(reduce_helpers),
                      .body = std::string(reduce_body)};
  });
  if (parts > 1) GpuBackend::reduce(reduction, y, 0, out);
}

Array GpuBackend::softmax(const Array& x, int axis, bool logarithm) {
  if (!body_of(x).dense || x.strides()[axis] != 1) return {};
  Array y = allocate_like(x);
  const std::int64_t width = x.shape()[axis];
  const std::int64_t rows = x.size() / width;
  const std::int64_t group = driver_->traits.group;
  const std::int64_t team = team_size(width, group);
  kernels_.run(
      Call("softmax", &softmax_body, accumulator_dtype(x.dtype())).array(x).array(y).word(rows, width, team, logarithm),
      divide_up(rows, group / team), [] {
        return KernelText{.arrays = "x y",
                          .fields = "i64 rows, width, team, logarithm;",
                          .helpers = std::string(team_helpers),
                          .body = std::string(softmax_body)};
      });
  return y;
}

}  // namespace catena::gpu
