// Reductions, running sums, and selections by value.
#include <catena/functions/predicates.hpp>
#include <catena/functions/searching.hpp>
#include <catena/functions/sorting.hpp>

#include "kernels/reduction.hpp"
#include "onnx/import/operators/common.hpp"

namespace catena::detail::importer {
namespace {

using Over = const F::ReduceOptions&;
using Reducer = Variable (*)(const Variable&, Over);

// The axes were an attribute before they became an input.
template <Reducer Reduce>
Kernel reduction(A a) {
  return
      [listed = a.integers("axes"), keeps = a.flag("keepdims", true), may_skip = a.flag("noop_with_empty_axes")](C c) {
        const Ints axes = c.has(1) ? c.integers(1) : listed;
        // Without axes, the steps before and after the reduction still apply.
        const Variable y =
            axes.empty() && may_skip ? Reduce(F::expand_dims(c[0], 0), {.axis = 0}) : Reduce(c[0], {axes, keeps});
        return is_floating(y.dtype()) && is_floating(c[0].dtype()) ? F::as_dtype(y, F::loss_dtype(c[0].dtype()))
                                                                   : F::as_dtype(y, c[0].dtype());
      };
}

template <Reducer Reduce>
Variable in_reals(const Variable& x, Over over) {
  const Variable y = Reduce(as_real(x), over);
  return is_floating(x.dtype()) ? y : from_real(y, x.dtype());
}

// Returns the result for axes that hold no element, or else nothing.
Variable of_nothing(const Variable& x, Over over, Scalar value) {
  const Ints axes = normalize_axes("the operator", over.axis, x.shape());
  if (reduced_count(x.shape(), axes) > 0) return {};
  return full(reduced_shape(x.shape(), axes, over.keepdims), value, x.dtype(), x.device());
}

template <bool Largest>
Variable extreme_over(const Variable& x, Over over) {
  if (x.dtype() == Dtype::bool_) return Largest ? F::any(x, over) : F::all(x, over);
  if (const Variable y = of_nothing(x, over, extreme_value(x.dtype(), !Largest)); y.defined()) return y;
  return Largest ? (F::max)(x, over) : (F::min)(x, over);
}

Variable log_sum_exp(const Variable& x, Over over) {
  const Variable y = of_nothing(x, over, -HUGE_VAL);
  return y.defined() ? y : F::logsumexp(x, over);
}

Variable sum_of_magnitudes(const Variable& x, Over over) { return F::sum(F::absolute(x), over); }
Variable euclidean_norm(const Variable& x, Over over) { return F::norm(x, {2, over.axis, over.keepdims}); }
Variable log_sum(const Variable& x, Over over) { return F::log(F::sum(x, over)); }

template <Variable (*Find)(const Variable&, std::optional<std::int64_t>)>
Kernel position_of_extreme(A a) {
  return
      [axis = a.integer("axis", 0), keeps = a.flag("keepdims", true), takes_last = a.flag("select_last_index")](C c) {
        const int at = axis_in(c[0], axis);
        const Variable y = takes_last ? c[0].shape()[at] - 1 - Find(F::flip(c[0], at), at) : Find(c[0], at);
        return keeps ? F::expand_dims(y, at) : y;
      };
}

template <bool Multiplies>
Kernel cumulative(A a) {
  return [is_exclusive = a.flag("exclusive"), runs_back = a.flag("reverse")](C c) {
    const int axis = axis_in(c[0], c.integer(1));
    Variable x = runs_back ? F::flip(c[0], axis) : c[0];
    if (is_exclusive && x.size() > 0) {
      Ints before = Shape(std::vector<std::int64_t>(static_cast<std::size_t>(x.ndim())));
      Ints after = before;
      after[axis] = -(before[axis] = 1);
      x = padded(x, before, after, {.constant_values = Multiplies ? 1 : 0});
    }
    const Variable y =
        Multiplies ? from_real(F::cumprod(as_real(x), axis), x.dtype()) : F::as_dtype(F::cumsum(x, axis), x.dtype());
    return runs_back ? F::flip(y, axis) : y;
  };
}

Kernel log_cumulative_sum(A a) {
  return [axis = a.integer("axis", 0)](C c) { return F::logcumsumexp(c[0], axis); };
}

Kernel top_k(A a) {
  a.ignore({"sorted"});
  const std::optional<std::int64_t> k = a.has_input(1) ? std::nullopt : std::optional(a.integer("k"));
  return [k, options = F::TopKOptions{a.integer("axis", -1), a.flag("largest", true)}](C c) {
    const auto [values, indices] = F::top_k(c[0], k ? *k : c.integer(1), options);
    return Results{values, indices};
  };
}

// Compares slices by the ranks of their elements, which have the same order in any dtype.
Kernel unique(A a) {
  const std::optional<std::int64_t> given = a.has("axis") ? std::optional(a.integer("axis")) : std::nullopt;
  return [given, sorts = a.flag("sorted", true)](C c) {
    const Variable x = given ? c[0] : F::flatten(c[0]);
    const int axis = axis_in(x, given.value_or(0));
    const std::vector<std::int64_t> ranks =
        F::moveaxis(F::unique(x).inverse, axis, 0).array().to_vector<std::int64_t>();
    const std::int64_t count = x.shape()[axis];
    check_room("Unique", count, 128);
    std::map<std::vector<std::int64_t>, std::vector<std::int64_t>> places;
    for (std::int64_t i = 0; i < count; ++i)
      places[{ranks.begin() + i * (x.size() / count), ranks.begin() + (i + 1) * (x.size() / count)}].push_back(i);
    std::vector<std::vector<std::int64_t>> groups;
    groups.reserve(places.size());
    for (auto& [slice, group] : places) groups.push_back(std::move(group));
    if (!sorts) std::ranges::sort(groups);
    std::vector<std::int64_t> firsts;
    std::vector<std::int64_t> counts;
    std::vector<std::int64_t> inverse(static_cast<std::size_t>(count));
    for (const std::vector<std::int64_t>& group : groups) {
      for (const std::int64_t place : group) inverse[static_cast<std::size_t>(place)] = std::ssize(firsts);
      firsts.push_back(group[0]);
      counts.push_back(std::ssize(group));
    }
    const Array indices = F::indices_on(x.device(), firsts);
    return Results{F::take(x, indices, axis), indices, F::indices_on(x.device(), inverse),
                   F::indices_on(x.device(), counts)};
  };
}

constexpr Operator reduction_table[] = {
    {"ReduceSum", "x?s", reduction<F::sum>},
    {"ReduceMean", "x?s", reduction<in_reals<F::mean>>},
    {"ReduceProd", "x?s", reduction<in_reals<F::prod>>},
    {"ReduceMax", "x?s", reduction<extreme_over<true>>},
    {"ReduceMin", "x?s", reduction<extreme_over<false>>},
    {"ReduceL1", "x?s", reduction<in_reals<sum_of_magnitudes>>},
    {"ReduceL2", "x?s", reduction<in_reals<euclidean_norm>>},
    {"ReduceSumSquare", "x?s", reduction<in_reals<F::summed_squares>>},
    {"ReduceLogSum", "x?s", reduction<in_reals<log_sum>>},
    {"ReduceLogSumExp", "x?s", reduction<in_reals<log_sum_exp>>},
    {"ArgMax", "x", position_of_extreme<F::argmax>},
    {"ArgMin", "x", position_of_extreme<F::argmin>},
    {"CumSum", "xs", cumulative<false>},
    {"CumProd", "xs", cumulative<true>},
    {"LogCumSumExp", "x", log_cumulative_sum},
    {"TopK", "x?s", top_k, 2},
    {"Unique", "x", unique, 4},
};

}  // namespace

Operators reduction_operators() { return reduction_table; }

}  // namespace catena::detail::importer
