// The source of the kernel that fold.cpp launches. VARIANT is the Fold, plus 16 if the lanes of a vector are terms of
// one result, and not of neighbouring results.
#pragma once

#include <string_view>

namespace catena::gpu {

inline constexpr std::string_view fold_helpers = R"(
#define RANK 4
#define KIND (VARIANT % 16)
#define LANES_ARE_TERMS (VARIANT / 16)
#define ARGMAX (KIND == 3)
#define HAS_PAIR (KIND >= 4)
#define MOMENTS (KIND == 8 || KIND == 9)
#define SOFTMAX (KIND >= 10)
#define HAS_G (HAS_PAIR && KIND != 8 && KIND != 10)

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

typedef struct {
  T a;
#if ARGMAX
  i64 b;
#elif HAS_PAIR
  T b;
#endif
} State;

FUNCTION State start(void) {
  State s;
  s.a = KIND == 1 || ARGMAX || SOFTMAX ? LOWEST : KIND == 2 ? HIGHEST : 0;
#if ARGMAX || HAS_PAIR
  s.b = ARGMAX ? ~LOWEST_I64 : 0;
#endif
  return s;
}

// s stands for `count` terms, and t for `more`.
FUNCTION State merged(State s, T count, State t, T more) {
#if KIND == 0
  s.a = sum_of(s.a, t.a);
#elif KIND == 1
  s.a = max_of(s.a, t.a);
#elif KIND == 2
  s.a = min_of(s.a, t.a);
#elif ARGMAX
  // The first of equal maxima wins, and a NaN beats any number.
  if (s.a != s.a || t.a != t.a ? t.a != t.a && (s.a == s.a || t.b < s.b) : t.a > s.a || (t.a == s.a && t.b < s.b)) s = t;
#elif MOMENTS
  // Chan, Golub and LeVeque (1979). Equal terms give exactly their value and 0.
  const T share = more > 0 ? more / (count + more) : 0;
  const T distance = t.a - s.a;
  s.a += distance * share;
  s.b += t.b + distance * (count * share) * distance;
#elif SOFTMAX
  const bool rises = t.a > s.a || t.a != t.a;
  const T factor = t.a == s.a ? 1 : exp(rises ? s.a - t.a : t.a - s.a);
  s.b = rises ? fma(s.b, factor, t.b) : fma(t.b, factor, s.b);
  s.a = rises ? t.a : s.a;
#else
  s.a += t.a;
  s.b += t.b;
#endif
  return s;
}
)";

inline constexpr std::string_view fold_body = R"(
#define RESULTS (LANES_ARE_TERMS ? 1 : WIDTH)
  SHARED State shared[RESULTS][GROUP];
  SHARED T counts[MOMENTS ? GROUP : 1];
  const u32 team = (u32)p.team;
  const u32 teams = GROUP / team;
  const u32 distance = p.along ? 1 : teams;
  const u32 member = p.along ? LANE % team : LANE / teams;
  const i64 part = GROUP_ID % (u32)p.parts;
  const i64 result = (i64)(GROUP_ID / (u32)p.parts) * teams + (p.along ? LANE / team : LANE % teams);
  const i64 stop = result >= p.results ? 0 : (part + 1) * p.span < p.terms ? (part + 1) * p.span : p.terms;

  i64 x_first = 0, y_at = 0;
  LOCATE(result < p.results ? result : 0, p.kept, p.kept_rank, x_first, y_at)
  State states[WIDTH];
  EACH_LANE states[l] = start();
  T count = 0;
#if KIND == 5 || KIND == 6
  T means[WIDTH], scales[WIDTH], shifts[WIDTH];
  EACH_LANE {
    const i64 at = y_at + (LANES_ARE_TERMS ? 0 : l * p.lane_step);
    means[l] = p.has_mean ? load_mean(mean + at) : 0;
    scales[l] = KIND == 6 ? load_scale(scale + at) : 0;
    shifts[l] = KIND == 6 && p.has_shift ? load_shift(shift + at) : 0;
  }
#endif

  UNROLL_4 for (i64 term = part * p.span + member; term < stop; term += team) {
    i64 x_at = x_first, position = 0;
    LOCATE(term, p.reduced, p.reduced_rank, x_at, position)
    T xs[WIDTH], gs[WIDTH];
    load_n_x(x + x_at, xs);
#if HAS_G
    load_n_g(g + x_at, gs);
#endif
    // A part of an earlier launch stands for `unit` terms, except for the last.
    const T more = KIND != 9 ? 1 : (T)(p.all - term * p.unit < p.unit ? p.all - term * p.unit : p.unit);
    EACH_LANE {
      State next;
      next.a = xs[l];
#if ARGMAX
      next.b = position;
#elif KIND == 5 || KIND == 6
      next.a = KIND == 5 || fma(xs[l] - means[l], scales[l], shifts[l]) > 0 ? gs[l] : 0;
      next.b = next.a * (xs[l] - means[l]);
#elif KIND == 7
      const i64 at = position + (LANES_ARE_TERMS ? l * p.lane_step : 0);
      next.a = gs[l];
      next.b = gs[l] * ((xs[l] - load_mean(mean + at)) * load_scale(scale + at));
#elif HAS_G
      next.b = gs[l];
#elif HAS_PAIR
      next.b = SOFTMAX ? 1 : 0;
#endif
      states[l] = merged(states[l], count, next, more);
    }
    count += more;
  }
#if LANES_ARE_TERMS
  UNROLL for (int l = 1; l < WIDTH; ++l) states[0] = merged(states[0], count * l, states[l], count);
  count *= WIDTH;
#endif

  EACH_GAP(team) {
    if (member >= gap && member < 2 * gap) {
      UNROLL for (int l = 0; l < RESULTS; ++l) shared[l][LANE] = states[l];
      if (MOMENTS) counts[LANE] = count;
    }
    BARRIER();
    if (member < gap) {
      const u32 other = LANE + gap * distance;
      const T more = MOMENTS ? counts[other] : 0;
      UNROLL for (int l = 0; l < RESULTS; ++l) states[l] = merged(states[l], count, shared[l][other], more);
      count += more;
    }
  }

  if (member > 0 || result >= p.results) return;
  UNROLL for (int l = 0; l < RESULTS; ++l) {
    const i64 at = part * p.results * RESULTS + y_at + l * p.lane_step;
#if ARGMAX
    store_y(y + at, states[l].b);
#else
    store_y(y + at, states[l].a);
#endif
#if MOMENTS
    store_z(z + at, p.parts > 1 ? states[l].b : states[l].b / (T)p.all);
#elif SOFTMAX
    store_z(z + at, p.parts == 1 && isinf(states[l].a) ? states[l].a - states[l].a : states[l].b);
#elif HAS_PAIR
    store_z(z + at, states[l].b);
#endif
  }
)";

}  // namespace catena::gpu
