// A sparse tensor is a tree with one level for each axis, and one more for each axis that is cut into blocks. A level
// is dense, or lists the children of each of its parents as compressed rows do. The leaves are the values, in order.
#include "formats/tflite/sparse.hpp"

namespace ulna::tflite {
namespace {

template <class Table>
std::vector<Index> numbers_in(const void* table) {
  const auto* list = static_cast<const Table*>(table)->values();
  return list != nullptr ? std::vector<Index>(list->begin(), list->end()) : std::vector<Index>();
}

std::vector<Index> numbers_in(schema::SparseIndexVector type, const void* table) {
  switch (table != nullptr ? type : schema::SparseIndexVector::NONE) {
    case schema::SparseIndexVector::Int32Vector: return numbers_in<schema::Int32Vector>(table);
    case schema::SparseIndexVector::Uint16Vector: return numbers_in<schema::Uint16Vector>(table);
    case schema::SparseIndexVector::Uint8Vector: return numbers_in<schema::Uint8Vector>(table);
    default: fail("a sparse axis has no indices");
  }
}

/// The size and the stride in the dense tensor of each axis, followed by those of the axes inside a block.
struct BlockedAxes {
  Shape sizes;
  Ints strides;
};

BlockedAxes blocked_axes(const schema::SparsityParameters& sparsity, const Ints& order, const Shape& shape) {
  BlockedAxes axes{shape, strides_of(shape)};
  const Ints levels = inverse_permutation(order);
  for (const Index axis : normalize_axes(ints_of(sparsity.block_map()), shape.size())) {
    const Index block = sparsity.dim_metadata()->Get(levels[axes.sizes.size()])->dense_size();
    require(block > 0 && shape[axis] % block == 0, "blocks of {} do not fit axis {} of {}", block, axis, shape);
    axes.sizes.push_back(block);
    axes.strides.push_back(axes.strides[axis]);
    axes.sizes[axis] /= block;
    axes.strides[axis] *= block;
  }
  return axes;
}

/// From where a level's parents start in the dense tensor, to where their children do.
std::vector<Index> descend(File& file, const schema::DimensionMetadata& level, const std::vector<Index>& parents,
                           Index size, Index stride) {
  std::vector<Index> children;
  if (known(level.format(), "sparse format") == schema::DimensionType::DENSE) {
    file.spend(checked_mul(std::ssize(parents), size));
    for (const Index parent : parents) {
      for (Index i = 0; i < size; ++i) children.push_back(parent + i * stride);
    }
    return children;
  }
  const std::vector<Index> rows = numbers_in(level.array_segments_type(), level.array_segments());
  const std::vector<Index> indices = numbers_in(level.array_indices_type(), level.array_indices());
  file.spend(std::ssize(rows) + std::ssize(indices));
  require(rows.size() == parents.size() + 1 && rows[0] == 0 && std::is_sorted(rows.begin(), rows.end()) &&
              rows.back() <= std::ssize(indices),
          "the segments of a sparse axis do not fit its indices");
  for (std::size_t row = 0; row < parents.size(); ++row) {
    for (Index i = rows[row]; i < rows[row + 1]; ++i) {
      require(indices[i] >= 0 && indices[i] < size, "the index {} is outside a sparse axis of {}", indices[i], size);
      children.push_back(parents[row] + indices[i] * stride);
    }
  }
  return children;
}

}  // namespace

Tensor densify(File& file, const schema::SparsityParameters& sparsity, const Shape& shape, const Tensor& values) {
  const Index levels = shape.size() + length_of(sparsity.block_map());
  const Ints order = normalize_axes(ints_of(sparsity.traversal_order()), levels);
  require(order.size() == levels && length_of(sparsity.dim_metadata()) == levels,
          "its sparse axes do not fit the shape {}", shape);
  const BlockedAxes axes = blocked_axes(sparsity, order, shape);
  std::vector<Index> offsets = {0};
  for (int level = 0; level < levels; ++level) {
    const Index axis = order[level];
    offsets = descend(file, *sparsity.dim_metadata()->Get(level), offsets, axes.sizes[axis], axes.strides[axis]);
  }
  require(std::ssize(offsets) <= values.size(), "it has {} values for {} places", values.size(), offsets.size());
  const Index width = width_of(values.dtype());
  file.spend(element_count(shape) * width / 64);
  Tensor dense(values.dtype(), shape.to_vector());
  for (Index i = 0; i < std::ssize(offsets); ++i) {
    std::memcpy(static_cast<std::byte*>(dense.data()) + offsets[i] * width,
                static_cast<const std::byte*>(values.data()) + i * width, width);
  }
  return dense;
}

}  // namespace ulna::tflite
