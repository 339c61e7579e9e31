// One pass of a stable merge sort of several lines (sort.hpp). Each key finds its own place, by a binary search in each
// of the other runs that its run is merged with.

// A line has `count` keys in sorted runs of `run`, of which the last may be shorter. Runs are merged `ways` at a time,
// and of the result the first `kept.s0` stay. That leaves `kept.s1` in a line. `order` says where each key first was.
kernel void merge(INPUT(keys), INPUT(order), OUTPUT(new_keys), OUTPUT(new_order), int items, Divisor count, Divisor run,
                  Divisor ways, int2 kept, int is_first) {
  const int item = get_global_id(0);
  if (item >= items) return;
  int line = item;
  const int at = split_off(&line, count);
  int group = at;
  int place = split_off(&group, run);
  if (place >= kept.s0) return;
  const int own = split_off(&group, ways);

  const keys_STORED key = ELEMENTS(keys)[item];
  const int first = at - place - own * SIZE(run);
  global const keys_STORED* others = ELEMENTS(keys) + (item - at + first);
  int left = SIZE(count) - first;
  for (int way = 0; way < SIZE(ways) && left > 0 && place < kept.s0; ++way) {
    int low = 0;
    int high = way == own ? 0 : min(SIZE(run), left);
    while (low < high) {
      const int middle = low + (high - low) / 2;
      const bool is_before = way < own ? others[middle] <= key : others[middle] < key;
      low = is_before ? middle + 1 : low;
      high = is_before ? high : middle;
    }
    place += low;
    others += SIZE(run);
    left -= SIZE(run);
  }
  if (place >= kept.s0) return;
  const int to = line * kept.s1 + group * kept.s0 + place;
  ELEMENTS(new_keys)[to] = key;
  ELEMENTS(new_order)[to] = is_first ? at : ELEMENTS(order)[item];
}
