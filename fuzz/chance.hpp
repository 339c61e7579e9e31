#pragma once

#include <cfloat>
#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <iterator>

namespace ulna::fuzz {

/// Seeded choices, and the numbers at which code tends to break.
class Chance {
 public:
  explicit Chance(std::uint64_t seed) : state_(seed) {}

  /// 0 for a count of 0.
  std::int64_t below(std::int64_t count) { return count > 0 ? static_cast<std::int64_t>(next() % count) : 0; }
  bool one_in(std::int64_t count) { return below(count) == 0; }
  double fraction() { return static_cast<double>(below(1 << 20)) / (1 << 20); }

  /// The list is not empty.
  template <class List>
  auto pick(const List& list) {
    return *std::next(std::begin(list), below(std::ssize(list)));
  }
  template <class T>
  T pick(std::initializer_list<T> list) {
    return list.begin()[below(std::ssize(list))];
  }

  /// Small, or beside a power of two. Cut to a narrower type, it is still one of these.
  std::int64_t wild_integer() {
    if (one_in(2)) return below(14) - 5;
    const int power = pick({4, 5, 6, 7, 8, 10, 12, 15, 16, 20, 23, 24, 30, 31, 32, 35, 36, 40, 61, 62, 63});
    const std::uint64_t size = (std::uint64_t{1} << power) + below(3) - 1;
    return static_cast<std::int64_t>(one_in(4) ? -size : size);
  }

  /// Within the range of a float.
  double wild_real() {
    const double size = pick<double>(
        {0, 0.5, 1, 2, 7.3, 1e-3, 1e-10, 1e-20, FLT_MIN, 1e-43, 1e3, 65536, 3e9, 1e19, 1e30, FLT_MAX, INFINITY, NAN});
    return one_in(4) ? -size : size;
  }

 private:
  /// The top half of a linear congruential generator, with Knuth's constants.
  std::uint64_t next() {
    state_ = state_ * 6364136223846793005U + 1442695040888963407U;
    return state_ >> 32;
  }

  std::uint64_t state_;
};

}  // namespace ulna::fuzz
