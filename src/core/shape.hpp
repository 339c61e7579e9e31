#pragma once

#include <algorithm>
#include <array>
#include <initializer_list>
#include <span>
#include <string>
#include <vector>

#include "core/arithmetic.hpp"
#include "core/limits.hpp"

namespace ulna {

/// A short list of integers that never allocates: a shape, strides, axes or paddings.
class Ints {
 public:
  using value_type = Index;

  Ints() = default;
  Ints(std::initializer_list<Index> values) : Ints(std::span(values.begin(), values.size())) {}
  Ints(const std::vector<Index>& values) : Ints(std::span(values)) {}
  explicit Ints(std::span<const Index> values) { append(values); }

  static Ints filled(Index count, Index value);
  /// 0, 1, ..., count - 1.
  static Ints iota(Index count);

  int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  Index* begin() { return values_.data(); }
  Index* end() { return begin() + size_; }
  const Index* begin() const { return values_.data(); }
  const Index* end() const { return begin() + size_; }
  Index& operator[](Index i) { return begin()[i]; }
  Index operator[](Index i) const { return begin()[i]; }
  Index& back() { return (*this)[size_ - 1]; }
  Index back() const { return (*this)[size_ - 1]; }

  void push_back(Index value) {
    if (size_ == kMaxRank) throw_too_long();
    (*this)[size_++] = value;
  }
  void pop_back() { --size_; }
  void append(std::span<const Index> values) {
    for (const Index value : values) push_back(value);
  }
  void insert(Index position, Index value);
  void erase(Index position);
  bool contains(Index value) const { return std::find(begin(), end(), value) != end(); }
  /// The entries from `first` up to, not including, `last`.
  Ints slice(Index first, Index last) const { return Ints(std::span(begin() + first, begin() + last)); }
  std::vector<Index> to_vector() const { return {begin(), end()}; }

  friend bool operator==(const Ints& a, const Ints& b) { return std::equal(a.begin(), a.end(), b.begin(), b.end()); }

 private:
  [[noreturn]] static void throw_too_long();

  std::array<Index, kMaxRank> values_{};
  int size_ = 0;
};

/// Before a graph is specialised, a dimension may be unknown: a symbol, equal to itself alone. Symbols are numbers
/// from a range that no model uses, so that the contents of a shape tensor can mix them with -1 or INT64_MIN.
using Shape = Ints;

inline constexpr Index kFirstSymbol = -(Index{3} << 61);
inline constexpr Index kLastSymbol = -(Index{2} << 61);

constexpr bool is_known(Index dim) { return dim < kFirstSymbol || dim > kLastSymbol; }
bool is_known(const Ints& values);

/// A new symbol.
Index unknown_dim();
Shape unknown_shape(Index rank);

/// The number of elements, checked against kMaxElements, or a symbol.
Index element_count(const Shape& shape);
/// The same over the axes from `first` up to, not including, `last`.
Index element_count(const Shape& shape, Index first, Index last);

/// Row-major strides, in elements.
Ints strides_of(const Shape& shape);

/// Strides that read `shape` as if it were broadcast to `target`: 0 where it is repeated.
Ints broadcast_strides(const Shape& shape, const Shape& target);

/// Whether two dimensions could be the same size.
constexpr bool may_equal(Index a, Index b) { return a == b || !is_known(a) || !is_known(b); }
bool may_equal(const Shape& a, const Shape& b);

/// NumPy's rule. Throws where the shapes cannot be broadcast.
Shape broadcast(const Shape& a, const Shape& b);

/// Counts a negative axis from the end. Throws if it is out of range.
int normalize_axis(Index axis, Index rank);
/// The same for a list, which must not name an axis twice.
Ints normalize_axes(const Ints& axes, Index rank);

/// result[i] = values[permutation[i]].
Ints permute(const Ints& values, const Ints& permutation);
Ints inverse_permutation(const Ints& permutation);

/// Steps `position` through `shape` in row-major order, and returns false after the last element.
bool next_position(Ints& position, const Shape& shape);
Index dot(const Ints& position, const Ints& strides);

/// Such as "[?, 3, 224, 224]".
std::string to_string(const Ints& values);

}  // namespace ulna

template <>
struct fmt::formatter<ulna::Ints> : ulna::ToStringFormatter<ulna::Ints> {};
