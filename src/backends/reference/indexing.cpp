#include "graph/ops/indexing.hpp"

#include <cmath>

#include "backends/reference/families.hpp"
#include "backends/reference/loops.hpp"
#include "graph/ops/reduce.hpp"

namespace ulna::reference {
namespace {

/// Called with the offset of an element of x, and that of the element that is gathered from it or scattered to it.
using PairVisitor = FunctionRef<void(Index in_x, Index in_other)>;

void for_each_indexed_element(const Call& call, Index axis, PairVisitor visit) {
  const Shape& x = call.shape(0);
  const int along = normalize_axis(axis, x.size());
  const Ints strides = strides_of(x);
  for_each_position(call.shape(1), [&](const Ints& at, Index offset) {
    const Index index = checked_index(load_int(call.dtype(1), call.data(1), offset), x[along]);
    visit(dot(at, strides) + (index - at[along]) * strides[along], offset);
  });
}

void for_each_addressed_element(const Call& call, Index batch_dims, PairVisitor visit) {
  const Shape& x = call.shape(0);
  const Shape& shape = call.shape(1);
  const std::vector<Index> indices = call.all_ints(1);
  const Index depth = shape.back();
  const Index rows_per_batch = element_count(shape, batch_dims, shape.size() - 1);
  const Index inner = element_count(x, batch_dims + depth, x.size());
  for (Index row = 0; row < element_count(shape, 0, shape.size() - 1); ++row) {
    Index block = row / rows_per_batch;
    for (Index d = 0; d < depth; ++d) {
      block = block * x[batch_dims + d] + checked_index(indices[row * depth + d], x[batch_dims + d]);
    }
    for (Index i = 0; i < inner; ++i) visit(block * inner + i, row * inner + i);
  }
}

void gather(const Gather& op, const Call& call) {
  const auto [outer, length, inner] = split_at(call.shape(0), op.axis);
  const std::vector<Index> indices = call.all_ints(1);
  const Index batches = element_count(call.shape(0), 0, op.batch_dims);
  const Index count = std::ssize(indices) / batches;
  const Index bytes = inner * width_of(call.dtype(0));
  for (Index o = 0; o < outer; ++o) {
    for (Index i = 0; i < count; ++i) {
      const Index index = checked_index(indices[o / (outer / batches) * count + i], length);
      std::memcpy(static_cast<std::byte*>(call.output_data()) + (o * count + i) * bytes,
                  static_cast<const std::byte*>(call.data(0)) + (o * length + index) * bytes, bytes);
    }
  }
}

void gather_elements(const GatherElements& op, const Call& call) {
  for_each_indexed_element(call, op.axis, [&](Index from, Index to) { copy_element(call, 0, from, to); });
}

void gather_nd(const GatherND& op, const Call& call) {
  for_each_addressed_element(call, op.batch_dims, [&](Index from, Index to) { copy_element(call, 0, from, to); });
}

/// `update_is_less` comes from the caller, since signed integers are added as unsigned ones so that they wrap.
template <class T>
T combined(Combine combine, T old, T update, bool update_is_less) {
  switch (combine) {
    case Combine::Add: return old + update;
    case Combine::Sub: return old - update;
    case Combine::Mul: return old * update;
    case Combine::Max: return update_is_less ? old : update;
    case Combine::Min: return update_is_less ? update : old;
    case Combine::Update: break;
  }
  return update;
}

void apply_update(const Call& call, Combine combine, Index to, Index from) {
  if (combine == Combine::Update) return copy_element(call, 2, from, to);
  const DType dtype = call.dtype(0);
  void* y = call.output_data();
  if (is_float(dtype)) {
    const double old = load_real(dtype, y, to);
    const double update = load_real(dtype, call.data(2), from);
    const bool has_nan = std::isnan(old) || std::isnan(update);
    return store_real(dtype, y, to, has_nan ? old + update : combined(combine, old, update, update < old));
  }
  const Index old = load_int(dtype, y, to);
  const Index update = load_int(dtype, call.data(2), from);
  const auto bits = [](Index value) { return static_cast<std::uint64_t>(value); };
  const bool is_less = is_signed_integer(dtype) ? update < old : bits(update) < bits(old);
  store_int(dtype, y, to, static_cast<Index>(combined(combine, bits(old), bits(update), is_less)));
}

void scatter_elements(const ScatterElements& op, const Call& call) {
  std::memcpy(call.output_data(), call.data(0), call.output().byte_size());
  for_each_indexed_element(call, op.axis, [&](Index to, Index from) { apply_update(call, op.combine, to, from); });
}

void scatter_nd(const ScatterND& op, const Call& call) {
  std::memcpy(call.output_data(), call.data(0), call.output().byte_size());
  for_each_addressed_element(call, 0, [&](Index to, Index from) { apply_update(call, op.combine, to, from); });
}

void range(const Range& /*op*/, const Call& call) {
  const DType dtype = call.dtype(0);
  const auto real = [&](int input) { return load_real(dtype, call.data(input), 0); };
  const auto bits = [&](int input) { return static_cast<std::uint64_t>(load_int(dtype, call.data(input), 0)); };
  for (Index i = 0, size = call.output().size(); i < size; ++i) {
    if (is_float(dtype)) {
      store_real(dtype, call.output_data(), i, real(0) + static_cast<double>(i) * real(2));
    } else {
      store_int(dtype, call.output_data(), i, static_cast<Index>(bits(0) + i * bits(2)));
    }
  }
}

void non_zero(const NonZero& /*op*/, const Call& call) {
  const std::vector<double> x = call.reals(0);
  std::vector<Index> positions;
  Index count = 0;
  for_each_position(call.shape(0), [&](const Ints& at, Index offset) {
    if (x[offset] == 0) return;
    positions.insert(positions.end(), at.begin(), at.end());
    ++count;
  });
  positions.resize(call.output().size());
  call.set_ints(positions);
  call.set_ints({&count, 1}, 1);
}

}  // namespace

std::vector<Kernel> indexing_kernels() {
  return {kernel<Gather, gather>(),        kernel<GatherElements, gather_elements>(),
          kernel<GatherND, gather_nd>(),   kernel<ScatterElements, scatter_elements>(),
          kernel<ScatterND, scatter_nd>(), kernel<Range, range>(),
          kernel<NonZero, non_zero>()};
}

}  // namespace ulna::reference
