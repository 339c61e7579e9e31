// Ways to boil a set of Items down to one State, of 16 bytes at most. The host defines one FOLD_ macro.
//
// Each has `empty()`, `with(state, item, step)` and `joined(state, state)`, and most have `total_of(state)`. A state
// takes its steps in ascending order, but any two states may be joined.

// What ITEM may be. These make an Item of a stored element.
#define AS_VALUE(stored) ((Item)DECODE(x, stored))
#define AS_STORED(stored) ((Item)(stored))
#define AS_STEPS(stored) ((Item)(stored) - ZERO_POINT(x))
#define AS_STEPS_AND_SETTINGS(stored) ((int4)(settings.lo, (int)(stored) - ZERO_POINT(x), 0))
#define AS_NUMBER_ONLY(stored) fmax(AS_VALUE(stored), (Item)(-INFINITY))
#define AS_SCALED(stored) (AS_VALUE(stored) * as_float(settings.s0))
#define AS_SQUARE(stored) (AS_VALUE(stored) * AS_VALUE(stored))
#define AS_POWER(stored) pow(fabs(AS_VALUE(stored)), (Item)as_float(settings.s0))

#if defined FOLD_SUM

// `lost` collects the exact error of each addition, so a long sum is as good as a short one.
typedef struct {
  Item sum;
  Item lost;
} State;
INLINE State empty(void) { return (State){0, 0}; }
INLINE State with(State a, Item item, int step) {
  const Item sum = a.sum + item;
  const Item taken = sum - a.sum;
  return (State){sum, a.lost + ((a.sum - (sum - taken)) + (item - taken))};
}
INLINE State joined(State a, State b) { return with((State){a.sum, a.lost + b.lost}, b.sum, 0); }
INLINE Item total_of(State a) { return isfinite(a.lost) ? a.sum + a.lost : a.sum; }

#elif defined FOLD_PRODUCT

// The exponent is kept apart, so that no order of the factors overflows on the way.
typedef struct {
  Item fraction;
  int exponent;
} State;
INLINE State empty(void) { return (State){1, 0}; }
INLINE State joined(State a, State b) {
  int carry;
  const Item fraction = frexp(a.fraction * b.fraction, &carry);
  return (State){fraction, add_sat(add_sat(a.exponent, b.exponent), carry)};
}
INLINE State with(State a, Item item, int step) {
  int exponent;
  const Item fraction = frexp(item, &exponent);
  return joined(a, (State){fraction, exponent});
}
INLINE Item total_of(State a) { return ldexp(a.fraction, clamp(a.exponent, -4096, 4096)); }

#elif defined FOLD_WHOLE_SUM

typedef ulong State;
INLINE State empty(void) { return 0; }
INLINE State joined(State a, State b) { return a + b; }
INLINE State with(State a, Item item, int step) { return a + item; }
INLINE Item total_of(State a) { return a; }

#elif defined FOLD_WHOLE_PRODUCT

typedef ulong State;
INLINE State empty(void) { return 1; }
INLINE State joined(State a, State b) { return a * b; }
INLINE State with(State a, Item item, int step) { return a * item; }
INLINE Item total_of(State a) { return a; }

#elif defined FOLD_WIDE_SUM

// The items' upper and lower 32 bits are summed apart, and so neither sum overflows.
typedef long2 State;
INLINE State empty(void) { return 0; }
INLINE State joined(State a, State b) { return a + b; }
INLINE State with(State a, Item item, int step) { return a + (long2)((long)(item >> 32), (long)(item & 0xffffffff)); }
INLINE Item truncated_mean(State a, int count) {
  const bool is_negative = a.s0 + (a.s1 >> 32) < 0;
  const long2 sums = is_negative ? -a : a;
  const ulong upper = sums.s0 + (sums.s1 >> 32);
  const ulong mean = (upper / count << 32) + ((upper % count << 32) + (sums.s1 & 0xffffffff)) / count;
  return is_negative ? -mean : mean;
}

#elif defined FOLD_STEPWISE_PRODUCT

// TFLite's, which rescales after each factor. It depends on their order, so it is never joined with one that has any.
typedef long State;
INLINE State empty(void) { return 0; }
INLINE State joined(State a, State b) { return a + b; }
INLINE State with(State a, Item item, int step) { return step == 0 ? item.s2 : rescaled_wide(a * item.s2, item.lo); }

#elif defined FOLD_EXTREME || defined FOLD_BEST

#define BEATS(a, b) (LARGEST ? (a) > (b) : (a) < (b))
#define IS_NAN(a) ((a) != (a))

#ifdef FOLD_EXTREME
// A NaN stays.
typedef Item State;
INLINE State empty(void) { return WORST; }
INLINE State joined(State a, State b) { return IS_NAN(b) || BEATS(b, a) ? b : a; }
INLINE State with(State a, Item item, int step) { return joined(a, item); }
INLINE Item total_of(State a) { return a; }
#else
// With the step at which it came. A NaN wins only from the first place.
typedef struct {
  Item value;
  int step;
} State;
INLINE State empty(void) { return (State){WORST, -1}; }
INLINE State joined(State a, State b) {
  const bool wins_tie = b.value == a.value && (b.step > a.step) == LAST_WINS;
  return b.step >= 0 && (a.step < 0 || IS_NAN(b.value) || BEATS(b.value, a.value) || wins_tie) ? b : a;
}
INLINE State with(State a, Item item, int step) {
  return joined(a, (State){item, IS_NAN(item) && step > 0 ? -1 : step});
}
INLINE Item total_of(State a) { return a.value; }
#endif

#elif defined FOLD_EXPONENTIALS

// The sum of exp(item - top). `top` stays finite, so that infinite items give 0 or infinity, and not NaN.
typedef struct {
  Item top;
  Item sum;
} State;
#define HIGHEST ((Item)(sizeof(Item) == 4 ? FLT_MAX : HIGHEST_DOUBLE))
#ifdef cl_khr_fp64
#define HIGHEST_DOUBLE DBL_MAX
#else
#define HIGHEST_DOUBLE FLT_MAX
#endif
INLINE State empty(void) { return (State){-HIGHEST, 0}; }
INLINE State joined(State a, State b) {
  const Item factor = exp(-fabs(a.top - b.top));
  return a.top < b.top ? (State){b.top, fma(a.sum, factor, b.sum)} : (State){a.top, fma(b.sum, factor, a.sum)};
}
INLINE State with(State a, Item item, int step) {
  return joined(a, isfinite(item) ? (State){item, 1} : (State){item > 0 ? HIGHEST : -HIGHEST, item < 0 ? 0 : item});
}
INLINE Item total_of(State a) { return a.top + log(a.sum); }

#elif defined FOLD_MOMENTS

// The mean counts from the first item, and so keeps its digits when it is far from zero. `squares` are of the
// distances from the mean.
typedef struct {
  float origin;
  float mean;
  float squares;
  int count;
} State;
INLINE State empty(void) { return (State){0.0f, 0.0f, 0.0f, 0}; }
INLINE State joined(State a, State b) {
  const float origin = a.count == 0 ? b.origin : a.origin;
  const float gap = b.count == 0 ? 0.0f : (b.origin - origin) + (b.mean - a.mean);
  const float move = gap * ((float)b.count / (float)max(a.count + b.count, 1));
  return (State){origin, a.mean + move, fma(gap * move, (float)a.count, a.squares + b.squares), a.count + b.count};
}
INLINE State with(State a, Item item, int step) {
  const float origin = a.count == 0 ? item : a.origin;
  const float gap = (item - origin) - a.mean;
  const float move = gap * (1.0f / (float)(a.count + 1));
  return (State){origin, a.mean + move, fma(gap, gap - move, a.squares), a.count + 1};
}

#elif defined FOLD_RANGE

// The lowest and the highest of the items and 0. A NaN stays in the first.
typedef float2 State;
INLINE State empty(void) { return 0.0f; }
INLINE State joined(State a, State b) { return (float2)(b.s0 < a.s0 || isnan(b.s0) ? b.s0 : a.s0, fmax(a.s1, b.s1)); }
INLINE State with(State a, Item item, int step) { return joined(a, (float2)(item)); }

#endif
