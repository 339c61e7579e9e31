// Gathers and scatters. The caller's thread first turns the indices into checked offsets, since a task must not throw.
#include "graph/ops/indexing.hpp"

#include <cmath>

#include "backends/cpu/context.hpp"
#include "backends/cpu/numbers.hpp"

namespace ulna::cpu {
namespace {

constexpr Index kBytesPerTask = 4 * kElementsPerTask;

/// Finds the units of x that a node's indices name. A unit is the elements that move as one.
class Addresses {
 public:
  /// Each row of `depth` indices is a position in the axes of x that follow the first `skipped`. Of those, the first
  /// `batch_dims` run together with the indices' own, and the others are left out of the offsets.
  static Addresses of_rows(const Context& context, const Node& node, Index batch_dims, Index skipped, Index depth) {
    const Shape& x = context.type(node.inputs[0]).shape;
    Addresses addresses(context, node);
    addresses.sizes_ = x.slice(skipped, skipped + depth);
    addresses.count_ /= depth;
    addresses.batches_ = element_count(x, 0, batch_dims);
    addresses.batch_step_ = element_count(x, batch_dims, skipped + depth);
    addresses.unit_ = element_count(x, skipped + depth, x.size());
    addresses.resolve_if_known(context);
    return addresses;
  }

  /// Each index is its own position, but for one axis.
  static Addresses of_elements(const Context& context, const Node& node, Index axis) {
    const Shape& x = context.type(node.inputs[0]).shape;
    const int along = normalize_axis(axis, x.size());
    Addresses addresses(context, node);
    addresses.sizes_ = {x[along]};
    addresses.shape_ = context.type(node.inputs[1]).shape;
    addresses.strides_ = strides_of(x);
    addresses.index_stride_ = addresses.strides_[along];
    addresses.strides_[along] = 0;
    addresses.resolve_if_known(context);
    return addresses;
  }

  Index count() const { return count_; }
  Index batches() const { return batches_; }
  Index unit() const { return unit_; }
  Access access() const { return {.value = known_.empty() ? indices_ : kNoValue, .any_alignment = true}; }
  Index scratch_bytes() const { return known_.empty() ? count_ * sizes_.size() * Index{sizeof(Index)} : 0; }

  /// In units.
  const Index* find(const Frame& frame) const {
    return known_.empty() ? resolve(frame.read(indices_), reinterpret_cast<Index*>(frame.shared_scratch()))
                          : known_.data();
  }

 private:
  Addresses(const Context& context, const Node& node)
      : indices_(node.inputs[1]), dtype_(context.type(indices_).dtype), count_(context.type(indices_).size()) {}

  /// Indices that are known already are resolved once. Bad ones are left for the run, whose error names the node.
  void resolve_if_known(const Context& context) {
    const void* data = context.lowering.shaped().data(indices_);
    if (data == nullptr) return;
    std::vector<Index> offsets(count_ * sizes_.size());
    try {
      resolve(data, offsets.data());
      known_.assign(offsets.begin(), offsets.begin() + count_);
    } catch (const Error&) {
      known_.clear();
    }
  }

  /// `offsets` has room for all the indices.
  const Index* resolve(const void* indices, Index* offsets) const {
    visit_integer(dtype_, [=, size = count_ * sizes_.size()]<class T>(T) {
      for (Index i = 0; i < size; ++i) offsets[i] = static_cast<Index>(load_element<T>(indices, i));
    });
    shape_.empty() ? resolve_rows(offsets) : resolve_elements(offsets);
    return offsets;
  }

  void resolve_rows(Index* offsets) const {
    const Index* index = offsets;
    for (Index batch = 0, rows = count_ / batches_; batch < batches_; ++batch) {
      for (Index row = 0; row < rows; ++row) {
        Index offset = 0;
        for (const Index size : sizes_) offset = offset * size + checked_index(*index++, size);
        *offsets++ = batch * batch_step_ + offset;
      }
    }
  }

  void resolve_elements(Index* offsets) const {
    const Shape outer = shape_.slice(0, shape_.size() - 1);
    const Index columns = shape_.back();
    const Index size = sizes_[0];
    Ints at = Ints::filled(outer.size(), 0);
    do {
      const Index first = dot(at, strides_);
      for (Index i = 0; i < columns; ++i, ++offsets) {
        *offsets = first + i * strides_.back() + checked_index(*offsets, size) * index_stride_;
      }
    } while (next_position(at, outer));
  }

  ValueId indices_;
  DType dtype_;
  Index count_;
  Index unit_ = 1;
  /// Of the axes that the indices count along.
  Ints sizes_;
  Index batches_ = 1;
  Index batch_step_ = 0;
  /// For elements: the indices' shape, and x's strides with that of the indexed axis set apart.
  Shape shape_;
  Ints strides_;
  Index index_stride_ = 0;
  std::vector<Index> known_;
};

/// Calls `visit` with a unit's size, as a constant where that makes a copy one instruction.
template <class Visit>
void visit_unit(Index bytes, const Visit& visit) {
  switch (bytes) {
    case 1: return visit(std::integral_constant<Index, 1>{});
    case 2: return visit(std::integral_constant<Index, 2>{});
    case 4: return visit(std::integral_constant<Index, 4>{});
    case 8: return visit(std::integral_constant<Index, 8>{});
    default: return visit(bytes);
  }
}

/// Each batch's offsets serve `repeats` times, each time `repeat_step` units further on.
void add_gather(const Context& context, NodeId id, const Addresses& addresses, Index repeats = 1,
                Index repeat_step = 0) {
  const ValueId x = context.node(id).inputs[0];
  const ValueId y = context.node(id).outputs[0];
  const Index unit = addresses.unit() * width_of(context.type(x).dtype);
  const Index columns = addresses.count() / addresses.batches();
  const auto kernel = [=](const Frame& frame) {
    const Index* offsets = addresses.find(frame);
    frame.team().run_ranges(addresses.count() * repeats, kBytesPerTask / unit, [&](Index first, Index last, int) {
      visit_unit(unit, [=, source = frame.read(x), target = frame.write(y)](auto bytes) {
        const Index* batch = offsets + first / columns / repeats * columns;
        Index repeat = first / columns % repeats;
        for (Index at = first, column = first % columns; at < last; column = 0) {
          const std::byte* from = source + repeat * repeat_step * bytes;
          for (const Index end = std::min(last, at + columns - column); at < end; ++at, ++column) {
            std::memcpy(target + at * bytes, from + batch[column] * bytes, bytes);
          }
          if (++repeat < repeats) continue;
          repeat = 0;
          batch += columns;
        }
      });
    });
  };
  context.lowering.add({.name = "gather",
                        .nodes = {id},
                        .reads = {{.value = x, .any_alignment = true}, addresses.access()},
                        .writes = {{y}},
                        .shared_scratch = addresses.scratch_bytes(),
                        .kernel = make_kernel(kernel)});
}

void lower_gather(const Context& context, NodeId id) {
  const Node& node = context.node(id);
  const Gather& gather = *node.op.as<Gather>();
  const Shape& x = context.type(node.inputs[0]).shape;
  const int axis = normalize_axis(gather.axis, x.size());
  add_gather(context, id, Addresses::of_rows(context, node, gather.batch_dims, axis, 1),
             element_count(x, gather.batch_dims, axis), x[axis]);
}

void lower_gather_elements(const Context& context, NodeId id) {
  const Node& node = context.node(id);
  add_gather(context, id, Addresses::of_elements(context, node, node.op.as<GatherElements>()->axis));
}

void lower_gather_nd(const Context& context, NodeId id) {
  const Node& node = context.node(id);
  const Index batch_dims = node.op.as<GatherND>()->batch_dims;
  add_gather(context, id,
             Addresses::of_rows(context, node, batch_dims, batch_dims, context.type(node.inputs[1]).shape.back()));
}

template <class T>
T combined(Combine combine, T old, T update) {
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(old) || std::isnan(update)) return old + update;
  }
  const auto a = static_cast<Total<T>>(old);
  const auto b = static_cast<Total<T>>(update);
  switch (combine) {
    case Combine::Add: return static_cast<T>(a + b);
    case Combine::Sub: return static_cast<T>(a - b);
    case Combine::Mul: return static_cast<T>(a * b);
    case Combine::Max: return std::max(old, update);
    default: return std::min(old, update);
  }
}

/// The updates go in on one thread, since repeated indices take effect in order.
void add_scatter(const Context& context, NodeId id, const Addresses& addresses, Combine combine) {
  const Node& node = context.node(id);
  const ValueId x = node.inputs[0];
  const ValueId updates = node.inputs[2];
  const ValueId y = node.outputs[0];
  const auto kernel = [=, dtype = context.type(y).dtype, size = context.type(y).byte_size()](const Frame& frame) {
    const Index* offsets = addresses.find(frame);
    const std::byte* from = frame.read(updates);
    std::byte* to = frame.write(y);
    if (to != frame.read(x)) {
      frame.team().run_ranges(size, 4 * kBytesPerTask, [&](Index first, Index last, int) {
        std::memcpy(to + first, frame.read(x) + first, last - first);
      });
    }
    const Index count = addresses.count();
    const Index unit = addresses.unit();
    if (combine == Combine::Update) {
      return visit_unit(unit * width_of(dtype), [=](auto bytes) {
        for (Index i = 0; i < count; ++i) std::memcpy(to + offsets[i] * bytes, from + i * bytes, bytes);
      });
    }
    visit_number(dtype, [=]<class T>(T) {
      for (Index i = 0; i < count; ++i) {
        T* target = reinterpret_cast<T*>(to) + offsets[i] * unit;
        for (Index j = 0; j < unit; ++j) target[j] = combined(combine, target[j], load_element<T>(from, i * unit + j));
      }
    });
  };
  context.lowering.add({.name = "scatter",
                        .nodes = {id},
                        .reads = {{.value = x, .in_place = true, .any_alignment = true},
                                  addresses.access(),
                                  {.value = updates, .any_alignment = true}},
                        .writes = {{y}},
                        .shared_scratch = addresses.scratch_bytes(),
                        .kernel = make_kernel(kernel)});
}

void lower_scatter_elements(const Context& context, NodeId id) {
  const ScatterElements& scatter = *context.node(id).op.as<ScatterElements>();
  add_scatter(context, id, Addresses::of_elements(context, context.node(id), scatter.axis), scatter.combine);
}

void lower_scatter_nd(const Context& context, NodeId id) {
  const Node& node = context.node(id);
  add_scatter(context, id, Addresses::of_rows(context, node, 0, 0, context.type(node.inputs[1]).shape.back()),
              node.op.as<ScatterND>()->combine);
}

template <class Scatter>
std::string decline_scatter(const Graph& graph, const Node& node) {
  const DType dtype = graph.type(node.inputs[0]).dtype;
  if (node.op.as<Scatter>()->combine == Combine::Update || (is_native(dtype) && dtype != DType::Bool)) return {};
  return fmt::format("it can replace elements of {}, but not combine them", dtype);
}

}  // namespace

std::vector<OpLowering> indexing_lowerings() {
  return {{&kKindOf<Gather>, take_any, lower_gather},
          {&kKindOf<GatherElements>, take_any, lower_gather_elements},
          {&kKindOf<GatherND>, take_any, lower_gather_nd},
          {&kKindOf<ScatterElements>, decline_scatter<ScatterElements>, lower_scatter_elements},
          {&kKindOf<ScatterND>, decline_scatter<ScatterND>, lower_scatter_nd}};
}

}  // namespace ulna::cpu
