// Tensors, descriptors, utility/ and armnnUtils/.
#define ARMNN_NUMERIC_CAST_TESTABLE
#define ARMNN_POLYMORPHIC_CAST_TESTABLE
#include <armnn/utility/NumericCast.hpp>
#include <armnn/utility/PolymorphicDowncast.hpp>
#include <armnn/utility/StringUtils.hpp>
#include <armnnUtils/DataLayoutIndexed.hpp>
#include <armnnUtils/FloatingPointConverter.hpp>
#include <armnnUtils/Permute.hpp>
#include <armnnUtils/TensorUtils.hpp>
#include <armnnUtils/Transpose.hpp>

#include "support.hpp"

namespace armnn::test {
namespace {

using namespace armnnUtils;

TEST(Tensors, ShapesMayBePartlyKnown) {
  TensorShape shape(Dimensionality::NotSpecified);
  EXPECT_THROW(shape.GetNumDimensions(), InvalidArgumentException);
  shape.SetNumDimensions(2);
  EXPECT_EQ(shape.GetNumElements(), 0U);
  shape.SetDimensionSize(0, 2);
  EXPECT_EQ(shape, TensorShape({2, 3}, {true, false}));
  EXPECT_EQ(shape.GetNumElements(), 2U);
  EXPECT_FALSE(shape.AreAllDimensionsSpecified());
  EXPECT_REFUSED(shape[1], InvalidArgumentException, "[2,?]");
  EXPECT_THROW(shape[2], InvalidArgumentException);
  EXPECT_EQ(TensorShape(Dimensionality::Scalar).GetNumElements(), 1U);
  EXPECT_THROW(TensorShape({1, 1, 1, 1, 1, 1}), InvalidArgumentException);
  EXPECT_REFUSED(floats({1 << 15, 1 << 15}).GetNumBytes(), InvalidArgumentException, "too large");
  EXPECT_THROW(ConstTensor(floats({3}), Floats(2)), InvalidArgumentException);
}

TEST(Tensors, Quantise) {
  EXPECT_EQ(Quantize<uint8_t>(1.25f, 0.5f, 10), 13);
  EXPECT_EQ(Quantize<int8_t>(-1.25f, 0.5f, 0), -3);
  EXPECT_EQ(Quantize<int32_t>(1e30f, 1, 0), 0x7fffffff);
  EXPECT_THROW(Quantize<int16_t>(1, 0, 0), InvalidArgumentException);
  EXPECT_EQ(Dequantize<uint8_t>(3, 0.5f, 10), -3.5f);
  const TensorInfo info({2, 2}, DataType::QSymmS8, {1, 0.5f}, 0);
  EXPECT_EQ(ToFloatArray(std::vector<int8_t>{1, 2, -3, 4}, info)[2], -1.5f);
  EXPECT_EQ(Permuted(info, {1, 0}).GetQuantizationDim().value(), 1U);
  EXPECT_FALSE(TensorInfo({1}, DataType::QAsymmU8, 1, 2).IsTypeSpaceMatch({{1}, DataType::QAsymmU8, 1, 3}));
}

TEST(Utilities, OptionalsHoldValuesAndReferences) {
  Optional<std::string> text = MakeOptional<std::string>(3U, 'a'), none;
  Optional<std::string&> reference = text.value();
  reference.value() += 'b';
  EXPECT_EQ(text.value(), "aaab");
  text = none;
  EXPECT_THROW(text.value(), BadOptionalAccessException);
  EXPECT_THROW(BackendOptions::Var(1).AsBool(), InvalidArgumentException);
}

TEST(Utilities, Descriptors) {
  EXPECT_TRUE(SliceDescriptor({1}, {2}) == SliceDescriptor({1}, {2}));
  EXPECT_TRUE(SliceDescriptor({1}, {2}) != SliceDescriptor({1, 2}, {}));
  EXPECT_TRUE(Convolution2dDescriptor() != DepthwiseConvolution2dDescriptor());
  const TensorShape shapes[] = {{2, 3}, {2, 4}, {2, 1}};
  EXPECT_EQ(CreateDescriptorForConcatenation(shapes, shapes + 3, 1).GetViewOrigin(2)[1], 7U);
  EXPECT_REFUSED(CreateDescriptorForConcatenation(shapes, shapes + 3, 0), InvalidArgumentException, "do not join");
  EXPECT_THROW(CreateDescriptorForConcatenation(shapes, shapes + 3, 2), InvalidArgumentException);
  EXPECT_THROW(CreateDescriptorForConcatenation(shapes, shapes + 1, 1), InvalidArgumentException);
  StridedSliceDescriptor slice({-2, 0}, {9, 0}, {1, -1});
  slice.m_BeginMask = slice.m_EndMask = 2;
  EXPECT_EQ(std::pair(slice.GetStartForAxis({5, 4}, 0), slice.GetStopForAxis({5, 4}, 0, 3)), std::pair(3, 5));
  EXPECT_EQ(std::pair(slice.GetStartForAxis({5, 4}, 1), slice.GetStopForAxis({5, 4}, 1, 3)), std::pair(3, -1));
  EXPECT_TRUE(BatchMatMulDescriptor::GetPermuteVec(DataLayout::NHWC, {1, 2, 3, 4}).IsEqual({0, 2, 1, 3}));
}

TEST(Utilities, PermuteAndTransposeAreInverses) {
  const TensorShape shape = {1, 2, 3};
  const PermutationVector mappings = {2, 0, 1};
  EXPECT_EQ(Permuted(shape, mappings), TensorShape({2, 3, 1}));
  EXPECT_EQ(TransposeTensorShape(shape, mappings), TensorShape({3, 1, 2}));
  const Floats values = {0, 1, 2, 3, 4, 5};
  Floats moved(6), back(6);
  Transpose(shape, mappings, values.data(), moved.data(), sizeof(float));
  EXPECT_EQ(moved, (Floats{0, 3, 1, 4, 2, 5}));
  Permute(shape, mappings, moved.data(), back.data(), sizeof(float));
  EXPECT_EQ(back, values);
  EXPECT_TRUE(mappings.IsInverse({1, 2, 0}) && !mappings.IsInverse(mappings));
  EXPECT_THROW(PermutationVector({0, 0}), InvalidArgumentException);
}

TEST(Utilities, Shapes) {
  const TensorShape nhwc = GetTensorShape(2, 3, 4, 5, DataLayout::NHWC),
                    nchw = GetTensorShape(2, 3, 4, 5, DataLayout::NCHW);
  EXPECT_EQ(nhwc, TensorShape({2, 4, 5, 3}));
  EXPECT_EQ(DataLayoutIndexed(DataLayout::NHWC).GetIndex(nhwc, 1, 2, 1, 3), 86U);
  EXPECT_EQ(DataLayoutIndexed(DataLayout::NCHW).GetIndex(nchw, 1, 2, 1, 3), 108U);
  EXPECT_EQ(DataLayoutIndexed(DataLayout::NCDHW).GetDepthIndex(), 2U);
  EXPECT_EQ(GetTensorInfo(1, 2, 3, 4, 5, DataLayout::NDHWC, DataType::Float32), floats({1, 3, 4, 5, 2}));
  EXPECT_EQ(ExpandDims({2, 3}, -1), TensorShape({2, 3, 1}));
  EXPECT_EQ(ReduceDims(ExpandDimsToRank({2, 1}, 4), 1), TensorShape({2, 1}));
  EXPECT_EQ(GetNumElementsBetween(nhwc, 1, 3), 20U);
  EXPECT_EQ(GetNumElementsAfter(nhwc, 3), 1U);
  EXPECT_THROW(GetUnsignedAxis(2, -3), InvalidArgumentException);
}

TEST(Utilities, NarrowFloatsRoundToEven) {
  const Floats values = {1, -2.5f, 1 + 0x1p-11f, 1 + 0x3p-11f, 2047.9f, 65519, 65520, 0x1p-24f, 0x1p-25f, -0.f};
  std::vector<uint16_t> halves(values.size());
  FloatingPointConverter::ConvertFloat32To16(values.data(), values.size(), halves.data());
  EXPECT_EQ(halves, (std::vector<uint16_t>{0x3c00, 0xc100, 0x3c00, 0x3c02, 0x6800, 0x7bff, 0x7c00, 1, 0, 0x8000}));
  int kept = 0;
  for (uint16_t bits = 0, back = 0; bits <= 0x7c00; kept += back == bits++) {
    float value = 0;
    FloatingPointConverter::ConvertFloat16To32(&bits, 1, &value);
    FloatingPointConverter::ConvertFloat32To16(&value, 1, &back);
  }
  EXPECT_EQ(kept, 0x7c01);

  Floats wide = {1 + 0x1p-8f, 1 + 0x3p-8f};
  FloatingPointConverter::ConvertFloat32ToBFloat16(wide.data(), 2, halves.data());
  FloatingPointConverter::ConvertBFloat16ToFloat32(halves.data(), 2, wide.data());
  EXPECT_EQ(wide, (Floats{1, 1 + 0x1p-6f}));
}

TEST(Utilities, CastsCheck) {
  EXPECT_EQ(numeric_cast<int8_t>(-128L), -128);
  EXPECT_THROW(numeric_cast<unsigned>(-1), std::bad_cast);
  EXPECT_THROW(numeric_cast<int>(0x80000000U), std::bad_cast);
  EXPECT_THROW(numeric_cast<uint8_t>(256.f), std::bad_cast);
  const std::shared_ptr<BaseDescriptor> fill = std::make_shared<FillDescriptor>(2.f);
  EXPECT_EQ(PolymorphicPointerDowncast<FillDescriptor>(fill)->m_Value, 2);
  EXPECT_THROW(PolymorphicDowncast<PadDescriptor*>(fill.get()), std::bad_cast);
}

TEST(Utilities, Strings) {
  using namespace stringUtils;
  EXPECT_EQ(StringConcat(StringTokenizer("a,,b:c\nd,", ",:"), "|"), "a|b|c|d|");
  EXPECT_EQ(StringConcat(StringTokenizer("a,,b", ",", false), "|"), "a||b|");
  std::string text = StringTrimCopy(" a a\n");
  StringReplaceAll(text, "a", "aa");
  EXPECT_EQ(text, "aa aa");
  EXPECT_TRUE(StringToBool(" True") && !StringToBool("0") && !StringToBool("maybe", false));
  EXPECT_THROW(StringToBool("maybe"), InvalidArgumentException);
}

}  // namespace
}  // namespace armnn::test
