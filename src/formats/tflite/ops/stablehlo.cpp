// The operators that came from XLA: windows at computed places, and padding between elements.
#include "formats/tflite/operators.hpp"
#include "graph/ops/indexing.hpp"

namespace ulna::tflite {
namespace {

using B = Binary::Kind;
using R = Reduce::Kind;

/// One way to combine two numbers, in the words of each operator that needs it.
struct Combiner {
  std::string_view builtin;
  std::string_view stablehlo;
  B binary;
  R reduce;
  Combine scatter;
};

/// In the order of schema::ReduceWindowFunction.
constexpr std::array<Combiner, 6> kCombiners = {{
    {"ADD", "STABLEHLO_ADD", B::Add, R::Sum, Combine::Add},
    {"MUL", "STABLEHLO_MULTIPLY", B::Mul, R::Product, Combine::Mul},
    {"MINIMUM", "STABLEHLO_MINIMUM", B::Min, R::Min, Combine::Min},
    {"MAXIMUM", "STABLEHLO_MAXIMUM", B::Max, R::Max, Combine::Max},
    {"LOGICAL_AND", "STABLEHLO_AND", B::Min, R::Min, Combine::Min},
    {"LOGICAL_OR", "STABLEHLO_OR", B::Max, R::Max, Combine::Max},
}};

/// What a sub-graph of two inputs does with them. Null if it just gives the second.
const Combiner* combiner_in(const Context& c, Index subgraph) {
  const schema::SubGraph& body = c.scope().file().subgraph(subgraph);
  const Ints inputs = ints_of(body.inputs());
  const Ints outputs = ints_of(body.outputs());
  if (inputs.size() == 2 && outputs == Ints{inputs[1]} && length_of(body.operators()) == 0) return nullptr;
  if (inputs.size() == 2 && length_of(body.operators()) == 1) {
    const schema::Operator& op = *body.operators()->Get(0);
    const std::string name = c.scope().file().operator_name(op);
    const Ints operands = ints_of(op.inputs());
    const bool is_wired =
        (operands == inputs || operands == Ints{inputs[1], inputs[0]}) && ints_of(op.outputs()) == outputs;
    for (const Combiner& combiner : kCombiners) {
      const bool fits_dtype = !combiner.builtin.starts_with("LOGICAL") || c.dtype(c.input(0)) == DType::Bool;
      if (is_wired && fits_dtype && (name == combiner.builtin || name == combiner.stablehlo)) return &combiner;
    }
  }
  unsupported("its body is not one sum, product, minimum or maximum. Write the model with such a body");
}

/// Puts `gaps[axis]` copies of a scalar between neighbours.
ValueId spread(const Context& c, ValueId x, const Ints& gaps, ValueId value) {
  for (Index axis = 0; axis < gaps.size(); ++axis) {
    const Index gap = gaps[axis];
    require(gap >= 0 && gap < kMaxElements, "the gaps {} between elements are out of range", gaps);
    if (gap == 0) continue;
    const ValueId padded = c.add(Pad{}, {c.unsqueeze(x, {axis + 1}), c.list({0, gap}), value, c.list({axis + 1})});
    const ValueId shape = c.join({c.shape(x, 0, axis), c.list({-1}), c.shape(x, axis + 1)});
    x = c.slice(c.reshape_to(padded, shape), axis, 0, -gap);
  }
  return x;
}

Ints gaps_of(Ints dilations) {
  for (Index& dilation : dilations) dilation = checked_add(dilation, -1);
  return dilations;
}

Values dilate(Context& c) {
  return {spread(c, c.plain(c.input(0)), gaps_of(c.fixed_ints(1, "dilation")), c.plain(c.input(2)))};
}

Values pad(Context& c) {
  const auto& options = c.options<schema::StablehloPadOptions>();
  const ValueId value = c.plain(c.input(1));
  const ValueId x = spread(c, c.plain(c.input(0)), ints_of(options.interior_padding()), value);
  const ValueId amounts =
      c.join({c.list(ints_of(options.edge_padding_low())), c.list(ints_of(options.edge_padding_high()))});
  return {c.add(Pad{}, {x, amounts, value})};
}

/// One axis at a time: gathers each window, and reduces it. Input 1 is the value that a window starts from.
ValueId reduce_windows(const Context& c, const Combiner& combiner, ValueId x, const Ints& sizes, Ints strides,
                       Ints dilations) {
  if (c.type(x).quant) unsupported("it is not defined on quantised tensors. Keep this operator in floats");
  const int rank = c.rank(0);
  if (strides.empty()) strides = Ints::filled(rank, 1);
  if (dilations.empty()) dilations = Ints::filled(rank, 1);
  require(sizes.size() == rank && strides.size() == rank && dilations.size() == rank,
          "the window {} does not fit a tensor of rank {}", sizes, rank);
  for (Index axis = 0; axis < rank; ++axis) {
    require(std::min({sizes[axis], strides[axis], dilations[axis]}) > 0,
            "a window's size, stride or dilation is below 1");
    if (sizes[axis] == 1 && strides[axis] == 1) continue;
    const ValueId room = c.binary(B::Sub, c.size(x, axis), c.list({checked_mul(sizes[axis] - 1, dilations[axis])}));
    const ValueId starts = c.add(Range{}, {c.list({0}), room, c.list({strides[axis]})});
    const ValueId taps = c.binary(B::Mul, c.iota(c.list({sizes[axis]})), c.list({dilations[axis]}));
    const ValueId windows = c.add(Gather{axis}, {x, c.binary(B::Add, c.unsqueeze(starts, {1}), taps)});
    x = c.reduce(combiner.reduce, windows, {axis + 1});
  }
  return c.binary(combiner.binary, x, c.reshape(c.input(1), {}));
}

Values reduce_window(Context& c) {
  const auto function = static_cast<Index>(c.options<schema::ReduceWindowOptions>().reduce_function());
  require(function >= 1 && function <= std::ssize(kCombiners), "its function is number {}", function);
  return {reduce_windows(c, kCombiners[function - 1], c.input(0), c.fixed_ints(2, "window"), c.fixed_ints(3, "stride"),
                         c.fixed_ints(4, "dilation"))};
}

Values padded_reduce_window(Context& c) {
  const auto& options = c.options<schema::StablehloReduceWindowOptions>();
  const Combiner* combiner = combiner_in(c, options.body_subgraph_index());
  require(combiner != nullptr, "its body combines nothing");
  ValueId x = spread(c, c.input(0), gaps_of(ints_of(options.base_dilations())), c.input(1));
  if (length_of(options.padding()) != 0) {
    const ValueId pairs = c.list(ints_of(options.padding()));
    x = c.add(Pad{}, {x, c.join({c.column(pairs, 0), c.column(pairs, 1)}), c.input(1)});
  }
  return {reduce_windows(c, *combiner, x, ints_of(options.window_dimensions()), ints_of(options.window_strides()),
                         ints_of(options.window_dilations()))};
}

/// Windows on input 0, at the positions along the last axis of `starts`, whose entries are for `start_axes`.
struct Windows {
  ValueId starts;
  Ints start_axes;
  /// A list, with a size for each axis of the input.
  ValueId sizes;
  /// Whether a window that sticks out is moved inside. Otherwise the cells outside get the offset of the input's end.
  bool moves_inside;
};

/// The row-major offset of each cell of each window, as [the other axes of `starts`..., the window's...].
ValueId offsets_of(const Context& c, const Windows& windows) {
  const ValueId x = c.input(0);
  const int rank = c.rank(0);
  const ValueId starts = c.cast(windows.starts, DType::Int64);
  const Ints start_axes = normalize_axes(windows.start_axes, rank);
  Ints window_axes;
  for (Index i = 1; i <= rank; ++i) window_axes.push_back(-i);
  ValueId offsets = c.unsqueeze(c.filled(c.shape(starts, 0, -1), DType::Int64, 0), window_axes);
  ValueId is_inside = c.scalar(DType::Bool, 1);
  for (Index axis = 0; axis < rank; ++axis) {
    const ValueId size = c.size(x, axis);
    ValueId at = c.iota(c.entry(windows.sizes, axis), rank - 1 - axis);
    // This changes nothing, but refuses a window that is too large to be moved inside.
    if (windows.moves_inside) at = c.add(Gather{}, {c.iota(size), at});
    if (start_axes.contains(axis)) {
      const Index which = std::ranges::find(start_axes, axis) - start_axes.begin();
      ValueId start = c.unsqueeze(c.squeeze(c.slice(starts, -1, which, which + 1), {-1}), window_axes);
      if (windows.moves_inside) {
        const ValueId last = c.binary(B::Sub, size, c.entry(windows.sizes, axis));
        start = c.with_scalar(B::Max, c.binary(B::Min, start, last), 0);
      }
      at = c.binary(B::Add, start, at);
    }
    offsets = c.binary(B::Add, c.binary(B::Mul, offsets, size), at);
    if (windows.moves_inside) continue;
    const ValueId fits = c.binary(B::And, c.with_scalar(B::GreaterEqual, at, 0), c.binary(B::Less, at, size));
    is_inside = c.binary(B::And, is_inside, fits);
  }
  if (windows.moves_inside) return offsets;
  return c.add(Select{}, {is_inside, offsets, c.reduce(R::Product, c.shape(x), {0})});
}

ValueId scatter_flat(const Context& c, Combine combine, ValueId flat, ValueId offsets, ValueId updates) {
  return c.add(ScatterND{combine}, {flat, c.reshape(offsets, {-1, 1}), c.reshape(c.plain(updates), {-1})});
}

Values dynamic_update_slice(Context& c) {
  const ValueId x = c.plain(c.input(0));
  require(c.rank(1) == c.rank(0) && c.length(2) == c.rank(0), "the update and its start must have the input's rank");
  const ValueId offsets = offsets_of(c, {c.input(2), Ints::iota(c.rank(0)), c.shape(c.input(1)), true});
  return {c.reshape_to(scatter_flat(c, Combine::Update, c.reshape(x, {-1}), offsets, c.input(1)), c.shape(x))};
}

/// The axes below `rank` that are not among `last`, followed by those.
Ints with_last(const Ints& last, Index rank) {
  const Ints moved = normalize_axes(last, rank);
  Ints order;
  for (Index axis = 0; axis < rank; ++axis) {
    if (!moved.contains(axis)) order.push_back(axis);
  }
  order.append(moved);
  return order;
}

/// Input 1, with the entries of a position along its last axis.
ValueId positions_of(const Context& c, Index vector_axis) {
  if (vector_axis == c.rank(1)) return c.unsqueeze(c.input(1), {-1});
  return c.transpose(c.input(1), with_last({vector_axis}, c.rank(1)));
}

Values gather(Context& c) {
  const auto& options = c.options<schema::StablehloGatherOptions>();
  const ValueId starts = positions_of(c, options.index_vector_dim());
  const Windows windows{starts, ints_of(options.start_index_map()), c.list(ints_of(options.slice_sizes())), true};
  Ints collapsed = normalize_axes(ints_of(options.collapsed_slice_dims()), c.rank(0));
  for (Index& axis : collapsed) axis -= c.rank(0);
  const ValueId cells = c.add(Gather{}, {c.reshape(c.input(0), {-1}), c.squeeze(offsets_of(c, windows), collapsed)});
  const Index rank = c.type(starts).rank() - 1 + c.rank(0) - collapsed.size();
  return {c.transpose(cells, inverse_permutation(with_last(ints_of(options.offset_dims()), rank)))};
}

Values scatter(Context& c) {
  const auto& options = c.options<schema::StablehloScatterOptions>();
  const Combiner* combiner = combiner_in(c, options.update_computation_subgraph_index());
  if (combiner != nullptr && c.type(c.input(0)).quant) unsupported("it cannot combine quantised tensors");
  const Ints window_axes = ints_of(options.update_window_dims());
  const Ints inserted = normalize_axes(ints_of(options.inserted_window_dims()), c.rank(0));
  require(window_axes.size() + inserted.size() == c.rank(0), "its windows do not have the input's rank");
  Values sizes;
  for (Index axis = 0, next = 0; axis < c.rank(0); ++axis) {
    sizes.push_back(inserted.contains(axis) ? c.list({1}) : c.size(c.input(2), window_axes[next++]));
  }
  const ValueId offsets = offsets_of(c, {positions_of(c, options.index_vector_dim()),
                                         ints_of(options.scatter_dims_to_operand_dims()), c.join(sizes), false});
  // Updates that fall outside go to an extra element at the end.
  const ValueId flat = c.add(Pad{}, {c.reshape(c.plain(c.input(0)), {-1}), c.list({0, 1})});
  const ValueId updated = scatter_flat(c, combiner != nullptr ? combiner->scatter : Combine::Update, flat, offsets,
                                       c.transpose(c.input(2), with_last(window_axes, c.rank(2))));
  return {c.reshape_to(c.slice(updated, 0, 0, -1), c.shape(c.input(0)))};
}

}  // namespace

std::vector<Importer> stablehlo_importers() {
  return {
      {"DILATE", dilate},
      {"DYNAMIC_UPDATE_SLICE", dynamic_update_slice, Takes::Bytes},
      {"REDUCE_WINDOW", reduce_window},
      {"STABLEHLO_GATHER", gather, Takes::Bytes},
      {"STABLEHLO_PAD", pad},
      {"STABLEHLO_REDUCE_WINDOW", padded_reduce_window},
      {"STABLEHLO_SCATTER", scatter},
  };
}

}  // namespace ulna::tflite
