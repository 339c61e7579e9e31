#include "backends/cpu/expansion.hpp"

namespace ulna::cpu {
namespace {

/// A shorter row does not fill the GEMM tiles.
constexpr Index kFewestColumns = 20;
/// The weights are read again for each row, so they must stay in the cache.
constexpr Index kMostDepth = 128;
constexpr Index kFewestValues = 48 << 10;
/// Up to here, fusing gains more than a narrower precision would.
constexpr Index kMostWideDepth = 40;

Product in_float32(Product product) {
  product.narrows = false;
  return product;
}

ProductEnd end_of(const Context& context, const Product& product, Interval clamp) {
  // Followers of bytes would need bytes to work on.
  return {context, product.node, clamp, /*takes_residual=*/false, /*takes_followers=*/!product.on_bytes};
}

}  // namespace

NodeId Expansion::reader_of(const Context& context, const Product& p) {
  const Node& node = context.node(p.node);
  const TensorType& x = context.type(node.inputs[0]);
  const Index depth = p.taps() * p.in_channels;
  if (x.rank() > 4 || p.axes[2].dilation != 1 || p.groups != 1 || !(x.is_float32() || is_bytes(x)) ||
      context.graph().constant(node.inputs[1]) == nullptr) {
    return kNoNode;
  }
  const MapChain chain = end_of(context, p, {}).chain;
  const NodeId reader = context.lowering.only_reader(chain.output());
  if (!chain.is_unary() || reader == kNoNode || context.node(reader).inputs[0] != chain.output()) return kNoNode;
  const auto declined = [&](std::string_view reason) {
    const Conv* conv = context.node(reader).op.as<Conv>();
    if (conv != nullptr && conv->geometry(context.operands(reader)).in_channels == 1)
      context.lowering.decline(reader, "with the convolution before it", reason);
    return kNoNode;
  };
  if (p.axes[2].output < kFewestColumns) return declined("rows this short would not fill that one's tiles");
  if (p.pixels() / p.images * p.out_channels < kFewestValues) return declined("its input stays in the cache as it is");
  if (depth > kMostDepth) return declined("that one's weights would not stay in the cache");
  if (p.narrows && depth > kMostWideDepth) return declined("that one gains more from the narrower precision");
  const PanelLayout layout(in_float32(p), context.kernels);
  return layout.needs_row_sums() || layout.unfolds() ? declined("that one's integer tiles need their input staged")
                                                     : reader;
}

Expansion::Expansion(const Context& context, const Product& product, Interval clamp)
    : kernels_(context.kernels),
      end_(end_of(context, product, clamp)),
      layout_(in_float32(product), kernels_),
      packed_(packed_constant(context, in_float32(product), layout_)),
      bias_(product.bias),
      in_channels_(product.in_channels),
      down_(product.axes[1]),
      across_(product.axes[2]),
      stages_(product.on_bytes || !product.is_pointwise()),
      stager_(RowStager::for_tiles(layout_.family(), byte_form(context.type(end_.x)))) {}

void Expansion::join(Step& step) const {
  const Step own = end_.start_step({});
  std::erase_if(step.reads, [&](const Access& read) { return read.value == end_.chain.output(); });
  step.nodes.insert(step.nodes.begin(), own.nodes.begin(), own.nodes.end());
  step.reads.insert(step.reads.end(), own.reads.begin(), own.reads.end());
  step.reads.push_back({bias_});
}

Index Expansion::scratch_bytes(Index pixels) const {
  return (pixels + down_.kernel) * Index{sizeof(Index)} +
         element_count({down_.kernel, across_.span(pixels), in_channels_, stager_.to_width}) + kAlignment;
}

GemmArgs Expansion::start(const Frame& frame, Index most_pixels, std::byte* scratch) const {
  auto* offsets = reinterpret_cast<Index*>(scratch);
  Index* runs = offsets + most_pixels;
  const Index pixel_bytes = stages_ ? in_channels_ * stager_.to_width : frame.row_stride(end_.x) * 4;
  for (Index pixel = 0; pixel < most_pixels; ++pixel) offsets[pixel] = pixel * across_.stride * pixel_bytes;
  for (Index run = 0; run < down_.kernel; ++run) runs[run] = run * across_.span(most_pixels) * pixel_bytes;
  GemmArgs args{};
  args.x = reinterpret_cast<std::byte*>(runs + down_.kernel);
  args.row_offsets = offsets;
  args.run_offsets = runs;
  args.runs = layout_.runs();
  args.depth = layout_.depth();
  args.output = end_.output;
  args.x_zero_point = stager_.fill;
  return args;
}

void Expansion::compute(const Frame& frame, const Part& part, float* to, Index to_stride, GemmArgs& args) const {
  const bool on_bytes = end_.scales != nullptr;
  const Index x_stride = frame.row_stride(end_.x);
  const auto row_at = [&](Index row) {
    return frame.read(end_.x) + (part.image * down_.input + row) * across_.input * x_stride * stager_.from_width;
  };
  if (!stages_) args.x = row_at(part.row) + part.first_pixel * x_stride * 4;
  for (Index run = 0; run < down_.kernel && stages_; ++run) {
    const Index row = part.row * down_.stride + run * down_.dilation - down_.before;
    // `start` pointed x at scratch memory.
    stager_.stage({row >= 0 && row < down_.input ? row_at(row) : nullptr, x_stride, across_.input,
                   part.first_pixel * across_.stride - across_.before, 1, across_.span(part.pixels), in_channels_},
                  const_cast<std::byte*>(args.x) + args.run_offsets[run], in_channels_);
  }
  args.rows = part.pixels;
  args.y_stride = to_stride;
  const Index first = layout_.first_column(part.first_panel);
  for (Index panel = part.first_panel; panel < part.last_panel; ++panel) {
    const Index column = layout_.first_column(panel);
    if (bias_ != kNoValue) args.bias = frame.read(bias_) + column * 4;
    args.y = to + column - first;
    layout_.multiply(packed_, panel, args);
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
