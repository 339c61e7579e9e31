#include "backends/opencl/products/product.hpp"

#include "backends/opencl/products/tiles.hpp"
#include "backends/opencl/window.hpp"

namespace ulna::opencl {
namespace {

void define_reading_of_x(Launch& launch, const Product& product) {
  const Panels& panels = product.panels;
  const DType dtype = product.x.element.dtype;
  const Index most = std::min(chunk_length(panels.factors), kChunkBytes / width_of(dtype));
  const Index lanes = product.is_planar ? 1 : lanes_for(panels.channels, most);
  const Index bytes = lanes * width_of(dtype);
  launch.define("X_LANES", lanes).define("X_IS_PLANAR", product.is_planar ? 1 : 0);
  launch.define("X_PIECE", bytes == 1   ? "uchar"
                           : bytes == 2 ? "ushort"
                           : bytes == 4 ? "uint"
                           : bytes == 8 ? "uint2"
                                        : "uint4");
  if (!product.filter.empty())
    launch.define("FILTER_HEIGHT", product.filter[0]).define("FILTER_WIDTH", product.filter[1]);
  if (panels.factors == Factors::Bytes) launch.define("X_FLIP", dtype == DType::UInt8 ? "0x80808080u" : "0u");
  if (panels.factors == Factors::Halves && dtype == DType::Float16) launch.define("X_FLIP", "0u");
}

void add_parameters(Launch& launch, const Product& product) {
  const Panels& panels = product.panels;
  launch.define("FACTORS", static_cast<Index>(panels.factors)).define("IN_STEPS", product.in_steps ? 1 : 0);
  launch.define("HAS_TAPS", panels.taps > 1 ? 1 : 0).define("SPREADS", product.phase_columns > 0 ? 1 : 0);
  launch.define("Y_IS_FLAT", product.flat_length > 0 ? 1 : 0);
  define_reading_of_x(launch, product);
  launch.input("x", product.x).input("w", product.weights);
  add_optional_inputs(launch, "PRODUCT_INPUTS(X)", product.inputs);
  narrow_index(panels.chunks() * panels.positions());
  launch.number(narrow_count(product.rows()), narrow_count(panels.columns), panels.chunks(), panels.positions());
  if (product.is_grouped) {
    launch.number(0, panels.channels, 0, product.phase_columns > 0 ? product.phase_columns : panels.columns);
  } else {
    launch.number(product.images, 0, product.rows(), 0);
  }
  Index plane = 1;
  for (const ProductAxis& axis : product.axes) plane *= axis.input;
  launch.divisor(panels.tap_chunks(), panels.channels);
  launch.divisor(std::max({product.phase_columns, product.flat_length, Index{1}}), plane);
  launch.define_axes(product.axes.size());
  for (auto axis = product.axes.rbegin(); axis != product.axes.rend(); ++axis) {
    require_narrow(*axis);
    launch.divisor(axis->output, axis->input).divisor(axis->kernel, axis->dilation).divisor(axis->phases, axis->y_size);
    launch.number(axis->stride, axis->before, axis->crop, 0);
  }
}

}  // namespace

Index Product::rows() const {
  Index count_so_far = images;
  for (const ProductAxis& axis : axes) count_so_far *= axis.output;
  return count_so_far;
}

Product start_product(const Context& context, NodeId id) {
  const Node& node = context.node(id);
  Product product{.x = context.rows(node.inputs[0]),
                  .in_steps = !is_float(context.type(node.inputs[0]).dtype),
                  .panels = {.factors = factors_for(context, id)}};
  if (is_integer_product(node) && node.input(2) != kNoValue)
    product.inputs.emplace_back("x_zero_point", context.dense(node.inputs[2]));
  return product;
}

void set_constant_weights(const Context& context, NodeId id, Product& product, WeightStore::Key key,
                          FunctionRef<void(const WeightReader&, Index, Index, Index, float*)> read) {
  const Panels& panels = product.panels;
  std::optional<WeightReader> reader;
  const auto read_row = [&](Index matrix, Index column, Index tap, float* to) {
    read(*reader, matrix, column, tap, to);
  };
  key.parameters.append(Ints{static_cast<Index>(panels.factors), product.in_steps ? 1 : 0});
  product.weights = context.packed(key, DType::UInt32, panels.byte_size() / 4, [&](std::byte* to) {
    reader.emplace(context, id);
    pack_weights(panels, read_row, context.lowering.team(), to);
  });
  if (panels.factors != Factors::Bytes) return;

  const Element& x = product.x.element;
  const Index zero_point = x.quant->zero_point() - (x.dtype == DType::UInt8 ? 128 : 0);
  const auto fill = [&](std::byte* to) {
    if (!reader) reader.emplace(context, id);
    std::vector<float> weights(panels.channels);
    for (Index i = 0; i < product.count * panels.columns; ++i) {
      Index sum = 0;
      for (Index tap = 0; tap < panels.taps; ++tap) {
        std::ranges::fill(weights, 0);
        read_row(i / panels.columns, i % panels.columns, tap, weights.data());
        for (const float weight : weights) sum += static_cast<Index>(weight);
      }
      store_int(DType::Int32, to, i, -zero_point * sum);
    }
  };
  key.format = "corrections";
  key.parameters.push_back(zero_point);
  product.inputs.emplace_back("corrections", context.packed(key, DType::Int32, product.count * panels.columns, fill));
}

Choice gemm_choice(const Context& context, const Product& product, const ProductEnd& end) {
  const Panels& panels = product.panels;
  const GemmSize size = {product.rows(),          panels.columns, panels.chunks(),
                         product.count,           panels.factors, element_count(product.filter),
                         width_of(end.sum_type())};
  const std::vector<Tile> tiles = ranked_tiles(context.facts(), size);
  const Index y_columns = product.phase_columns > 0 ? product.phase_columns : panels.columns;
  return context.best_of(static_cast<int>(tiles.size()), [&](int number) {
    const Tile& tile = tiles[number];
    Launch launch(tile.is_staged() ? "gemm_staged" : "gemm_direct");
    tile.define_in(launch, context.facts());
    launch.label(fmt::format("{} of {}x{}x{}{} as {}", size.count, size.rows, size.columns, size.chunks,
                             product.filter.empty() ? "" : " filtered", tile.name()));
    add_parameters(launch, product);
    end.add_to(launch, lanes_of(y_columns));
    const Index across = ceil_div(size.columns, tile.columns());
    const Index down = ceil_div(size.rows, tile.rows());
    return launch.divisor(across).divisor(down).groups({narrow_index(across * down * size.count), 1, 1}, tile.items());
  });
}

void add_product(const Context& context, NodeId id, Product product, const WeightSteps& steps, const ProductEnd& end,
                 NodeId filter) {
  const Node& node = context.node(id);
  const Panels& panels = product.panels;
  std::vector<Choice> choices;
  Index scratch = 0;
  if (const Tensor* constant = context.graph().constant(node.inputs[1])) {
    // Nodes that share weights share what is packed.
    const void* quantization =
        is_integer_product(node) ? context.operands(id).data(3) : context.type(node.inputs[1]).quant.get();
    const Ints layout = {panels.matrices, panels.columns, panels.taps, panels.channels,
                         steps.matrix,    steps.column,   steps.tap,   steps.channel};
    set_constant_weights(context, id, product, {constant->data(), "panels", layout, quantization},
                         [&](const WeightReader& weights, Index matrix, Index column, Index tap, float* to) {
                           const Index first = matrix * steps.matrix + column * steps.column + tap * steps.tap;
                           for (Index c = 0; c < panels.channels; ++c) to[c] = weights[first + c * steps.channel];
                         });
  } else {
    choices.push_back(context.only(pack_launch(context.dense(node.inputs[1]), panels, steps, product.in_steps)));
    product.weights = View::scratch(DType::UInt32);
    scratch = panels.byte_size();
  }
  choices.push_back(gemm_choice(context, product, end));
  std::vector<NodeId> nodes = end.nodes();
  if (filter != kNoNode) nodes.insert(nodes.begin(), filter);
  context.add(filter != kNoNode ? "depthwise gemm" : "gemm", std::move(nodes), std::move(choices), scratch);
}

}  // namespace ulna::opencl
