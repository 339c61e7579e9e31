// The store hook, for kernels whose work-items each give the next LANES elements of the output (flat_store.hpp).
#include "store.cl"

#define FLAT_STORE STORE, int items, Divisor vectors

#define put(item, values)                                  \
  do {                                                     \
    int row_ = (item);                                     \
    const int column_ = split_off(&row_, vectors) * LANES; \
    store(row_, column_, values);                          \
  } while (0)

// For elements that only move. They keep their bits, unless they are floats and the result is of a narrower type.
#define put_moved(item, elements)                                                                                      \
  do {                                                                                                                 \
    int row_ = (item);                                                                                                 \
    const int column_ = split_off(&row_, vectors) * LANES;                                                             \
    result_STORED results_[LANES];                                                                                     \
    UNROLL for (int k_ = 0; k_ < LANES; ++k_) {                                                                        \
      results_[k_] = sizeof((elements)[0]) == sizeof(result_STORED) ? (elements)[k_] : ENCODE(result, (elements)[k_]); \
    }                                                                                                                  \
    store_encoded(row_, column_, results_);                                                                            \
  } while (0)
