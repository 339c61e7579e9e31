// What applications lean on besides results. The answers are for comparing two libraries.
#include <cxxabi.h>
#include <sys/wait.h>
#include <unistd.h>

#include <climits>
#include <iostream>
#include <sstream>

#include "case.hpp"

namespace armnn::test {
namespace {

template <class T>
void show(std::ostream& out, const T& value) {
  if constexpr (std::is_enum_v<T>)
    out << int(value);
  else if constexpr (requires { value.first; })
    out << value.first << ':' << value.second;
  else if constexpr (requires { value.size(); })
    for (const auto& item : value) show(out, item);
  else
    out << value;
  out << ' ';
}

template <class... T>
std::string text_of(const T&... values) {
  std::ostringstream out;
  (show(out, values), ...);
  return out.str();
}

void ask(const std::string& question, const std::function<std::string()>& answer) {
  const std::string text = apart(answer);
  // Of an exception, only the type must be the same.
  std::cout << question << '\t' << text.substr(0, text.find(": ")) << std::endl;
}

#define ASK(...) ask(#__VA_ARGS__, [&] { return text_of(__VA_ARGS__); })
#define DEFAULTS(Name, ...)      \
  ask(#Name "Descriptor", [] {   \
    const Name##Descriptor d;    \
    return text_of(__VA_ARGS__); \
  })
#define VALUES(Enum, ...)        \
  ask(#Enum, [] {                \
    using enum Enum;             \
    return text_of(__VA_ARGS__); \
  })
#define MARGINS d.m_PadLeft, d.m_PadRight, d.m_PadTop, d.m_PadBottom, d.m_DataLayout
#define GATES d.m_CifgEnabled, d.m_PeepholeEnabled, d.m_ProjectionEnabled, d.m_LayerNormEnabled
#define TARGET d.m_TargetWidth, d.m_TargetHeight, d.m_DataLayout, d.m_AlignCorners, d.m_HalfPixelCenters

void print_defaults() {
  DEFAULTS(Activation, d.m_Function, d.m_A, d.m_B);
  DEFAULTS(ArgMinMax, d.m_Function, d.m_Axis);
  DEFAULTS(BatchNormalization, d.m_Eps, d.m_DataLayout);
  DEFAULTS(BatchToSpaceNd, d.m_BlockShape, d.m_Crops, d.m_DataLayout);
  DEFAULTS(Comparison, d.m_Operation);
  DEFAULTS(Convolution2d, MARGINS, d.m_DilationX, d.m_DilationY, d.m_BiasEnabled);
  DEFAULTS(DepthwiseConvolution2d, MARGINS, d.m_DilationX, d.m_DilationY, d.m_BiasEnabled);
  ASK(Convolution2dDescriptor().m_StrideX, Convolution2dDescriptor().m_StrideY);
  ASK(DepthwiseConvolution2dDescriptor().m_StrideX, DepthwiseConvolution2dDescriptor().m_StrideY);
  DEFAULTS(DetectionPostProcess, d.m_MaxDetections, d.m_MaxClassesPerDetection, d.m_DetectionsPerClass,
           d.m_NmsScoreThreshold, d.m_NmsIouThreshold, d.m_NumClasses, d.m_UseRegularNms, d.m_ScaleX, d.m_ScaleY,
           d.m_ScaleW, d.m_ScaleH);
  DEFAULTS(ElementwiseUnary, d.m_Operation);
  DEFAULTS(FakeQuantization, d.m_Min, d.m_Max);
  DEFAULTS(Fill, d.m_Value);
  DEFAULTS(FullyConnected, d.m_BiasEnabled, d.m_TransposeWeightMatrix);
  DEFAULTS(Gather, d.m_Axis);
  DEFAULTS(InstanceNormalization, d.m_Gamma, d.m_Beta, d.m_Eps, d.m_DataLayout);
  DEFAULTS(L2Normalization, d.m_Eps, d.m_DataLayout);
  DEFAULTS(Lstm, GATES, d.m_ActivationFunc, d.m_ClippingThresCell, d.m_ClippingThresProj);
  DEFAULTS(Mean, d.m_Axis, d.m_KeepDims);
  DEFAULTS(Normalization, d.m_NormChannelType, d.m_NormMethodType, d.m_NormSize, d.m_Alpha, d.m_Beta, d.m_K,
           d.m_DataLayout);
  DEFAULTS(Origins, d.GetNumViews(), d.GetNumDimensions(), d.GetConcatAxis());
  DEFAULTS(Pad, d.m_PadList, d.m_PadValue);
  DEFAULTS(Permute, d.m_DimMappings.GetSize());
  DEFAULTS(Pooling2d, MARGINS, d.m_PoolType, d.m_PoolWidth, d.m_PoolHeight, d.m_StrideX, d.m_StrideY,
           d.m_OutputShapeRounding, d.m_PaddingMethod);
  DEFAULTS(PreCompiled, d.m_NumInputSlots, d.m_NumOutputSlots);
  DEFAULTS(QLstm, GATES, d.m_CellClip, d.m_ProjectionClip, d.m_InputIntermediateScale, d.m_ForgetIntermediateScale,
           d.m_CellIntermediateScale, d.m_OutputIntermediateScale, d.m_HiddenStateZeroPoint, d.m_HiddenStateScale);
  DEFAULTS(Reshape, d.m_TargetShape.GetNumDimensions());
  DEFAULTS(Resize, TARGET, d.m_Method);
  DEFAULTS(ResizeBilinear, TARGET);
  DEFAULTS(Slice, d.m_Begin, d.m_Size);
  DEFAULTS(Softmax, d.m_Beta, d.m_Axis);
  DEFAULTS(SpaceToBatchNd, d.m_BlockShape, d.m_PadList, d.m_DataLayout);
  DEFAULTS(SpaceToDepth, d.m_BlockSize, d.m_DataLayout);
  DEFAULTS(Stack, d.m_Axis, d.m_NumInputs, d.m_InputShape.GetNumDimensions());
  DEFAULTS(StandIn, d.m_NumInputs, d.m_NumOutputs);
  DEFAULTS(StridedSlice, d.m_Begin, d.m_End, d.m_Stride, d.m_BeginMask, d.m_EndMask, d.m_ShrinkAxisMask,
           d.m_EllipsisMask, d.m_NewAxisMask, d.m_DataLayout);
  DEFAULTS(Transpose, d.m_DimMappings.GetSize());
  DEFAULTS(TransposeConvolution2d, MARGINS, d.m_StrideX, d.m_StrideY, d.m_BiasEnabled, d.m_OutputShapeEnabled,
           d.m_OutputShape);
  DEFAULTS(Views, d.GetNumViews(), d.GetNumDimensions());
}

void print_enums() {
  VALUES(ActivationFunction, Sigmoid, TanH, Linear, ReLu, BoundedReLu, SoftReLu, LeakyReLu, Abs, Sqrt, Square, Elu,
         HardSwish);
  VALUES(ArgMinMaxFunction, Min, Max);
  VALUES(ComparisonOperation, Equal, Greater, GreaterOrEqual, Less, LessOrEqual, NotEqual);
  VALUES(Compute, Undefined, CpuRef, CpuAcc, GpuAcc);
  VALUES(DataLayout, NCHW, NHWC);
  VALUES(DataType, Float16, Float32, QAsymmU8, Signed32, Boolean, QSymmS16);
  ASK(DataType::QSymmS8, DataType::QAsymmS8, DataType::BFloat16);
  VALUES(Dimensionality, NotSpecified, Specified, Scalar);
  VALUES(LogSeverity, Trace, Debug, Info, Warning, Error, Fatal);
  VALUES(NormalizationAlgorithmChannel, Across, Within);
  VALUES(NormalizationAlgorithmMethod, LocalBrightness, LocalContrast);
  VALUES(OutputShapeRounding, Floor, Ceiling);
  VALUES(PaddingMethod, IgnoreValue, Exclude);
  VALUES(PoolingAlgorithm, Max, Average, L2);
  VALUES(ResizeMethod, Bilinear, NearestNeighbor);
  VALUES(ShapeInferenceMethod, ValidateOnly, InferAndValidate);
  VALUES(Status, Success, Failure);
  VALUES(UnaryOperation, Abs, Exp, Sqrt, Rsqrt, Neg);
}

void print_tensors() {
  const TensorShape empty, plain({2, 3}), scalar(Dimensionality::Scalar), unknown(Dimensionality::NotSpecified),
      partial({2, 0, 3}, {true, false, true});
  ASK(empty.GetNumDimensions(), empty.GetNumElements(), empty.GetDimensionality());
  ASK(scalar.GetNumDimensions(), scalar.GetNumElements(), scalar[0]);
  ASK(partial.GetNumElements(), partial.AreAllDimensionsSpecified(), partial.IsAtLeastOneDimensionSpecified());
  ASK(plain == TensorShape({2, 3}), plain == TensorShape({2, 3, 1}), scalar == TensorShape({1}));
  ASK(plain[2]);
  ASK(partial[1]);
  ASK(unknown.GetNumDimensions());
  ASK(unknown.GetNumElements());
  ASK(TensorShape(0u).GetNumDimensions());
  ASK(TensorShape({1, 1, 1, 1, 1, 1, 1}).GetNumDimensions());
  ASK(PermutationVector({0, 0}).GetSize());
  ASK(PermutationVector({0, 2}).GetSize());
  const TensorInfo bytes(plain, DataType::QAsymmU8, 0.5, 3),
      axes(plain, DataType::QSymmS8, std::vector<float>{1, 2}, 0);
  ASK(TensorInfo().GetDataType(), TensorInfo().GetNumBytes(), TensorInfo().GetQuantizationScale());
  ASK(TensorInfo(plain, DataType::Float32).GetQuantizationScale());
  ASK(bytes.GetNumBytes(), bytes.IsQuantized(), bytes.HasPerAxisQuantization(), bytes.GetQuantizationScales());
  ASK(axes.HasPerAxisQuantization(), axes.GetQuantizationOffset(), axes.GetQuantizationDim().value());
  ASK(bytes.GetQuantizationDim().value());
  ASK(bytes.IsTypeSpaceMatch(TensorInfo(plain, DataType::QAsymmU8, 0.5, 4)),
      bytes.IsTypeSpaceMatch(TensorInfo({7}, DataType::QAsymmU8, 0.5, 3)));
  ASK(ConstTensor(bytes, std::vector<float>(6)).GetNumBytes());
  ASK(int(Quantize<uint8_t>(1.25, 0.5, 3)), int(Quantize<uint8_t>(-9, 0.5, 3)), Dequantize<uint8_t>(7, 0.5, 3));
}

/// Runs x + y, after `spoil` has changed the sum's layer.
void mistake(const std::string& question, const std::function<void(INetwork&, IConnectableLayer&)>& spoil) {
  ask(question, [&] {
    IConnectableLayer* sum = nullptr;
    const Data x = noise({2, 3});
    const Case c{"", {"", "", [&](INetwork& n, const Constants&) { return sum = n.AddAdditionLayer(); }}, {x, x}, {x}};
    const INetworkPtr network = build(c);
    spoil(*network, *sum);
    return text_of(run(c, *network, "CpuRef").size());
  });
}

#define MISTAKE(question, ...) \
  mistake(question, []([[maybe_unused]] INetwork& n, [[maybe_unused]] IConnectableLayer& sum) { __VA_ARGS__; })

void print_mistakes() {
  MISTAKE("no mistake", {});
  MISTAKE("an open input", sum.GetInputSlot(1).GetConnection()->Disconnect(sum.GetInputSlot(1)));
  MISTAKE("a wrong shape", sum.GetOutputSlot(0).SetTensorInfo({{2, 4}, DataType::Float32}));
  MISTAKE("a wrong type", sum.GetInputSlot(1).GetConnection()->SetTensorInfo({{2, 3}, DataType::QAsymmU8, 1, 0}));
  MISTAKE("a slot that is not there", sum.GetInputSlot(2));
  MISTAKE("an output slot that is not there", sum.GetOutputSlot(1));
  MISTAKE("a slot connected twice", sum.GetInputSlot(0).GetConnection()->Connect(sum.GetInputSlot(1)));
  MISTAKE("an input id used twice", n.AddInputLayer(10));
  MISTAKE("an output id used twice", n.AddOutputLayer(20));
  MISTAKE("an input without a TensorInfo", sum.GetInputSlot(1).GetConnection()->Disconnect(sum.GetInputSlot(1)),
          n.AddInputLayer(5)->GetOutputSlot(0).Connect(sum.GetInputSlot(1)));
  MISTAKE("a layer without a TensorInfo", IConnectableLayer* floor = n.AddFloorLayer();
          IInputSlot& output = *sum.GetOutputSlot(0).GetConnection(0);
          sum.GetOutputSlot(0).Disconnect(output), sum.GetOutputSlot(0).Connect(floor->GetInputSlot(0)),
          floor->GetOutputSlot(0).Connect(output));
  MISTAKE("a bias that is missing", const float one = 1; n.AddFullyConnectedLayer(
      WITH(FullyConnected, d.m_BiasEnabled = true), ConstTensor({{1, 1}, DataType::Float32}, &one), EmptyOptional()));
  MISTAKE("an unknown backend",
          if (!Optimize(n, {"Nowhere"}, runtime().GetDeviceSpec())) throw NullPointerException(""));
  MISTAKE("no backend", Optimize(n, {}, runtime().GetDeviceSpec()));
}

}  // namespace

std::string apart(const std::function<std::string()>& work) {
  int ends[2];
  if (pipe(ends) != 0) throw std::runtime_error("there is no pipe");
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    std::string text;
    try {
      text = work();
    } catch (const std::exception& error) {
      text = abi::__cxa_demangle(typeid(error).name(), nullptr, nullptr, nullptr) + std::string(": ") + error.what();
    }
    _exit(::write(ends[1], text.data(), std::min<size_t>(text.size(), PIPE_BUF)) < 0);
  }
  close(ends[1]);
  std::string text(PIPE_BUF, ' ');
  text.resize(std::max<ssize_t>(0, ::read(ends[0], text.data(), text.size())));
  close(ends[0]);
  int status = 0;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0 ? text : "it crashes";
}

void print_behaviour() {
  print_defaults();
  print_enums();
  print_tensors();
  print_mistakes();
}

}  // namespace armnn::test
