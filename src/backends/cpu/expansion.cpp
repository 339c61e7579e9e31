#include "backends/cpu/expansion.hpp"

namespace ulna::cpu {
namespace {

/// A shorter row does not fill the GEMM tiles.
constexpr Index kFewestColumns = 20;
/// The weights are read again for each row, so they must stay in the cache.
constexpr Index kMostInChannels = 128;
constexpr Index kFewestValues = 48 << 10;

}  // namespace

std::optional<Expansion> Expansion::of(const Context& context, const Product& p, Interval clamp) {
  const Node& node = context.node(p.node);
  const TensorType& x = context.type(node.inputs[0]);
  if (!std::ranges::all_of(p.axes, &ProductAxis::is_pointwise) || p.groups != 1 || p.axes[2].output < kFewestColumns ||
      p.in_channels > kMostInChannels || p.pixels() / p.images * p.out_channels < kFewestValues ||
      !(x.is_float32() || is_bytes(x)) || context.graph().constant(node.inputs[1]) == nullptr ||
      PanelLayout(p, context.kernels).needs_row_sums() || p.narrows || PanelLayout(p, context.kernels).unfolds()) {
    return std::nullopt;
  }
  // Followers of bytes would need bytes to work on.
  ProductEnd end(context, p.node, clamp, /*takes_residual=*/false, /*takes_followers=*/!p.on_bytes);
  const NodeId reader = context.lowering.only_reader(end.chain.output());
  if (reader == kNoNode || context.node(reader).inputs[0] != end.chain.output() || !end.chain.is_unary())
    return std::nullopt;
  return Expansion(context, p, std::move(end), reader);
}

Expansion::Expansion(const Context& context, const Product& product, ProductEnd end, NodeId reader)
    : kernels_(context.kernels),
      end_(std::move(end)),
      layout_(product, kernels_),
      packed_(packed_constant(context, product, layout_)),
      bias_(product.bias),
      in_channels_(product.in_channels),
      stager_(product.on_bytes ? RowStager::for_tiles(layout_.family(), byte_form(context.type(end_.x))) : RowStager{}),
      reader_(reader) {}

void Expansion::join(Step& step) const {
  const Step own = end_.start_step({});
  std::erase_if(step.reads, [&](const Access& read) { return read.value == end_.chain.output(); });
  step.nodes.insert(step.nodes.begin(), own.nodes.begin(), own.nodes.end());
  step.reads.insert(step.reads.end(), own.reads.begin(), own.reads.end());
  step.reads.push_back({bias_});
}

Index Expansion::scratch_bytes(Index pixels) const {
  return pixels * (Index{sizeof(Index)} + in_channels_ * stager_.to_width) + kAlignment;
}

void Expansion::compute(const Frame& frame, const Part& part, float* to, Index to_stride, std::byte* scratch) const {
  const bool on_bytes = end_.scales != nullptr;
  auto* offsets = reinterpret_cast<Index*>(scratch);
  Index x_stride = frame.row_stride(end_.x);
  const std::byte* x = frame.read(end_.x) + part.first_pixel * x_stride * stager_.from_width;
  if (on_bytes) {
    auto* staged = reinterpret_cast<std::byte*>(offsets + part.pixels);
    stager_.stage({x, x_stride, part.pixels, 0, 1, part.pixels, in_channels_}, staged, in_channels_);
    x = staged;
    x_stride = in_channels_;
  }
  for (Index pixel = 0; pixel < part.pixels; ++pixel) offsets[pixel] = pixel * x_stride * stager_.to_width;
  GemmArgs args{x, offsets, part.pixels, offsets, 1, layout_.depth(), nullptr, 0, nullptr, nullptr, to_stride};
  args.output = end_.output;
  args.x_zero_point = stager_.fill;
  const Index first = layout_.first_column(part.first_panel);
  for (Index panel = part.first_panel; panel < part.last_panel; ++panel) {
    const Index column = layout_.first_column(panel);
    args.weights = packed_ + layout_.offset(panel);
    args.columns = layout_.first_column(panel + 1) - column;
    if (bias_ != kNoValue) args.bias = frame.read(bias_) + column * 4;
    args.y = to + column - first;
    (on_bytes ? kernels_.gemm_int : kernels_.gemm_float).panel[layout_.vectors(panel) - 1](args);
  }
  const MapArgs in_place{.rows = part.pixels,
                         .columns = layout_.first_column(part.last_panel) - first,
                         .a = {to, to_stride},
                         .b = {on_bytes ? end_.scales + first : nullptr},
                         .y = to,
                         .y_stride = to_stride,
                         .output = end_.output};
  if (on_bytes) kernels_.scale_ints_to_steps(in_place);
  end_.chain.run_unary(to, to_stride, in_place.rows, in_place.columns);
}

}  // namespace ulna::cpu
