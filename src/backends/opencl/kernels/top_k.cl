// What comes before and after the sort of a TopK. x is [outer, length, inner], as raw bits, and each line is one place
// on the first and the last of those.

#ifdef keys_STORED

// Unsigned keys that ascend as the results should. `bits` has a float's infinity, or else 0, and what to flip at the
// end.
kernel void top_k_keys(OUTPUT(keys), INPUT(x), int items, Divisor length, Divisor inner, ulong2 bits) {
  const int item = get_global_id(0);
  if (item >= items) return;
  int outer = item;
  const int within = split_off(&outer, inner);
  const int at = split_off(&outer, length);
  keys_STORED key = DECODE(x, ELEMENTS(x)[item]);
  if (bits.s0 != 0) {
    const keys_STORED sign = (keys_STORED)1 << (8 * sizeof(x_STORED) - 1);
    const keys_STORED magnitude = key & (sign - 1);
    key = magnitude > bits.s0 ? sign + (sign - 1) : key == magnitude ? sign + magnitude : sign - magnitude;
  }
  ELEMENTS(keys)[(outer * SIZE(inner) + within) * SIZE(length) + at] = key ^ bits.s1;
}

#else

kernel void top_k_results(OUTPUT(y), OUTPUT(places), INPUT(x), INPUT(order), int items, Divisor k, Divisor inner,
                          int length) {
  const int item = get_global_id(0);
  if (item >= items) return;
  int outer = item;
  const int within = split_off(&outer, inner);
  const int rank = split_off(&outer, k);
  const int at = ELEMENTS(order)[(outer * SIZE(inner) + within) * SIZE(k) + rank];
  ELEMENTS(y)[item] = ELEMENTS(x)[(outer * length + at) * SIZE(inner) + within];
  ELEMENTS(places)[item] = at;
}

#endif
