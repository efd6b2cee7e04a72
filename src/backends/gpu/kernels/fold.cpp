// Launches reductions. A team of threads within one group works on each result, or on each vector of results. If there
// are too many terms for it, they are cut into parts, whose results a second launch merges.
#include "backends/gpu/kernels/fold.hpp"

#include "backends/gpu/gpu_backend.hpp"
#include "backends/gpu/kernels/fold_text.hpp"
#include "backends/gpu/kernels/teams.hpp"
#include "kernels/elementwise.hpp"
#include "kernels/reduction.hpp"

namespace catena::gpu {
namespace {

constexpr std::size_t fold_rank = 4;
// No thread adds more terms than this in a row, which keeps long float32 sums accurate.
constexpr std::int64_t longest_run = 64;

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

bool steps_are_multiples(const MergedAxes& axes, int width) {
  return std::all_of(axes.steps.begin(), axes.steps.begin() + axes.ndim,
                     [&](const auto& steps) { return steps[0] % width == 0; });
}

void add_axes(Call& call, const MergedAxes& axes) {
  call.word(axes.ndim);
  for (std::size_t d = 0; d < axes.ndim; ++d) call.word(axes.sizes[d], axes.steps[d][0], axes.steps[d][1]);
  for (std::size_t d = axes.ndim; d < fold_rank; ++d) call.word(1, 0, 0);
}

// The team for results that lie side by side in memory. A group then reads a row of up to 32 vectors at once. If rows
// of 32 bytes save the second launch, and still keep enough groups at work, it takes those.
std::int64_t team_across(std::int64_t terms, std::int64_t results, std::int64_t vector_bytes, std::int64_t group) {
  const std::int64_t row = std::min({std::int64_t{32}, group, power_of_two_above(results)});
  const std::int64_t needed = power_of_two_above(divide_up(terms, longest_run));
  const std::int64_t narrow = group / needed;
  const bool is_busy = narrow > 0 && (results / narrow >= 32 || terms * results <= 1 << 17);
  return narrow < row && narrow * vector_bytes >= 32 && is_busy ? needed : team_size(terms, group / row);
}

Fold merging(Fold kind) {
  if (kind >= Fold::softmax) return Fold::merged_softmax;
  if (kind >= Fold::moments) return Fold::merged_moments;
  return kind >= Fold::two_sums ? Fold::two_sums : kind;
}

// For merged moments: how many of the first launch's terms there were, and how many each term stands for.
struct Weights {
  std::int64_t all;
  std::int64_t unit = 1;
};

Ints axes_besides(const Ints& axes, int ndim) {
  Ints others;
  for (int axis = 0; axis < ndim; ++axis) {
    if (!axes.contains(axis)) others.push_back(axis);
  }
  return others;
}

// Copies the terms so that they lie in that order of their axes.
FoldArrays terms_in_order(FoldArrays arrays, const Ints& order) {
  for (Array* terms : {&arrays.x, &arrays.g}) *terms = terms->defined() ? in_order(*terms, order) : Array();
  return arrays;
}

// How many terms of the innermost axes a thread loads at once.
int fold_width(Fold kind, const Array& x, const MergedAxes& inner, bool along) {
  const bool has_vectors = x.size() >= fewest_for_vectors && kind != Fold::argmax &&
                           !(along && kind == Fold::merged_moments) && inner.steps[0][0] == 1 &&
                           inner.sizes[0] % vector_width(x.dtype()) == 0;
  return has_vectors ? vector_width(x.dtype()) : 1;
}

void run_fold(Kernels& kernels, Fold kind, const FoldArrays& arrays, const Ints& axes, const Array& y, const Array& z,
              Weights weights) {
  const Array& x = arrays.x;
  const Ints others = axes_besides(axes, x.ndim());
  MergedAxes kept = walk_of(x, others);
  MergedAxes reduced = walk_of(x, axes);
  if (kept.ndim > fold_rank || reduced.ndim > fold_rank) {
    run_fold(kernels, kind, terms_in_order(arrays, join(others, axes)), axes, y, z, weights);
    return;
  }

  // For coalesced reads, neighbouring threads take neighbouring elements. These are terms of one result if `along` is
  // true, and of different results otherwise.
  const bool along =
      y.size() == 1 || (y.size() < x.size() && std::abs(reduced.steps[0][0]) <= std::abs(kept.steps[0][0]));
  MergedAxes& inner = along ? reduced : kept;
  const Dtype compute = accumulator_dtype(is_floating(x.dtype()) ? wider_of(x.dtype(), y.dtype()) : x.dtype());
  const int width = fold_width(kind, x, inner, along);
  const std::int64_t lane_step = inner.steps[0][1];
  inner.sizes[0] /= width;
  for (const std::size_t array : {0U, 1U}) inner.steps[0][array] *= width;

  const std::int64_t results = y.size() / (along ? 1 : width);
  const std::int64_t terms = x.size() / width / results;
  const std::int64_t group = kernels.traits().group;
  const std::int64_t team =
      along ? team_size(terms, group) : team_across(terms, results, width * itemsize(x.dtype()), group);
  const std::int64_t span = kind == Fold::argmax ? terms : team * longest_run;
  const std::int64_t parts = divide_up(terms, span);
  const auto target = [&](const Array& last) {
    return parts == 1 || !last.defined() ? last : allocate({parts, y.size()}, compute, x.device());
  };
  const FoldArrays targets{target(y), target(z)};

  constexpr const char* names[] = {"sum",
                                   "max",
                                   "min",
                                   "argmax",
                                   "two sums",
                                   "centered sums",
                                   "rectified sums",
                                   "standardized sums",
                                   "moments",
                                   "merged moments",
                                   "softmax sums",
                                   "merged softmax sums"};
  Call call(names[static_cast<int>(kind)], &fold_body, compute,
            static_cast<std::uint32_t>(kind) + (along && width > 1 ? 16 : 0));
  call.width = width;
  const bool is_in_step = steps_are_multiples(kept, width) && steps_are_multiples(reduced, width);
  std::string listed = "x y";
  call.vectors(x, is_in_step).array(targets.x, {targets.x.dtype(), kind == Fold::argmax ? Dtype::int64 : compute});
  const auto add = [&](const char* name, const Array& array) {
    call.array(array.defined() ? array : y);
    listed += name;
  };
  if (z.defined()) add(" z", targets.g);
  if (arrays.g.defined()) {
    call.vectors(arrays.g, is_in_step);
    listed += " g";
  }
  if (kind >= Fold::centered && kind <= Fold::standardized) {
    for (const auto& [name, array] :
         {std::pair(" mean", arrays.mean), {" scale", arrays.scale}, {" shift", arrays.shift}})
      add(name, array);
  }
  call.word(results, terms, parts, span, team, along, lane_step, arrays.mean.defined(), arrays.shift.defined(),
            weights.all, weights.unit);
  add_axes(call, kept);
  add_axes(call, reduced);
  kernels.run(call, divide_up(results, group / team) * parts, [&] {
    return KernelText{.arrays = listed,
                      .fields =
                          "i64 results, terms, parts, span, team, along, lane_step, has_mean, has_shift, all, unit, "
                          "kept_rank; Axis kept[RANK]; "
                          "i64 reduced_rank; Axis reduced[RANK];",
                      .helpers = std::string(team_helpers).append(fold_helpers),
                      .body = std::string(fold_body)};
  });
  if (parts > 1)
    run_fold(kernels, merging(kind), targets, 0, y, z, {weights.all, weights.unit * span * (along ? width : 1)});
}

// The arrays of a normalization's sums, in the form that the kernel takes.
FoldArrays centered_arrays(const Array& gy, const Array& x, const Ints& axes, const Array& mean,
                           const Array& scale = {}, const Array& shift = {}) {
  const Array terms = body_of(x).dense ? x : copy_like(x);
  const auto per_result = [&](const Array& values) {
    return values.defined() ? values.astype(accumulator_dtype(x.dtype()))
                                  .broadcast_to(reduced_shape(x.shape(), axes, true))
                                  .contiguous()
                            : values;
  };
  return {terms, in_order(gy, memory_order(terms)), per_result(mean), per_result(scale), per_result(shift)};
}

}  // namespace

void fold(Kernels& kernels, Fold kind, const FoldArrays& arrays, const Ints& axes, const Array& y, const Array& z) {
  run_fold(kernels, kind, arrays, axes, y, z, {arrays.x.size() / y.size()});
}

ChannelSums folded(Kernels& kernels, Fold kind, const FoldArrays& arrays, const Ints& axes) {
  const Array y =
      allocate(reduced_shape(arrays.x.shape(), axes, true), accumulator_dtype(arrays.x.dtype()), arrays.x.device());
  const Array z = allocate_like(y);
  fold(kernels, kind, arrays, axes, y, z);
  return {y, z};
}

void GpuBackend::reduce(Reduction reduction, const Array& x, const Ints& axes, const Array& out) {
  fold(kernels_, static_cast<Fold>(reduction), {x}, axes, out);
}

ChannelSums GpuBackend::moments(const Array& x, const Ints& axes) {
  return computes(x.dtype()) ? folded(kernels_, Fold::moments, {x}, axes) : ChannelSums();
}

ChannelSums GpuBackend::centered_sums(const Array& gy, const Array& x, const Array& mean, const Ints& axes) {
  return computes(x.dtype()) ? folded(kernels_, Fold::centered, centered_arrays(gy, x, axes, mean), axes)
                             : ChannelSums();
}

ChannelSums GpuBackend::rectified_sums(const Array& gy, const Array& x, const Array& mean, const Array& scale,
                                       const Array& shift, const Ints& axes) {
  return computes(x.dtype()) ? folded(kernels_, Fold::rectified, centered_arrays(gy, x, axes, mean, scale, shift), axes)
                             : ChannelSums();
}

}  // namespace catena::gpu
