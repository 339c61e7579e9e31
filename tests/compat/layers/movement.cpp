// Layers that move elements.
#include "case.hpp"

namespace armnn::test {
namespace {

Data integers(const Ints& shape, const std::vector<float>& values) { return {shape, values, DataType::Signed32}; }

void add_blocks(DataLayout layout) {
  const Data space = noise({2, 4, 6, 2});
  const Data deep = generate({2, 2, 3, 8}, AT(space({i[0], i[1] * 2 + i[3] / 4, i[2] * 2 + i[3] / 2 % 2, i[3] % 2})));
  const SpaceToDepthDescriptor twos(2, layout);
  add(layout, {"", ADD(SpaceToDepth, twos), {space}, {deep}, Also::Moved});
  add(layout, {"", ADD(DepthToSpace, twos), {deep}, {space}, Also::Moved});

  const Data x = noise({2, 3, 4, 2});
  const Data batches =
      generate({12, 2, 3, 2}, AT(x({i[0] % 2, i[1] * 2 + i[0] / 6 - 1, i[2] * 3 + i[0] / 2 % 3 - 2, i[3]})));
  SpaceToBatchNdDescriptor cut({2, 3}, {{1, 0}, {2, 3}});
  BatchToSpaceNdDescriptor join(cut.m_BlockShape, cut.m_PadList);
  cut.m_DataLayout = join.m_DataLayout = layout;
  add(layout, {"", ADD(SpaceToBatchNd, cut), {x}, {batches}, Also::Moved});
  add(layout, {"", ADD(BatchToSpaceNd, join), {batches}, {x}, Also::Moved});
}

void add_parts(const Data& x) {
  const SliceDescriptor box({1, 0, 2}, {1, 3, 2});
  add({"", ADD(Slice, box), {x}, {generate({1, 3, 2}, AT(x({1, i[1], i[2] + 2})))}, Also::Moved});
  StridedSliceDescriptor strided({1, 1, 3}, {2, 2, 0}, {1, 1, -2});
  strided.m_BeginMask = 1, strided.m_EndMask = 2;
  add({"", ADD(StridedSlice, strided), {x}, {generate({2, 2, 2}, AT(x({i[0], i[1] + 1, 3 - 2 * i[2]})))}, Also::Moved});
  strided.m_BeginMask = 0, strided.m_ShrinkAxisMask = 1, strided.m_DataLayout = DataLayout::NHWC;
  add({"shrinking",
       ADD(StridedSlice, strided),
       {x},
       {generate({2, 2}, AT(x({1, i[0] + 1, 3 - 2 * i[1]})))},
       Also::Moved});

  const Data head = generate({2, 3, 1}, AT(x(i))), tail = generate({2, 3, 3}, AT(x({i[0], i[1], i[2] + 1})));
  const TensorShape shapes[] = {head.info.GetShape(), tail.info.GetShape()};
  const OriginsDescriptor origins = CreateDescriptorForConcatenation(shapes, shapes + 2, 2);
  add({"", ADD(Concat, origins), {head, tail}, {x}});
  add({"", ADD(Merger, origins), {head, tail}, {x}, Also::Moved});
  ViewsDescriptor views(2, 3);
  for (unsigned axis = 0; axis < 3; ++axis) {
    for (unsigned view = 0; view < 2; ++view) views.SetViewSize(view, axis, shapes[view][axis]);
  }
  views.SetViewOriginCoord(1, 2, 1);
  add({"", ADD(Splitter, views), {x}, {head, tail}, Also::Moved});
  const Data other = noise(x.shape, 1);
  const StackDescriptor stack(2, 2, x.info.GetShape());
  add({"",
       ADD(Stack, stack),
       {x, other},
       {generate({2, 3, 2, 4}, AT((i[2] == 0 ? x : other)({i[0], i[1], i[3]})))},
       Also::Moved});
}

void add_pads() {
  const Data x({2, 2}, {1, 2, 3, 4}), y({3, 4}, {6, 6, 6, 6, 1, 2, 6, 6, 3, 4, 6, 6});
  PadDescriptor pad({{1, 0}, {0, 2}}, 6);
  add({"", ADD(Pad, pad), {x}, {y}, Also::Float16});
  // The value is a stored number.
  pad.m_PadValue = 22;
  add({"QAsymmU8",
       ADD(Pad, pad),
       {x.as(DataType::QAsymmU8, 0.5, 10)},
       {y.as(DataType::QAsymmU8, 0.5, 10)},
       Also::Nothing});
#if NEWER_API
  const Data row({3}, {1, 2, 3});
  pad = {{{2, 1}}, 0, PaddingMode::Reflect};
  add({"Reflect", ADD(Pad, pad), {row}, {{{6}, {3, 2, 1, 2, 3, 2}}}, Also::Moved});
  pad.m_PaddingMode = PaddingMode::Symmetric;
  add({"Symmetric", ADD(Pad, pad), {row}, {{{6}, {2, 1, 1, 2, 3, 3}}}, Also::Moved});
#endif
}

#if NEWER_API
void add_newer_movements(const Data& x) {
  add({"", ADD(Shape), {x}, {integers({3}, {2, 3, 4})}});
  add({"",
       ADD(GatherNd),
       {x, integers({2, 2}, {1, 2, 0, 1})},
       {generate({2, 4}, AT(x({1 - i[0], 2 - i[0], i[1]})))},
       Also::Moved});
  add({"",
       ADD(ReverseV2),
       {x, integers({2}, {0, -1})},
       {generate(x.shape, AT(x({1 - i[0], i[1], 3 - i[2]})))},
       Also::Moved});
  StridedSliceDescriptor masked({0, 0, 1}, {0, 0, 3}, {1, 1, 1});
  masked.m_NewAxisMask = 1, masked.m_EllipsisMask = 2;
  add({"with an ellipsis and a new axis",
       ADD(StridedSlice, masked),
       {x},
       {generate({1, 2, 3, 2}, AT(x({i[1], i[2], i[3] + 1})))},
       Also::Moved});
  const TileDescriptor tile({2, 1, 3});
  add({"", ADD(Tile, tile), {x}, {generate({4, 3, 12}, AT(x({i[0] % 2, i[1], i[2] % 4})))}, Also::Moved});
  const BroadcastToDescriptor wider({2, 2, 3, 4});
  add({"", ADD(BroadcastTo, wider), {x}, {generate({2, 2, 3, 4}, AT(x({i[1], i[2], i[3]})))}, Also::Moved});
  const ChannelShuffleDescriptor shuffle(2, 1);
  add({"", ADD(ChannelShuffle, shuffle), {{{1, 6}, {0, 1, 2, 3, 4, 5}}}, {{{1, 6}, {0, 3, 1, 4, 2, 5}}}, Also::Moved});

  const Data target({4}, {1, 2, 3, 4}), places = integers({2, 1}, {3, 1}), updates({2}, {-1, 3});
  const auto scatter = [&](const char* name, ScatterNdFunction function, float second, float last) {
    const ScatterNdDescriptor d(function, true);
    add({name, ADD(ScatterNd, d), {target, places, updates}, {{{4}, {1, second, 3, last}}}, Also::Moved});
  };
  scatter("Update", ScatterNdFunction::Update, 3, -1);
  scatter("Add", ScatterNdFunction::Add, 5, 3);
  scatter("Sub", ScatterNdFunction::Sub, -1, 5);
  scatter("Max", ScatterNdFunction::Max, 3, 4);
  scatter("Min", ScatterNdFunction::Min, 2, -1);
  scatter("Mul", ScatterNdFunction::Mul, 6, -4);
  const ScatterNdDescriptor zeros(ScatterNdFunction::Add, false), along(ScatterNdFunction::Add, true, 0);
  add({"into zeros",
       ADD(ScatterNd, zeros),
       {integers({1}, {4}), places, updates},
       {{{4}, {0, 3, 0, -1}}},
       Also::Moved});
  add({.name = "along an axis",
       .builder = ADD(ScatterNd, along),
       .inputs = {target, places, updates},
       .outputs = {target},
       .also = Also::Nothing,
       .refusal = "axis"});
}
#endif

}  // namespace

void add_movement_cases() {
  const Data x = noise({2, 3, 4});
  const ReshapeDescriptor flatter(TensorShape({6, 4}));
  add({"", ADD(Reshape, flatter), {x}, {{{6, 4}, x.values}}, Also::Moved});
  const PermutationVector roll = {1, 2, 0};
  add({"", ADD(Permute, roll), {x}, {generate({4, 2, 3}, AT(x({i[1], i[2], i[0]})))}, Also::Moved});
  add({"", ADD(Transpose, roll), {x}, {generate({3, 4, 2}, AT(x({i[2], i[0], i[1]})))}, Also::Moved});
  add({"",
       ADD(Gather),
       {x, integers({3}, {1, 0, 1})},
       {generate({3, 3, 4}, AT(x({1 - i[0] % 2, i[1], i[2]})))},
       Also::Moved});
  add({"along an axis",
       ADD(Gather, GatherDescriptor(-1)),
       {x, integers({2}, {3, 1})},
       {generate({2, 3, 2}, AT(x({i[0], i[1], 3 - 2 * i[2]})))},
       Also::Moved});
  add({"", ADD(Fill, FillDescriptor(2.5)), {integers({2}, {1, 3})}, {{{1, 3}, {2.5, 2.5, 2.5}}}, Also::Float16});
  Data rank = integers({1}, {3});
  rank.info.SetShape(TensorShape(Dimensionality::Scalar));
  add({"", ADD(Rank), {x}, {rank}});
  for (DataLayout layout : kLayouts) add_blocks(layout);
  add_parts(x);
  add_pads();
#if NEWER_API
  add_newer_movements(x);
#endif
}

}  // namespace armnn::test
