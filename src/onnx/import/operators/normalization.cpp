// Statistics are computed in float32, or in float64 for an input of that dtype, whatever `stash_type` says.
#include <catena/functions/normalization.hpp>

#include "onnx/import/operators/common.hpp"

namespace catena::detail::importer {
namespace {

// Scales and statistics may have another dtype than x.
Variable for_input(const Variable& x, const Variable& values) {
  return F::as_dtype(values, accumulator_dtype(x.dtype()));
}

// It follows the train mode if the model holds its statistics. If they are inputs, it does what the file says, and
// returns the new ones.
Kernel batch_normalization(A a) {
  a.ignore({"spatial"});  // the shape of the statistics tells
  const bool says_training = a.opset() < 14 ? a.has_output(1) : a.flag("training_mode");
  if (a.has_output(3) || a.has_output(4)) a.refuse("the outputs saved_mean and saved_var");
  return [says_training, owns_statistics = a.is_stored(3) && a.is_stored(4),
          has_statistics = a.has_output(1) || a.has_output(2), eps = a.real("epsilon", 1e-5),
          decay = a.real("momentum", 0.9)](C c) {
    const Variable x = c[0].ndim() == 1 ? F::expand_dims(c[0], 1) : c[0];
    const Variable gamma = for_input(x, c[1]);
    const Variable beta = for_input(x, c[2]);
    const auto shaped = [&](const Variable& y) { return c[0].ndim() == 1 ? F::flatten(y) : y; };
    if (!(owns_statistics ? is_training() : says_training))
      return Results{
          shaped(F::fixed_batch_normalization(x, gamma, beta, for_input(x, c[3]), for_input(x, c[4]), {eps})), c[3],
          c[4]};
    if (owns_statistics)
      return Results{shaped(F::batch_normalization(x, gamma, beta, {eps, decay, c[3].array(), c[4].array()})), c[3],
                     c[4]};
    Results results = shaped(F::batch_normalization(x, gamma, beta, {eps}));
    if (!has_statistics) return results;
    const Ints axes = F::other_axes(1, x.ndim());
    const Variable wide = F::widened(x);
    for (const auto& [old, fresh] : {std::pair(c[3], F::mean(wide, {axes})), {c[4], F::var(wide, {axes})}})
      results.push_back(F::as_dtype(for_input(x, old) * decay + fresh * (1 - decay), old.dtype()));
    return results;
  };
}

Kernel instance_normalization(A a) {
  return [eps = a.real("epsilon", 1e-5)](C c) {
    return F::group_normalization(c[0], c[0].shape()[axis_in(c[0], 1)], c[1], c[2], eps);
  };
}

// Before opset 21, the scale and the bias have an entry for each group.
Kernel group_normalization(A a) {
  a.ignore({"stash_type"});
  return [groups = a.count("num_groups"), eps = a.real("epsilon", 1e-5), is_per_group = a.opset() < 21](C c) {
    const std::int64_t size = c[0].shape()[axis_in(c[0], 1)] / groups;
    const auto per_channel = [&](const Variable& values) { return is_per_group ? F::repeat(values, size) : values; };
    return F::group_normalization(c[0], groups, per_channel(c[1]), per_channel(c[2]), eps);
  };
}

Kernel layer_normalization(A a) {
  return [axis = a.integer("axis", -1), eps = a.real("epsilon", 1e-5),
          stash = a.dtype("stash_type").value_or(Dtype::float32),
          has_statistics = a.has_output(1) || a.has_output(2)](C c) {
    const int first = axis_in(c[0], axis);
    Results results = layer_normalized(c[0], first, c[1], c[2], eps);
    if (!has_statistics) return results;
    const Ints axes = part(iota(c[0].ndim()), first, c[0].ndim());
    const Variable x = F::widened(c[0]);
    for (const Variable& y : {F::mean(x, {axes, true}), F::rsqrt(F::var(x, {axes, true}) + eps)})
      results.push_back(F::as_dtype(y, c.dtype(stash)));
    return results;
  };
}

Kernel rms_normalization(A a) {
  a.ignore({"stash_type"});
  return [axis = a.integer("axis", -1), eps = a.real("epsilon", 1e-5)](C c) {
    const Variable& x = c[0];
    const int first = axis_in(x, axis);
    if (first == x.ndim() - 1 && c[1].shape() == F::sizes_from(x, first))
      return F::as_dtype(F::rms_normalization(x, for_input(x, c[1]), eps),
                         F::is_autocasting() ? x.dtype() : c[1].dtype());
    const Variable rows = F::reshape(F::widened(x), join(part(x.shape(), 0, first), product(F::sizes_from(x, first))));
    return F::as_dtype(F::reshape(F::rms_normalization(rows, {}, eps), x.shape()) * for_input(x, c[1]), c[1].dtype());
  };
}

Kernel norm_normalization(A a) {
  return [axis = a.integer("axis", -1), p = static_cast<double>(a.count("p", 2))](C c) {
    const Variable x = F::widened(c[0]);
    const Variable norms = F::norm(x, {p, axis, true});
    return F::as_dtype(x / F::where(norms == 0, 1, norms), c[0].dtype());
  };
}

Kernel mean_variance_normalization(A a) {
  return [axes = a.has("axes") ? a.integers("axes") : Ints{0, 2, 3}, eps = a.real("epsilon", 1e-9)](C c) {
    const Variable x = F::widened(c[0]);
    return F::as_dtype((x - F::mean(x, {axes, true})) / (F::stddev(x, {axes, true}) + eps), c[0].dtype());
  };
}

Kernel local_response_normalization(A a) {
  return [size = a.count("size"), alpha = a.real("alpha", 1e-4), beta = a.real("beta", 0.75),
          bias = a.real("bias", 1)](C c) {
    const double share = alpha / static_cast<double>(size);
    if (size % 2 == 1) return F::local_response_normalization(c[0], {size, bias, share, beta});
    // An even window reaches one channel further up than down.
    const Variable x = F::widened(c[0]);
    AxisWeights window{x.shape()[axis_in(x, 1)]};
    for (std::int64_t channel = 0; channel < window.inputs; ++channel) {
      for (std::int64_t i = std::max<std::int64_t>(channel - size / 2 + 1, 0);
           i <= std::min(channel + size / 2, window.inputs - 1); ++i)
        window.add_term(i, share);
      window.end_output();
    }
    return F::as_dtype(x * F::pow(weighted_along(x * x, 1, window) + bias, -beta), c[0].dtype());
  };
}

constexpr Operator normalization_table[] = {
    Operator("BatchNormalization", "xxxrr", batch_normalization, 5).impure(),
    {"InstanceNormalization", "xxx", instance_normalization},
    {"GroupNormalization", "xxx", group_normalization},
    {"LayerNormalization", "xx?x", layer_normalization, 3},
    {"RMSNormalization", "xx", rms_normalization},
    {"LpNormalization", "x", norm_normalization},
    {"MeanVarianceNormalization", "x", mean_variance_normalization},
    {"LRN", "x", local_response_normalization},
};

}  // namespace

Operators normalization_operators() { return normalization_table; }

}  // namespace catena::detail::importer
