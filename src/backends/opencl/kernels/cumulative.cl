// Running sums and products along the middle axis of [outer, length, inner]. A work-item takes one chunk of one line.
// If a line has several, a first launch leaves each chunk's own total in `totals`, [outer, chunks, inner].

// As in cumulative.cpp.
enum { MULTIPLIES = 1, EXCLUSIVE = 2, REVERSE = 4, ONLY_TOTALS = 8 };

// The fourth int of `chunks` is the length of one.
kernel void cumulative(OUTPUT(y), OUTPUT(totals), INPUT(x), int items, Divisor inner, Divisor chunks, int length,
                       int flags) {
  const int item = get_global_id(0);
  if (item >= items) return;
  int outer = item;
  const int within = split_off(&outer, inner);
  const int chunk = split_off(&outer, chunks);
  const bool multiplies = flags & MULTIPLIES;
  totals_STORED total = multiplies;
  for (int before = flags & ONLY_TOTALS ? 0 : chunk; before > 0; --before) {
    const totals_STORED other = ELEMENTS(totals)[item - before * SIZE(inner)];
    total = multiplies ? total * other : total + other;
  }
  const int first = chunk * chunks.s3;
  const int last = first + min(chunks.s3, length - first);
  for (int i = first; i < last; ++i) {
    const int at = (outer * length + (flags & REVERSE ? length - 1 - i : i)) * SIZE(inner) + within;
    const totals_STORED value = LOAD_ONE(x, at);
    const totals_STORED next = multiplies ? total * value : total + value;
    if (!(flags & ONLY_TOTALS)) ELEMENTS(y)[at] = ENCODE(y, flags & EXCLUSIVE ? total : next);
    total = next;
  }
  if (flags & ONLY_TOTALS) ELEMENTS(totals)[item] = total;
}
