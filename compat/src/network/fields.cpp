#include "network/fields.hpp"

#include <algorithm>
#include <cstring>
#include <typeinfo>

#include "basics/types.hpp"

namespace ulna::compat {
namespace {

using namespace armnn;
using Numbers = std::vector<double>;

template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};

/// Files spell it as the enum does, and Arm NN's name for it does not.
const char* name_of(ResizeMethod method) { return detail::NameAt(method, {"Bilinear", "NearestNeighbor"}); }

template <auto kNameOf, class E>
Field::Enum enum_at(E& value) {
  static_assert(std::is_same_v<std::underlying_type_t<E>, int>);
  return {&value, [](int number) { return kNameOf(static_cast<E>(number)); }};
}

Field::Copy coordinates(const OriginsDescriptor& views, const auto& of_view) {
  Field::Copy numbers;
  for (uint32_t view = 0; view < views.GetNumViews(); ++view) {
    numbers.insert(numbers.end(), of_view(view), of_view(view) + views.GetNumDimensions());
  }
  return numbers;
}

std::vector<Field> fields_of_views(const OriginsDescriptor& origins) {
  return {{"ConcatAxis", Field::Copy(1, origins.GetConcatAxis())},
          {"NumViews", Field::Copy(1, origins.GetNumViews())},
          {"Origins", coordinates(origins, [&](uint32_t view) { return origins.GetViewOrigin(view); })}};
}

std::vector<Field> fields_of_views(const ViewsDescriptor& views) {
  std::vector<Field> fields = fields_of_views(views.GetOrigins());
  fields[0] = {"Axis", Field::Copy(views.HasAxis() ? 1 : 0, views.GetAxis())};
  fields.push_back({"Sizes", coordinates(views.GetOrigins(), [&](uint32_t view) { return views.GetViewSizes(view); })});
  return fields;
}

}  // namespace

// clang-format off
#define F(Name, ...) Field{#Name, &d->m_##Name __VA_OPT__(,) __VA_ARGS__}
#define E(Name, NameOf, ...) Field{#Name, enum_at<NameOf>(d->m_##Name) __VA_OPT__(,) __VA_ARGS__}
#define LAYOUT E(DataLayout, GetDataLayoutName)
#define WINDOW F(PadLeft), F(PadRight), F(PadTop), F(PadBottom), F(StrideX), F(StrideY)
#define DEPTH F(PadFront), F(PadBack), F(StrideZ)
#define CONVOLUTION WINDOW, F(DilationX), F(DilationY), F(BiasEnabled)
#define POOLING E(PoolType, GetPoolingAlgorithmAsCString), WINDOW, F(PoolWidth), F(PoolHeight), \
    E(OutputShapeRounding, GetOutputShapeRoundingAsCString), E(PaddingMethod, GetPaddingMethodAsCString)
#define RESIZE F(TargetWidth), F(TargetHeight), F(AlignCorners), F(HalfPixelCenters), LAYOUT
#define RECURRENT F(CifgEnabled), F(PeepholeEnabled), F(ProjectionEnabled), F(LayerNormEnabled), \
    F(InputIntermediateScale), F(ForgetIntermediateScale), F(CellIntermediateScale), F(OutputIntermediateScale), \
    F(HiddenStateZeroPoint), F(HiddenStateScale)
#define FIELDS(Name, ...) \
  if (auto* d = dynamic_cast<Name##Descriptor*>(&const_cast<BaseDescriptor&>(descriptor))) return {__VA_ARGS__}

std::vector<Field> fields_of(const BaseDescriptor& descriptor) {
  FIELDS(Activation, E(Function, GetActivationFunctionAsCString, "activationFunction"), F(A), F(B));
  FIELDS(ArgMinMax, E(Function, GetArgMinMaxFunctionAsCString, "argMinMaxFunction"), F(Axis),
         E(Output_Type, GetDataTypeName));
  FIELDS(BatchMatMul, F(TransposeX), F(TransposeY), F(AdjointX), F(AdjointY), E(DataLayoutX, GetDataLayoutName),
         E(DataLayoutY, GetDataLayoutName));
  FIELDS(BatchNormalization, F(Eps), LAYOUT);
  FIELDS(BatchToSpaceNd, F(BlockShape), F(Crops), LAYOUT);
  FIELDS(BroadcastTo, F(BroadcastToShape));
  FIELDS(ChannelShuffle, F(NumGroups), F(Axis));
  FIELDS(Comparison, E(Operation, GetComparisonOperationAsCString));
  FIELDS(Convolution2d, CONVOLUTION, LAYOUT);
  FIELDS(Convolution3d, CONVOLUTION, DEPTH, F(DilationZ), LAYOUT);
  FIELDS(DepthwiseConvolution2d, CONVOLUTION, LAYOUT);
  FIELDS(DetectionPostProcess, F(MaxDetections), F(MaxClassesPerDetection), F(DetectionsPerClass), F(NmsScoreThreshold),
         F(NmsIouThreshold), F(NumClasses), F(UseRegularNms), F(ScaleX), F(ScaleY), F(ScaleW), F(ScaleH));
  FIELDS(ElementwiseBinary, E(Operation, GetBinaryOperationAsCString));
  FIELDS(ElementwiseUnary, E(Operation, GetUnaryOperationAsCString));
  FIELDS(FakeQuantization, F(Min), F(Max));
  FIELDS(Fill, F(Value));
  FIELDS(FullyConnected, F(BiasEnabled), F(TransposeWeightMatrix, "transposeWeightsMatrix"), F(ConstantWeights));
  FIELDS(Fused, F(NumInputSlots), F(NumOutputSlots), E(FusedKernelType, GetFusedTypeAsCString));
  FIELDS(Gather, F(Axis));
  FIELDS(InstanceNormalization, F(Gamma), F(Beta), F(Eps), LAYOUT);
  FIELDS(L2Normalization, F(Eps), LAYOUT);
  FIELDS(LogicalBinary, E(Operation, GetLogicalBinaryOperationAsCString));
  FIELDS(Lstm, F(ActivationFunc), F(ClippingThresCell), F(ClippingThresProj), F(TimeMajor), RECURRENT);
  FIELDS(Mean, F(Axis), F(KeepDims));
  FIELDS(Normalization, E(NormChannelType, GetNormalizationAlgorithmChannelAsCString),
         E(NormMethodType, GetNormalizationAlgorithmMethodAsCString), F(NormSize), F(Alpha), F(Beta), F(K), LAYOUT);
  FIELDS(Pad, F(PadList), F(PadValue), E(PaddingMode, GetPaddingModeAsCString));
  FIELDS(Permute, F(DimMappings));
  FIELDS(Pooling2d, POOLING, LAYOUT);
  FIELDS(Pooling3d, POOLING, DEPTH, F(PoolDepth), LAYOUT);
  FIELDS(PreCompiled, F(NumInputSlots), F(NumOutputSlots));
  FIELDS(QLstm, F(CellClip), F(ProjectionClip), RECURRENT);
  FIELDS(Reduce, F(KeepDims), F(vAxis, "axis"), E(ReduceOperation, GetReduceOperationAsCString));
  FIELDS(Reshape, F(TargetShape));
  FIELDS(Resize, E(Method, name_of), RESIZE);
  FIELDS(ResizeBilinear, RESIZE);
  FIELDS(ScatterNd, E(Function, GetScatterNdFunctionAsCString), F(InputEnabled), F(Axis), F(AxisEnabled));
  FIELDS(Slice, F(Begin), F(Size));
  FIELDS(Softmax, F(Beta), F(Axis));
  FIELDS(SpaceToBatchNd, F(BlockShape), F(PadList), LAYOUT);
  FIELDS(SpaceToDepth, F(BlockSize), LAYOUT);
  FIELDS(Stack, F(Axis), F(NumInputs), F(InputShape));
  FIELDS(StandIn, F(NumInputs), F(NumOutputs));
  FIELDS(StridedSlice, F(Begin), F(End), F(Stride), F(BeginMask), F(EndMask), F(ShrinkAxisMask), F(EllipsisMask),
         F(NewAxisMask), LAYOUT);
  FIELDS(Tile, F(Multiples));
  FIELDS(Transpose, F(DimMappings));
  FIELDS(TransposeConvolution2d, WINDOW, F(BiasEnabled), F(OutputShapeEnabled), F(OutputShape), LAYOUT);
  if (const auto* origins = dynamic_cast<const OriginsDescriptor*>(&descriptor)) return fields_of_views(*origins);
  if (const auto* views = dynamic_cast<const ViewsDescriptor*>(&descriptor)) return fields_of_views(*views);
  return {};
}
#undef E
#undef F
// clang-format on

Numbers Field::numbers() const {
  const auto all_of = [](const auto& list) { return Numbers(list.begin(), list.end()); };
  return std::visit(Overloaded{
                        [](const Copy& copy) { return copy; },
                        [](Enum field) {
                          int value = 0;
                          std::memcpy(&value, field.value, sizeof(value));
                          return Numbers(1, value);
                        },
                        [](detail::Margins* pairs) {
                          Numbers flat;
                          for (const auto& [before, after] : *pairs)
                            flat.insert(flat.end(), {1.0 * before, 1.0 * after});
                          return flat;
                        },
                        [&](TensorShape* shape) { return is_known(*shape) ? all_of(sizes_of(*shape)) : Numbers(); },
                        [&]<class T>(T* value) {
                          if constexpr (std::is_arithmetic_v<T>) {
                            return Numbers(1, *value);
                          } else {
                            return all_of(*value);
                          }
                        },
                    },
                    member);
}

void Field::assign(const Numbers& numbers) const {
  const auto sizes = [&] { return std::vector<unsigned>(numbers.begin(), numbers.end()); };
  const auto count = static_cast<unsigned>(numbers.size());
  std::visit(Overloaded{
                 [&](const Copy&) { fail(name, " cannot be assigned"); },
                 [&](Enum field) {
                   const int value = static_cast<int>(numbers.at(0));
                   std::memcpy(field.value, &value, sizeof(value));
                 },
                 [&](detail::Margins* pairs) {
                   if (count % 2 != 0) fail(name, " must hold pairs, but has ", count, " numbers");
                   pairs->clear();
                   for (unsigned i = 0; i < count; i += 2) pairs->emplace_back(numbers[i], numbers[i + 1]);
                 },
                 [&](TensorShape* shape) { *shape = count > 0 ? TensorShape(count, sizes().data()) : TensorShape(); },
                 [&](PermutationVector* axes) { *axes = PermutationVector(sizes().data(), count); },
                 [&]<class T>(std::vector<T>* list) { list->assign(numbers.begin(), numbers.end()); },
                 [&]<class T>(T* value) { *value = static_cast<T>(numbers.at(0)); },
             },
             member);
}

std::string Field::text() const {
  const Numbers values = numbers();
  if (const auto* field = std::get_if<Enum>(&member)) return field->name_of(static_cast<int>(values[0]));
  if (std::holds_alternative<bool*>(member)) return values[0] != 0 ? "true" : "false";
  if (std::holds_alternative<float*>(member)) return concat(values[0]);
  std::string list;
  for (const double value : values) list += concat(list.empty() ? "" : ",", static_cast<std::int64_t>(value));
  return std::holds_alternative<int*>(member) || std::holds_alternative<unsigned*>(member) ? list
                                                                                           : concat("[", list, "]");
}

}  // namespace ulna::compat

bool armnn::operator==(const BaseDescriptor& a, const BaseDescriptor& b) {
  using ulna::compat::Field;
  using ulna::compat::fields_of;
  return typeid(a) == typeid(b) && std::ranges::equal(fields_of(a), fields_of(b), {}, &Field::numbers, &Field::numbers);
}
