#include "graph/ops/resize.hpp"

#include <bit>
#include <cmath>

#include "backends/opencl/families.hpp"
#include "backends/opencl/ops/remap.hpp"
#include "backends/reference/tflite/resize.hpp"

namespace ulna::opencl {
namespace {

/// Two axes go in one launch while they have at most so many taps together, as bicubic has.
constexpr Index kMostTapsAtOnce = 16;
constexpr Index kMostTapsUnrolled = 4;

bool only_moves(const Resize& op, const Element& x, const Element& y) {
  return op.mode == Resize::Mode::Nearest && x == y;
}

class ResizeLowering {
 public:
  ResizeLowering(const Context& context, NodeId id)
      : context_(context),
        node_(context.node(id)),
        op_(*node_.op.as<Resize>()),
        y_(context.type(node_.outputs[0])),
        store_(context, id),
        axes_(op_.taps(context.operands(id), node_.arithmetic)),
        sum_(computes_as_float(y_) ? DType::Float32 : DType::Float64),
        source_(context.dense(node_.inputs[0])),
        shape_(context.type(node_.inputs[0]).shape) {}

  void lower() {
    const bool moves = only_moves(op_, source_.element, y_);
    const bool has_outside = std::ranges::any_of(axes_, [](const AxisTaps& t) { return !t.outside.empty(); });
    if (!moves) resample_all(has_outside);
    if (moves || has_outside) remap(moves);
    context_.add("resize", store_.nodes(), std::move(choices_), scratch_);
  }

 private:
  void resample_all(bool leaves_in_scratch) {
    std::span<const AxisTaps> left = axes_;
    do {
      const bool takes_two = left.size() > 1 && left[0].taps * left[1].taps <= kMostTapsAtOnce;
      const std::span<const AxisTaps> now = left.first(takes_two ? 2 : std::min<std::size_t>(1, left.size()));
      left = left.subspan(now.size());
      Shape to = shape_;
      for (const AxisTaps& t : now) to[t.axis] = y_.shape[t.axis];
      if (left.empty() && !leaves_in_scratch) return resample(now, to, store_, true);
      const DType dtype = left.empty() && !computes_as_float(y_) ? y_.dtype : sum_;
      resample(now, to, FlatStore(dtype, scratch_, element_count(to)), left.empty());
      source_ = View::scratch(dtype, scratch_);
      shape_ = to;
      scratch_ += round_up(element_count(to) * width_of(dtype), kDeviceAlignment);
    } while (!left.empty());
  }

  /// The kernel always has two axes. Those that `now` lacks are the first, and have one place with one tap.
  void resample(std::span<const AxisTaps> now, const Shape& to, const FlatStore& store, bool is_last) {
    struct Side {
      int axis = -1;
      Index from = 1, to = 1, taps = 1, start = 0;
    };
    std::array<Side, 2> sides;
    std::vector<std::int32_t> table = {0, std::bit_cast<std::int32_t>(1.0F)};
    for (std::size_t i = 0; i < now.size(); ++i) {
      const AxisTaps& t = now[i];
      sides[2 - now.size() + i] = {t.axis, shape_[t.axis], to[t.axis], t.taps, std::ssize(table) / 2};
      for (std::size_t tap = 0; tap < t.indices.size(); ++tap)
        table.insert(table.end(), {narrow_index(t.indices[tap]), std::bit_cast<std::int32_t>(t.weights[tap])});
    }
    const auto [rows, columns] = sides;
    const Index middle = rows.axis < 0 ? 1 : element_count(to, rows.axis + 1, columns.axis);
    const Index inner = element_count(to, columns.axis + 1, to.size());
    const int lanes = store.lanes(inner, sum_);

    Launch launch("resample");
    store.add_to(launch, lanes);
    launch.input("x", source_).input("taps", context_.table(table)).define_type("sum", {sum_});
    launch.divisor(inner / lanes).divisor(columns.to, columns.start).divisor(middle).divisor(rows.to, rows.start);
    launch.number(rows.from, columns.from, rows.taps, columns.taps);
    launch.define("ROW_TAPS", rows.taps <= kMostTapsUnrolled ? std::to_string(rows.taps) : "sizes.s2");
    launch.define("COLUMN_TAPS", columns.taps <= kMostTapsUnrolled ? std::to_string(columns.taps) : "sizes.s3");
    if (is_last && sum_ == DType::Float64 && is_integer(y_.dtype)) {
      launch.define_type("whole", y_).define("FINISHED", "ROUNDED");
    } else {
      launch.define("FINISHED", sum_ == DType::Float64 ? "as_ulong" : "");
    }
    choices_.push_back(context_.only(launch));
  }

  /// Puts in the extrapolation value, and if `moves`, takes each place from its nearest one.
  void remap(bool moves) {
    std::vector<AxisMap> maps(shape_.size());
    for (const AxisTaps& t : axes_) {
      for (Index at = 0; at < y_.shape[t.axis]; ++at)
        maps[t.axis].push_back(!t.outside.empty() && t.outside[at] ? -1 : moves ? t.indices[at] : at);
    }
    const double value = moves || is_float(source_.element.dtype) ? op_.extrapolation : std::rint(op_.extrapolation);
    const View fill = real_constant(context_, source_.element, value, node_.arithmetic);
    choices_.push_back(context_.only(remap_launch(context_, store_, source_, shape_, std::move(maps), fill)));
  }

  const Context& context_;
  const Node& node_;
  const Resize& op_;
  const TensorType& y_;
  /// It comes first, since it refuses a size whose taps would fill the memory.
  FlatStore store_;
  std::vector<AxisTaps> axes_;
  DType sum_;
  /// What the launches so far have made.
  View source_;
  Shape shape_;
  std::vector<Choice> choices_;
  Index scratch_ = 0;
};

std::string decline(const DeviceFacts& facts, const Graph& graph, const Node& node) {
  const TensorType& x = graph.type(node.inputs[0]);
  const TensorType& y = graph.type(node.outputs[0]);
  if (only_moves(*node.op.as<Resize>(), x, y) && (!x.quant || x.quant->is_per_tensor())) return "";
  // Plain integers have no step to spare, so they are summed in doubles, as `ref` sums those of ONNX.
  const bool is_plain = !x.quant && !y.quant && (is_float(x.dtype) || is_integer(x.dtype));
  if (is_plain && facts.has_doubles && node.arithmetic == Arithmetic::Onnx) return "";
  return decline_unless_reals(facts, graph, node);
}

void lower_blend(const Context& context, NodeId id) {
  const Node& node = context.node(id);
  const Resize& op = *node.op.as<Resize>();
  const TensorType& x = context.type(node.inputs[0]);
  const Shape& to = context.type(node.outputs[0]).shape;
  const FlatStore store(context, id);
  const bool is_fixed = x.dtype != DType::UInt8;
  const std::vector<AxisTaps> taps = op.taps(context.operands(id), node.arithmetic);
  std::vector<std::int32_t> table;
  const auto add = [&](const std::array<Index, 2>& places, std::int32_t weight) {
    table.insert(table.end(), {narrow_index(places[0]), narrow_index(places[1]), weight, 0});
  };
  for (const int axis : {1, 2}) {
    for (Index at = 0; at < to[axis]; ++at) {
      if (is_fixed) {
        const auto [places, weight] = reference::tflite::fixed_neighbours(taps, axis, at);
        add(places, narrow_index(weight));
      } else {
        const auto [places, weight] = reference::tflite::real_neighbours(op.coordinates, x.shape[axis], to[axis], at);
        add(places, std::bit_cast<std::int32_t>(weight));
      }
    }
  }
  Launch launch("blend");
  store.add_to(launch, store.lanes(to[3], DType::Int32));
  launch.define("IS_FIXED", is_fixed ? 1 : 0);
  launch.define("Sum", x.dtype == DType::Int16 ? "long" : is_fixed ? "int" : "float");
  launch.input("x", context.rows(node.inputs[0])).input("neighbours", context.table(table));
  launch.divisor(to[2], x.shape[2]).divisor(to[1], x.shape[1]);
  context.add("resize", store.nodes(), launch);
}

void lower(const Context& context, NodeId id) {
  const Node& node = context.node(id);
  if (node.arithmetic == Arithmetic::Tflite &&
      reference::tflite::blends_stored_numbers(*node.op.as<Resize>(), context.type(node.inputs[0]),
                                               context.type(node.outputs[0]))) {
    lower_blend(context, id);
  } else {
    ResizeLowering(context, id).lower();
  }
}

}  // namespace

std::vector<OpLowering> resize_lowerings() { return {{&kKindOf<Resize>, decline, lower}}; }

}  // namespace ulna::opencl
