// Convolution and pooling. Each is wrapped in transposes, which the rewrites cancel.
#include "formats/onnx/ops/window.hpp"

#include "formats/onnx/operators.hpp"
#include "graph/ops/indexing.hpp"

namespace ulna::onnx {

Window read_window(NodeReader& node) {
  using enum Padding;
  Window window = {.strides = node.integers("strides"), .dilations = node.integers("dilations")};
  window.padding = node.choice<Padding>("auto_pad", {{"NOTSET", Explicit},
                                                     {"", Explicit},
                                                     {"VALID", Explicit},
                                                     {"SAME_UPPER", SameUpper},
                                                     {"SAME_LOWER", SameLower}});
  window.ceil_mode = node.flag("ceil_mode");
  const Ints pads = node.integers("pads");
  require(pads.size() % 2 == 0, "the pads {} are not two for each axis", pads);
  if (window.padding == Explicit && node.text("auto_pad", "") != "VALID") {
    window.before = pads.slice(0, pads.size() / 2);
    window.after = pads.slice(pads.size() / 2, pads.size());
  }
  return window;
}

Conv read_conv(NodeReader& node) {
  node.ignore({"kernel_shape"});  // The weights have it.
  const Index groups = node.integer("group", 1);
  require(groups >= 1, "there are {} groups", groups);
  return {.window = read_window(node), .layout = WeightLayout::OIK, .groups = groups};
}

Pool read_pool(NodeReader& node, Pool::Kind kind) {
  Pool pool = {.kind = kind, .kernel = node.integers("kernel_shape"), .window = read_window(node)};
  require(!pool.kernel.empty() && is_known(pool.kernel), "the attribute kernel_shape is missing or out of range");
  pool.count_padding = node.flag("count_include_pad");
  return pool;
}

int conv_rank(Expr x, Expr weights) { return weights.type().ranked ? weights.rank() : x.rank(); }

Ints spatial_axes(int rank) {
  require(rank >= 2, "a tensor of rank {} has no channel axis", rank);
  return Ints::iota(rank).slice(2, rank);
}

Expr per_channel(Expr vector, Expr x) {
  if (!x.type().ranked) return reshape(vector, {-1, shape_of(x, 2) * 0 + 1});
  const int rank = x.rank();
  return rank <= 2 ? vector : unsqueeze(vector, Ints::iota(rank - 1).slice(1, rank - 1));
}

namespace {

Outputs conv(NodeReader& node) {
  const int rank = conv_rank(node[0], node[1]);
  return channels_to_first(emit(read_conv(node), {channels_to_last(node[0], rank), node[1], node[2]}), rank);
}

Outputs conv_transpose(NodeReader& node) {
  const int rank = conv_rank(node[0], node[1]);
  const Conv plain = read_conv(node);
  ConvTranspose op = {.window = plain.window,
                      .layout = WeightLayout::IOK,
                      .groups = plain.groups,
                      .output_padding = node.integers("output_padding")};
  Ints sizes = node.integers("output_shape");
  if (sizes.size() == rank && rank > 2) sizes = sizes.slice(2, rank);
  // With a size the padding is what it leaves over, and only SAME_UPPER puts the odd cell at the end.
  if (!sizes.empty() && op.window.padding == Padding::Explicit) op.window.padding = Padding::SameLower;
  const Expr x = channels_to_last(node[0], rank);
  return channels_to_first(emit(op, {x, node[1], node[2], sizes.empty() ? Expr() : node.ints(sizes)}), rank);
}

/// The activation that ONNX Runtime's optimiser has merged into a node.
Expr fused_activation(NodeReader& node, Expr x, std::vector<float> parameters) {
  using U = Unary::Kind;
  const std::string_view name = node.text("activation", "");
  if (name.empty()) return x;
  if (name == "Relu") return emit(Clamp{{.lo = 0}}, {x});
  require(parameters.size() >= (name == "Clip" || name == "HardSigmoid" ? 2U
                                : name == "LeakyRelu"                   ? 1U
                                                                        : 0U),
          "the activation {} lacks its parameters", quote(name));
  parameters.resize(2);
  if (name == "Clip") return emit(Clamp{{parameters[0], parameters[1]}}, {x});
  const U kind = node.choice<U>("activation", {{"Tanh", U::Tanh},
                                               {"Sigmoid", U::Sigmoid},
                                               {"LeakyRelu", U::LeakyRelu},
                                               {"HardSigmoid", U::HardSigmoid},
                                               {"HardSwish", U::HardSwish}});
  return emit(Unary{kind, parameters[0], parameters[1]}, {x});
}

Outputs fused_conv(NodeReader& node) {
  return fused_activation(node, plus_optional(conv(node).values[0], node[3]), node.reals("activation_params"));
}

Outputs fused_gemm(NodeReader& node) {
  const Expr product = find_operator("", "Gemm")->import(node).values[0];
  return fused_activation(node, product, {node.real("activation_alpha", 0), node.real("activation_beta", 0)});
}

/// A depthwise convolution over [N, C, L] that sees only the past, of which the last call's end is the state.
Outputs causal_conv_with_state(NodeReader& node) {
  const Expr x = node[0];
  const Expr remembered = size_along(node[1], 2) - 1;
  const Expr whole = node[3] ? concat({node[3], x}, 2) : emit(Pad{}, {x, join(x, {0, 0, remembered, 0, 0, 0})});
  const Conv op = {.layout = WeightLayout::OIK, .groups = 0};
  const Expr y = channels_to_first(emit(op, {channels_to_last(whole, 3), node[1], node[2]}), 3);
  const bool activates = node.choice<bool>("activation", {{"none", false}, {"silu", true}, {"swish", true}});
  return {activates ? unary(Unary::Kind::Silu, y) : y, slice(whole, 2, size_along(x, 2), kToEnd)};
}

Expr pooled(const Pool& pool, Expr x) {
  const int rank = pool.kernel.size() + 2;
  return channels_to_first(emit(pool, {channels_to_last(x, rank)}), rank);
}

Outputs average_pool(NodeReader& node) { return pooled(read_pool(node, Pool::Kind::Average), node[0]); }

float read_p(NodeReader& node) {
  const float p = node.opset() < 2 ? node.real("p", 2) : static_cast<float>(node.integer("p", 2));
  require(p > 0, "p is {}, but must be above 0", p);
  return p;
}

Outputs lp_pool(NodeReader& node) {
  Pool pool = read_pool(node, Pool::Kind::Lp);
  pool.p = read_p(node);
  return pooled(pool, node[0]);
}

/// Renumbers row-major positions among x's spatial cells as column-major ones.
Expr column_major(Expr cells, Expr x, int rank) {
  Expr result = cells.like(0);
  for (int axis = rank - 1; axis >= 2; --axis) {
    const Expr size = size_along(x, axis);
    result = result * size + binary(Binary::Kind::FloorMod, cells, size);
    cells = cells / size;
  }
  return result;
}

Outputs max_pool(NodeReader& node) {
  const Expr x = node[0];
  const Pool pool = read_pool(node, Pool::Kind::Max);
  const bool is_column_major = node.flag("storage_order");
  if (!node.wants(1)) return pooled(pool, x);
  const int rank = pool.kernel.size() + 2;
  const Exprs found = emit_many(pool, {channels_to_last(x, rank)}, 2);
  const Expr cells = channels_to_first(found[1], rank);
  // ONNX counts through the whole tensor.
  const Expr planes = reshape(count_up(size_along(x, 0) * size_along(x, 1)), {shape_of(x, 0, 2)});
  const Expr starts = unsqueeze(planes, spatial_axes(rank)) * reduce_all(Reduce::Kind::Product, shape_of(x, 2));
  return {channels_to_first(found[0], rank), starts + (is_column_major ? column_major(cells, x, rank) : cells)};
}

Outputs max_unpool(NodeReader& node) {
  const Expr x = node[0];
  const Pool pool = read_pool(node, Pool::Kind::Max);
  const WindowGeometry g = pool.window.unplaced(unknown_shape(pool.kernel.size() + 2), pool.kernel);
  Ints margins;
  for (int axis = 0; axis < g.rank(); ++axis) margins.push_back(g.kernel[axis] - g.before[axis] - g.after[axis]);
  const Expr shape =
      node[2] ? node[2] : concat({shape_of(x, 0, 2), (shape_of(x, 2) - 1) * x.ints(g.strides) + x.ints(margins)}, 0);
  const Expr zeros = as_vector(expand(x.like(0), {shape}));
  return reshape(emit(ScatterElements{}, {zeros, as_vector(node[1]), as_vector(x)}), {shape});
}

/// Adds each column [C x block] of x [N, C x block, positions] to the window of the image that it came from.
Outputs col_to_im(NodeReader& node) {
  const Expr x = node[0];
  const Window window = read_window(node);
  const Index axes = node[1].known_length();
  const WindowGeometry g = window.unplaced(unknown_shape(axes + 2), Ints::filled(axes, 1));
  const Expr padded = node[1] + x.ints(g.before) + x.ints(g.after);
  // The offset in the padded image of each tap, and that of each window.
  Expr taps = x.integer(0);
  Expr windows = x.integer(0);
  for (int axis = 0; axis < g.rank(); ++axis) {
    const Expr size = gather(padded, x.integer(axis), 0);
    const Expr reach = (gather(node[2], x.integer(axis), 0) - 1) * x.integer(g.dilations[axis]);
    const auto steps = [&](Expr limit, Index step) { return emit(Range{}, {x.integer(0), limit, x.integer(step)}); };
    taps = unsqueeze(taps * size, {-1}) + steps(reach + 1, g.dilations[axis]);
    windows = unsqueeze(windows * size, {-1}) + steps(size - reach, g.strides[axis]);
  }
  const Expr places = as_vector(reshape(taps, {-1, 1}) + as_vector(windows));
  const Expr columns = reshape(x, {size_along(x, 0), -1, shape_of(places)});
  const Expr planes = shape_of(columns, 0, 2);
  const Expr zeros = expand(x.like(0), {planes, reduce(Reduce::Kind::Product, padded, {0}, true)});
  const Expr sums = emit(ScatterElements{2, Combine::Add}, {zeros, expand(places, {shape_of(columns)}), columns});
  const Expr starts = x.ints(g.before);
  return emit(Slice{}, {reshape(sums, {planes, padded}), starts, starts + node[1], x.ints(spatial_axes(g.rank() + 2))});
}

Expr reduce_cells(Reduce::Kind kind, Expr x) {
  if (x.type().ranked) return reduce(kind, x, spatial_axes(x.rank()), true);
  return emit(Reduce{.kind = kind}, {x, count_up(shape_of(shape_of(x, 2))) + 2});
}

template <Reduce::Kind kKind>
Outputs global_pool(NodeReader& node) {
  return reduce_cells(kKind, node[0]);
}

Outputs global_lp_pool(NodeReader& node) {
  const double p = read_p(node);
  const Expr powers = binary(Binary::Kind::Pow, unary(Unary::Kind::Abs, node[0]), p);
  return binary(Binary::Kind::Pow, reduce_cells(Reduce::Kind::Sum, powers), 1 / p);
}

}  // namespace

Operators window_operators() {
  return {
      {"AveragePool", {1, 1}, average_pool},
      {"CausalConvWithState", {2, 4}, causal_conv_with_state, Precision::Float32},
      {"Col2Im", {3, 3}, col_to_im, Precision::Float32},
      {"Conv", {2, 3}, conv},
      {"ConvTranspose", {2, 3}, conv_transpose},
      {"GlobalAveragePool", {1, 1}, global_pool<Reduce::Kind::Mean>},
      {"GlobalLpPool", {1, 1}, global_lp_pool, Precision::Float32},
      {"GlobalMaxPool", {1, 1}, global_pool<Reduce::Kind::Max>},
      {"LpPool", {1, 1}, lp_pool},
      {"MaxPool", {1, 1}, max_pool},
      {"MaxUnpool", {2, 3}, max_unpool},
      {"FusedConv", {2, 4}, fused_conv, Precision::AsGiven, kMicrosoft},
      {"FusedGemm", {2, 3}, fused_gemm, Precision::AsGiven, kMicrosoft},
  };
}

}  // namespace ulna::onnx
