// The runtime's side of graph/ops/sequence.hpp.
#include "graph/ops/reduce.hpp"
#include "graph/ops/sequence.hpp"
#include "runtime/host.hpp"

namespace ulna {
namespace {

using Items = std::vector<Box>;

/// What even an empty one takes: its box, its block and the pool's entry.
constexpr Index kBytesPerItem = sizeof(Box) + 3 * kAlignment;

const Box& tensor_at(const HostCall& call, std::size_t input) {
  require(call.input(input).is_tensor(), "input {} is not a tensor", input);
  return call.input(input);
}

const Items& items_of(const HostCall& call) {
  require(call.input(0).items != nullptr, "input 0 is not a sequence");
  return *call.input(0).items;
}

/// `may_be_end` allows the position after the last item.
Index position_at(const HostCall& call, std::size_t input, Index otherwise, bool may_be_end = false) {
  const Index size = std::ssize(items_of(call));
  const Index position = call.has(input) ? call.input(input).only_int("the position") : otherwise;
  require(position >= -size && position < size + (may_be_end ? 1 : 0),
          "the position {} is out of range for a sequence of {} tensors", position, size);
  return position < 0 ? position + size : position;
}

Box scalar(BlockPool& pool, DType dtype, Index value) {
  Box box;
  store_int(dtype, box.allocate(pool, dtype, {}), 0, value);
  return box;
}

std::vector<Index> part_sizes(const HostCall& call, Index whole) {
  std::vector<Index> sizes;
  if (call.has(1) && !tensor_at(call, 1).shape.empty()) {
    const Box& given = call.input(1);
    check_room(element_count(given.shape), kBytesPerItem);
    sizes = to_ints({given.dtype, given.shape}, given.data);
    Index sum = 0;
    for (const Index size : sizes) {
      require(size >= 0, "a part has the size {}", size);
      sum = checked_add(sum, size);
    }
    require(sum == whole, "the parts add up to {}, but the axis has {}", sum, whole);
    return sizes;
  }
  const Index each = call.has(1) ? call.input(1).only_int("the parts' size") : 1;
  require(each > 0, "the parts have the size {}", each);
  check_room(ceil_div(whole, each), kBytesPerItem);
  for (Index left = whole; left > 0; left -= each) sizes.push_back(std::min(each, left));
  return sizes;
}

Items split(const Sequence& op, const HostCall& call) {
  const Box& x = tensor_at(call, 0);
  const int axis = normalize_axis(op.axis, x.shape.size());
  const auto [outer, length, inner] = split_at(x.shape, axis);
  const Index step = inner * width_of(x.dtype);
  Items items;
  Index start = 0;
  for (const Index size : part_sizes(call, length)) {
    Shape shape = x.shape;
    shape[axis] = size;
    if (op.stacked) shape.erase(axis);
    std::byte* part = items.emplace_back().allocate(call.pool, x.dtype, shape);
    for (Index o = 0; size * step > 0 && o < outer; ++o)
      std::copy_n(x.data + (o * length + start) * step, size * step, part + o * size * step);
    start += size;
  }
  return items;
}

Box join(const Sequence& op, const HostCall& call) {
  const Items& items = items_of(call);
  require(!items.empty(), "an empty sequence cannot be joined");
  const Box& first = items[0];
  const int axis = normalize_axis(op.axis, first.shape.size() + (op.stacked ? 1 : 0));
  Shape shape = first.shape;
  if (op.stacked) shape.insert(axis, 0);
  shape[axis] = 0;
  for (const Box& item : items) {
    Shape wanted = first.shape;
    if (!op.stacked && item.shape.size() == wanted.size()) wanted[axis] = item.shape[axis];
    require(item.shape == wanted && item.dtype == first.dtype, "the shapes {} and {} cannot be joined along axis {}",
            first.shape, item.shape, axis);
    shape[axis] = checked_add(shape[axis], op.stacked ? 1 : item.shape[axis]);
  }
  Box joined;
  std::byte* to = joined.allocate(call.pool, first.dtype, shape);
  const Index outer = joined.byte_size() > 0 ? element_count(shape, 0, axis) : 0;
  for (Index o = 0; o < outer; ++o) {
    check_time();
    for (const Box& item : items) {
      const Index bytes = item.byte_size() / outer;
      to = std::copy_n(item.data + o * bytes, bytes, to);
    }
  }
  return joined;
}

Box sequence_result(const Sequence& op, const HostCall& call) {
  Items items;
  switch (op.kind) {
    case Sequence::Kind::At: return items_of(call)[position_at(call, 1, -1)];
    case Sequence::Kind::Length: return scalar(call.pool, DType::Int64, std::ssize(items_of(call)));
    case Sequence::Kind::Join: return join(op, call);
    case Sequence::Kind::Split: items = split(op, call); break;
    case Sequence::Kind::Make:
      for (std::size_t i = 0; i < call.inputs.size(); ++i) items.push_back(tensor_at(call, i));
      break;
    case Sequence::Kind::Insert:
      items = items_of(call);
      items.insert(items.begin() + position_at(call, 2, std::ssize(items), true), tensor_at(call, 1));
      break;
    case Sequence::Kind::Erase:
      items = items_of(call);
      items.erase(items.begin() + position_at(call, 1, -1));
      break;
  }
  return {.items = std::make_shared<const Items>(std::move(items))};
}

/// An optional is the box that it holds, or an empty one.
Box optional_result(const Optional& op, const HostCall& call) {
  const bool holds = call.has(0) && !call.input(0).is_nothing();
  if (op.kind == Optional::Kind::Has) return scalar(call.pool, DType::Bool, holds ? 1 : 0);
  require(holds || op.kind == Optional::Kind::Make, "the optional holds nothing");
  return holds ? call.input(0) : Box{};
}

}  // namespace

void run_sequence_op(const HostCall& call) {
  if (const auto* sequence = call.node.op.as<Sequence>()) {
    call.output() = sequence_result(*sequence, call);
  } else if (const auto* optional = call.node.op.as<Optional>()) {
    call.output() = optional_result(*optional, call);
  } else {
    unsupported("the runtime cannot run {}", call.node.op.name());
  }
}

}  // namespace ulna
