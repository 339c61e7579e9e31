#include "core/shape.hpp"

#include <atomic>

namespace ulna {

Ints Ints::filled(Index count, Index value) {
  Ints result;
  for (Index i = 0; i < count; ++i) result.push_back(value);
  return result;
}

Ints Ints::iota(Index count) {
  Ints result;
  for (Index i = 0; i < count; ++i) result.push_back(i);
  return result;
}

void Ints::insert(Index position, Index value) {
  push_back(value);
  std::rotate(begin() + position, end() - 1, end());
}

void Ints::erase(Index position) {
  std::copy(begin() + position + 1, end(), begin() + position);
  pop_back();
}

void Ints::throw_too_long() {
  unsupported("a shape or a list of axes has more than {} entries, which is the highest --max-rank. Merge some axes",
              kMaxRank);
}

bool is_known(const Ints& values) {
  return std::all_of(values.begin(), values.end(), [](Index dim) { return is_known(dim); });
}

Index unknown_dim() {
  static std::atomic<Index> next{kFirstSymbol};
  return next.fetch_add(1, std::memory_order_relaxed);
}

Shape unknown_shape(Index rank) {
  Shape shape;
  for (Index i = 0; i < rank; ++i) shape.push_back(unknown_dim());
  return shape;
}

Index element_count(const Shape& shape) { return element_count(shape, 0, shape.size()); }

Index element_count(const Shape& shape, Index first, Index last) {
  // Zeros are left out of the product, so that no part of an empty tensor's shape can overflow either.
  Index product = 1;
  Index symbol = 0;
  int symbols = 0;
  bool empty = false;
  for (Index axis = first; axis < last; ++axis) {
    const Index dim = shape[axis];
    if (dim > 0) {
      require(!__builtin_mul_overflow(product, dim, &product) && product <= kMaxElements,
              "the shape {} is past the limit of {} elements, which no --max-tensor raises. Check the input shapes",
              shape, kMaxElements);
    } else if (dim == 0) {
      empty = true;
    } else {
      require(!is_known(dim), "the shape {} has a negative size", shape);
      symbol = dim;
      ++symbols;
    }
  }
  if (empty) return 0;
  if (symbols == 0) return product;
  return symbols == 1 && product == 1 ? symbol : unknown_dim();
}

Ints strides_of(const Shape& shape) {
  Ints strides = shape;
  Index stride = 1;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return strides;
}

Ints broadcast_strides(const Shape& shape, const Shape& target) {
  Ints strides = Ints::filled(target.size(), 0);
  Index stride = 1;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    if (shape[axis] != 1) strides[axis + target.size() - shape.size()] = stride;
    stride *= shape[axis];
  }
  return strides;
}

bool may_equal(const Shape& a, const Shape& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), [](Index x, Index y) { return may_equal(x, y); });
}

Shape broadcast(const Shape& a, const Shape& b) {
  Shape result = a.size() >= b.size() ? a : b;
  const Shape& shorter = a.size() >= b.size() ? b : a;
  for (int axis = 0; axis < shorter.size(); ++axis) {
    Index& dim = result[axis + result.size() - shorter.size()];
    const Index other = shorter[axis];
    if (other == 1 || other == dim) continue;
    require(dim == 1 || may_equal(dim, other),
            "the shapes {} and {} cannot be broadcast together. Check that the input shapes match those the model was "
            "exported with",
            a, b);
    if (dim == 1 || is_known(other)) {
      dim = other;
    } else if (!is_known(dim)) {
      dim = unknown_dim();  // Either symbol may turn out to be 1.
    }
  }
  return result;
}

int normalize_axis(Index axis, Index rank) {
  require(axis >= -rank && axis < rank, "axis {} is out of range for a tensor of rank {}", axis, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Ints normalize_axes(const Ints& axes, Index rank) {
  Ints result;
  for (const Index axis : axes) {
    const int normal = normalize_axis(axis, rank);
    require(!result.contains(normal), "the axes {} name axis {} twice", axes, normal);
    result.push_back(normal);
  }
  return result;
}

Ints permute(const Ints& values, const Ints& permutation) {
  Ints result;
  for (const Index axis : permutation) result.push_back(values[axis]);
  return result;
}

Ints inverse_permutation(const Ints& permutation) {
  Ints inverse = permutation;
  for (int i = 0; i < permutation.size(); ++i) inverse[permutation[i]] = i;
  return inverse;
}

bool next_position(Ints& position, const Shape& shape) {
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    if (++position[axis] < shape[axis]) return true;
    position[axis] = 0;
  }
  return false;
}

Index dot(const Ints& position, const Ints& strides) {
  Index offset = 0;
  for (int axis = 0; axis < position.size(); ++axis) offset += position[axis] * strides[axis];
  return offset;
}

std::string to_string(const Ints& values) {
  std::string text = "[";
  for (int i = 0; i < values.size(); ++i) {
    if (i > 0) text += ", ";
    text += is_known(values[i]) ? std::to_string(values[i]) : "?";
  }
  return text + "]";
}

}  // namespace ulna
