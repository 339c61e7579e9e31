// Reads x, [N, cells on each of RANK axes, C], at the places of a grid, with TAPS cells on each axis: CORNERS in all.
#include "flat_store.cl"

// As GridSample's Outside and Coordinates.
enum { ZEROS, BORDER, REFLECTION };
enum { EDGES, CENTRES, CELLS };

INLINE float in_cells(int coordinates, float place, int size) {
  const float cells = coordinates == CELLS     ? place
                      : coordinates == CENTRES ? (place + 1) * 0.5f * ((float)size - 1)
                                               : ((place + 1) * size - 1) * 0.5f;
  // NaN gives the lower bound.
  return fmin(fmax(cells, -0x1p36f), 0x1p36f);
}

// The cell that a whole position shows, or -1 for a zero.
INLINE int shown_cell(int2 how, long position, int size) {
  if (position >= 0 && position < size) return position;
  if (how.s0 == ZEROS) return -1;
  if (how.s0 == BORDER || size == 1) return position < 0 ? 0 : size - 1;
  const int repeats_edge = how.s1 == EDGES;
  const long period = 2L * (size - 1 + repeats_edge);
  const long rest = position % period;
  const long phase = rest < 0 ? rest + period : rest;
  return phase < size ? phase : period - phase - repeats_edge;
}

INLINE float weight_at(float distance) {
  const float a = -0.75f;
  if (TAPS < 4) return TAPS == 1 ? 1 : 1 - distance;
  return distance <= 1 ? ((a + 2) * distance - (a + 3)) * distance * distance + 1
                       : a * (((distance - 5) * distance + 8) * distance - 4);
}

// `places` counts those of one sample. `how` has the Outside and the Coordinates.
kernel void grid_sample(FLAT_STORE, INPUT(x), INPUT(grid), Divisor places, int4 spatial, int2 how) {
  const int item = get_global_id(0);
  if (item >= items) return;
  int place = item;
  const int vector = split_off(&place, vectors);
  const int sizes[] = {spatial.s0, spatial.s1, spatial.s2};

  int cells[RANK][TAPS];
  float weights[RANK][TAPS];
  UNROLL for (int axis = 0; axis < RANK; ++axis) {
    const float at = in_cells(how.s1, LOAD_ONE(grid, place * RANK + RANK - 1 - axis), sizes[axis]);
    const float whole = TAPS == 1 ? rint(at) : floor(at);
    UNROLL for (int tap = 0; tap < TAPS; ++tap) {
      const int step = tap - (TAPS == 4);
      cells[axis][tap] = shown_cell(how, (long)whole + step, sizes[axis]);
      weights[axis][tap] = weight_at(fabs(step - (at - whole)));
    }
  }

  float sums[LANES] = {0};
  UNROLL for (int corner = 0; corner < CORNERS; ++corner) {
    int cell = divide(place, places);
    float weight = 1;
    bool is_zero = false;
    int rest = corner;
    UNROLL for (int axis = 0; axis < RANK; ++axis, rest /= TAPS) {
      is_zero |= cells[axis][rest % TAPS] < 0;
      cell = cell * sizes[axis] + cells[axis][rest % TAPS];
      weight *= weights[axis][rest % TAPS];
    }
    if (is_zero) continue;
    float values[LANES];
    LOAD(x, LANES, (cell * SIZE(vectors) + vector) * LANES, values);
    UNROLL for (int lane = 0; lane < LANES; ++lane) sums[lane] = fma(weight, values[lane], sums[lane]);
  }
  put(item, sums);
}
