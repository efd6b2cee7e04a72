// The part of formulas.inc that speeds up the interpreter. Wherever several steps of a traced formula have the form of
// one of these, the interpreter runs its compiled kernel in their place, and gets the same bits. The first that fits is
// taken, so the larger ones come first. A cheap step that other steps need too is then computed twice; any other
// prevents the match.

// clang-format off
CATENA_FORMULA(clip, floats, (T x, T low, T high), { return minimum(maximum(x, low), high); })
CATENA_FORMULA(softplus_excess, floats, (T x), { return log1p(exp(where(T(0) < x, -x, x))); })
CATENA_FORMULA(inverse_half_power, floats, (T x), { return T(1) / sqrt(where(x == T(-HUGE_VAL), T(HUGE_VAL), x + T(0))); })
CATENA_FORMULA(huber, floats, (T x, T bound, T factor, T offset), {
  return where(abs(x) <= bound, factor * x * x, bound * (abs(x) - offset));
})
CATENA_FORMULA(choose_range_times, floats, (T x, T low, T high, T below, T above, T within, T factor), {
  return where(x <= low, below, where(high <= x, above, within)) * factor;
})
CATENA_FORMULA(saturated_line, floats, (T x, T low, T high, T slope, T offset), {
  return where(x <= low, T(0), where(high <= x, T(1), slope * x + offset));
})
CATENA_FORMULA(saturate, floats, (T x, T low, T high), { return where(x <= low, low, where(high <= x, high, x)); })
CATENA_FORMULA(choose_range, floats, (T x, T low, T high, T below, T above, T within), {
  return where(x <= low, below, where(high <= x, above, within));
})
CATENA_FORMULA(maximum, floats, (T a, T b), { return maximum(a, b); })
CATENA_FORMULA(minimum, floats, (T a, T b), { return minimum(a, b); })
CATENA_FORMULA(sign, floats, (T x), {
  return where(isnan(x), x, where(T(0) < x, T(1), T(0)) - where(x < T(0), T(1), T(0)));
})
CATENA_FORMULA(signum, floats, (T x), { return where(T(0) < x, T(1), T(0)) - where(x < T(0), T(1), T(0)); })
CATENA_FORMULA(scale_negative, floats, (T x, T slope), { return where(x < T(0), slope * x, x); })
CATENA_FORMULA(toward_zero, floats, (T x), { return where(x < T(0), -floor(-x), floor(x)); })
CATENA_FORMULA(choose_less_equal, floats, (T a, T b, T yes, T no), { return where(a <= b, yes, no); })
CATENA_FORMULA(choose_less, floats, (T a, T b, T yes, T no), { return where(a < b, yes, no); })
CATENA_FORMULA(choose_equal, floats, (T a, T b, T yes, T no), { return where(a == b, yes, no); })
CATENA_FORMULA(choose_nan, floats, (T x, T yes, T no), { return where(isnan(x), yes, no); })
CATENA_FORMULA(inverse_root, floats, (T x), { return T(1) / sqrt(x); })
CATENA_FORMULA(absolute_difference, floats, (T a, T b), { return abs(a - b); })
CATENA_FORMULA(ceiling, floats, (T x), { return -floor(-x); })
CATENA_FORMULA(silu_times, floats, (T x, T factor), { return x * sigmoid(x) * factor; })
CATENA_FORMULA(interpolate, floats, (T share, T a, T b), { return share * a + (T(1) - share) * b; })
CATENA_FORMULA(sum_of_products, floats, (T a, T b, T c, T d), { return a * b + c * d; })
CATENA_FORMULA(squared_difference, floats, (T a, T b), { return (a - b) * (a - b); })
CATENA_FORMULA(product_plus, floats, (T a, T b, T c), { return a * b + c; })
CATENA_FORMULA(product_times, floats, (T a, T b, T c), { return a * b * c; })
CATENA_FORMULA(times_product, floats, (T a, T b, T c), { return a * (b * c); })
CATENA_FORMULA(difference_times, floats, (T a, T b, T c), { return (a - b) * c; })
// clang-format on
