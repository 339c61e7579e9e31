#include "backends/cpu/map_kernel.hpp"

#include "backends/cpu/isa.hpp"
#include "backends/cpu/map_recipe.hpp"
#include "graph/ops/elementwise.hpp"

namespace ulna::cpu {
namespace {

/// The elements that are converted at a time. Three such blocks lie on the stack.
constexpr Index kBlock = 512;

/// A recipe with conversions, and the widths of the elements as they are stored: 0 for an input that is not there.
struct Stages {
  MapRecipe recipe;
  std::array<Index, 2> widths;
  Index y_width;
};

void convert(const BoundMapKernel& bound, Index rows, Index columns, const MapSource& from, void* to, Index stride) {
  MapArgs args = bound.args;
  args.rows = rows;
  args.columns = columns;
  args.a.data = from.data;
  args.a.stride = from.stride;
  args.y = to;
  args.y_stride = stride;
  bound.kernel(args);
}

void run_block(const Stages& stages, const MapArgs& whole, Index row, Index rows, Index column, Index columns) {
  alignas(kAlignment) std::byte blocks[3][kBlock * sizeof(std::int64_t)];
  const auto& [before, core, after] = stages.recipe;
  MapArgs args = core.args;
  args.rows = rows;
  args.columns = columns;
  args.failed = whole.failed;
  for (int i = 0; i < 2 && stages.widths[i] > 0; ++i) {
    MapSource& source = i == 0 ? args.a : args.b;
    const MapSource& given = i == 0 ? whole.a : whole.b;
    const Index offset = row * given.stride + (given.repeats ? 0 : column);
    source = {static_cast<const std::byte*>(given.data) + offset * stages.widths[i], given.stride, given.repeats,
              source.form};
    if (before[i].kernel == nullptr) continue;
    // What is broadcast is converted once.
    const Index distinct = given.repeats ? 1 : columns;
    convert(before[i], given.stride == 0 ? 1 : rows, distinct, source, blocks[i], distinct);
    source.data = blocks[i];
    source.stride = given.stride == 0 ? 0 : distinct;
  }
  std::byte* y = static_cast<std::byte*>(whole.y) + (row * whole.y_stride + column) * stages.y_width;
  args.y = after.kernel != nullptr ? blocks[2] : y;
  args.y_stride = after.kernel != nullptr ? columns : whole.y_stride;
  core.kernel(args);
  if (after.kernel != nullptr) convert(after, rows, columns, {blocks[2], columns}, y, whole.y_stride);
}

void run_stages(const MapArgs& args) {
  const Index rows = std::max<Index>(1, kBlock / args.columns);
  for (Index row = 0; row < args.rows; row += rows) {
    for (Index column = 0; column < args.columns; column += kBlock) {
      run_block(*static_cast<const Stages*>(args.extra), args, row, std::min(rows, args.rows - row), column,
                std::min(kBlock, args.columns - column));
    }
  }
}

/// Rows below this length, such as a picture's pixels, would leave most of each vector empty.
constexpr Index kShortRow = 32;
/// So many of them are joined: a whole number of vectors, whatever their length.
constexpr Index kJoinedRows = 32;

/// A kernel whose rows may be short, and the widths of its inputs and of its output.
struct ShortRows {
  MapKernel kernel;
  const void* extra;
  std::array<Index, 3> widths;
  Index y_width;
};

/// Joins rows that follow each other with no gaps. A row that all of them share is repeated to match.
void run_short_rows(const MapArgs& given) {
  const auto& inner = *static_cast<const ShortRows*>(given.extra);
  MapArgs args = given;
  args.extra = inner.extra;
  const std::array sources = {&args.a, &args.b, &args.c};
  bool joins = args.rows >= 2 * kJoinedRows && args.columns < kShortRow && args.y_stride == args.columns;
  for (const MapSource* source : sources)
    joins &= source->stride == 0 || (source->stride == args.columns && !source->repeats);
  if (!joins) return inner.kernel(args);

  alignas(kAlignment) std::byte repeated[3][kJoinedRows * kShortRow * sizeof(std::int64_t)];
  for (int i = 0; i < 3 && inner.widths[i] > 0; ++i) {
    MapSource& source = *sources[i];
    source.stride *= kJoinedRows;
    if (source.stride != 0 || source.repeats) continue;
    const Index bytes = args.columns * inner.widths[i];
    std::memcpy(repeated[i], source.data, bytes);
    for (Index done = bytes; done < kJoinedRows * bytes; done *= 2) std::memcpy(repeated[i] + done, repeated[i], done);
    source.data = repeated[i];
  }
  args.rows = given.rows / kJoinedRows;
  args.columns = args.y_stride = given.columns * kJoinedRows;
  inner.kernel(args);

  if (given.rows % kJoinedRows == 0) return;
  for (int i = 0; i < 3 && inner.widths[i] > 0; ++i) {
    sources[i]->data =
        static_cast<const std::byte*>(sources[i]->data) + args.rows * sources[i]->stride * inner.widths[i];
  }
  args.y = static_cast<std::byte*>(args.y) + args.rows * args.y_stride * inner.y_width;
  args.rows = 1;
  args.columns = given.rows % kJoinedRows * given.columns;
  inner.kernel(args);
}

/// A copy that lives as long as the Program.
template <class T>
const void* kept(WeightStore& store, const WeightStore::Key& key, const T& value) {
  static_assert(std::is_trivially_destructible_v<T>);
  const auto make = [&] {
    Buffer copy(sizeof(T));
    new (copy.data()) T(value);
    return copy;
  };
  return store.get(key, make).data();
}

/// Whether it could divide an integer by zero.
bool can_fail(const Graph& graph, const Node& node) {
  const auto* binary = node.op.as<Binary>();
  if (binary == nullptr || binary->kind < Binary::Kind::Div || binary->kind > Binary::Kind::Pow ||
      is_real(graph.type(node.inputs[0]))) {
    return false;
  }
  const Tensor* b = graph.constant(node.inputs[1]);
  if (b == nullptr) return true;
  return std::ranges::any_of(to_ints(graph.type(node.inputs[1]), b->data()),
                             [&](Index value) { return binary->kind == Binary::Kind::Pow ? value < 0 : value == 0; });
}

}  // namespace

bool can_bind_map_kernel(const Graph& graph, const Node& node) {
  // Every instruction set has the same kernels.
  static const KernelSet kernels = kernels_for(Isa::Portable);
  return map_recipe(kernels, nullptr, graph, node).core.kernel != nullptr;
}

bool has_map_kernel(const Graph& graph, const Node& node) {
  return can_bind_map_kernel(graph, node) && !can_fail(graph, node);
}

BoundMapKernel bind_map_kernel(const Context& context, const Node& node) {
  WeightStore& store = context.lowering.weights();
  const MapRecipe recipe = map_recipe(context.kernels, &store, context.graph(), node);
  const auto width = [&](ValueId value) { return value == kNoValue ? 0 : width_of(context.type(value).dtype); };
  const std::array widths = {width(node.input(0)), width(node.input(1)), width(node.input(2))};
  const TensorType& y = context.type(node.outputs[0]);
  BoundMapKernel bound = recipe.core;
  if (recipe.before[0].kernel || recipe.before[1].kernel || recipe.after.kernel) {
    bound = {run_stages,
             {.extra = kept(store, {&node, "stages"}, Stages{recipe, {widths[0], widths[1]}, width_of(y.dtype)})}};
  }
  if (y.rank() > 1 && y.shape.back() < kShortRow) {
    bound.args.extra =
        kept(store, {&node, "short rows"}, ShortRows{bound.kernel, bound.args.extra, widths, width_of(y.dtype)});
    bound.kernel = run_short_rows;
  }
  return bound;
}

}  // namespace ulna::cpu
