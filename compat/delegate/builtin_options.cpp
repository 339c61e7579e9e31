#include "builtin_options.hpp"

#include <flatbuffers/reflection_generated.h>

#include <algorithm>
#include <cstring>

#include "basics/text.hpp"
#include "tflite_schema_bfbs_generated.h"
#include "ulna/error.hpp"

namespace ulna::delegate {
namespace {

using enum schema::BuiltinOperator;
using Table = schema::BuiltinOptions;

/// The version of FULLY_CONNECTED that brought `quant_spec`.
constexpr int kPackedWeightsVersion = 15;

/// A struct's members follow from the fields that they fill. A bool, an int or a float is that, and an enum is an int.
/// A list of ints is eight of them and a count; a list of floats is a count and a pointer.
struct Layout {
  std::vector<schema::BuiltinOperator> operators;
  Table table;
  /// In the struct's order, up to the last that Ulna reads.
  std::vector<const char*> fields = {};
  /// The version of the operator that brought the last field, if TensorFlow Lite 2.5 lacks it.
  int last_field_version = 0;
};

const std::vector<Layout>& layouts() {
  constexpr const char* kActivation = "fused_activation_function";
  static const std::vector<Layout> all = {
      // The tensors say all that these structs do.
      {{ARG_MAX, ARG_MIN, CAST, SHAPE, SPARSE_TO_DENSE, SPLIT, SPLIT_V, UNIQUE}, Table::NONE},
      {{ADD}, Table::AddOptions, {kActivation}},
      {{AVERAGE_POOL_2D, L2_POOL_2D, MAX_POOL_2D},
       Table::Pool2DOptions,
       {"padding", "stride_w", "stride_h", "filter_width", "filter_height", kActivation}},
      {{BATCH_MATMUL}, Table::BatchMatMulOptions, {"adj_x", "adj_y"}},
      {{BUCKETIZE}, Table::BucketizeOptions, {"boundaries"}},
      {{CONCATENATION}, Table::ConcatenationOptions, {"axis", kActivation}},
      {{CONV_2D},
       Table::Conv2DOptions,
       {"padding", "stride_w", "stride_h", kActivation, "dilation_w_factor", "dilation_h_factor"}},
      {{CONV_3D, CONV_3D_TRANSPOSE},
       Table::Conv3DOptions,
       {"padding", "stride_w", "stride_h", "stride_d", "dilation_w_factor", "dilation_h_factor", "dilation_d_factor",
        kActivation}},
      {{CUMSUM}, Table::CumsumOptions, {"exclusive", "reverse"}},
      {{DEPTH_TO_SPACE}, Table::DepthToSpaceOptions, {"block_size"}},
      {{DEPTHWISE_CONV_2D},
       Table::DepthwiseConv2DOptions,
       {"padding", "stride_w", "stride_h", "depth_multiplier", kActivation, "dilation_w_factor", "dilation_h_factor"}},
      {{DIV}, Table::DivOptions, {kActivation}},
      {{EMBEDDING_LOOKUP_SPARSE}, Table::EmbeddingLookupSparseOptions, {"combiner"}},
      {{FAKE_QUANT}, Table::FakeQuantOptions, {"min", "max", "num_bits", "narrow_range"}},
      {{FULLY_CONNECTED},
       Table::FullyConnectedOptions,
       {kActivation, "weights_format", "keep_num_dims", "asymmetric_quantize_inputs"}},
      {{GATHER}, Table::GatherOptions, {"axis", "batch_dims"}},
      {{GELU}, Table::GeluOptions, {"approximate"}},
      {{L2_NORMALIZATION}, Table::L2NormOptions, {kActivation}},
      {{LEAKY_RELU}, Table::LeakyReluOptions, {"alpha"}},
      {{LOCAL_RESPONSE_NORMALIZATION}, Table::LocalResponseNormalizationOptions, {"radius", "bias", "alpha", "beta"}},
      {{MEAN, REDUCE_ALL, REDUCE_ANY, REDUCE_MAX, REDUCE_MIN, REDUCE_PROD, SUM}, Table::ReducerOptions, {"keep_dims"}},
      {{MIRROR_PAD}, Table::MirrorPadOptions, {"mode"}},
      {{MUL}, Table::MulOptions, {kActivation}},
      {{ONE_HOT}, Table::OneHotOptions, {"axis"}},
      {{PACK}, Table::PackOptions, {"values_count", "axis"}},
      {{RESHAPE}, Table::ReshapeOptions, {"new_shape"}},
      {{RESIZE_BILINEAR}, Table::ResizeBilinearOptions, {"align_corners", "half_pixel_centers"}},
      {{RESIZE_NEAREST_NEIGHBOR}, Table::ResizeNearestNeighborOptions, {"align_corners", "half_pixel_centers"}},
      {{REVERSE_SEQUENCE}, Table::ReverseSequenceOptions, {"seq_dim", "batch_dim"}},
      {{SOFTMAX}, Table::SoftmaxOptions, {"beta"}},
      {{SPACE_TO_DEPTH}, Table::SpaceToDepthOptions, {"block_size"}},
      {{SQUEEZE}, Table::SqueezeOptions, {"squeeze_dims"}},
      {{STRIDED_SLICE},
       Table::StridedSliceOptions,
       {"begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask", "offset"},
       8},
      {{SUB}, Table::SubOptions, {kActivation}},
      {{TRANSPOSE_CONV}, Table::TransposeConvOptions, {"padding", "stride_w", "stride_h", kActivation}, 4},
      {{UNPACK}, Table::UnpackOptions, {"num", "axis"}},
  };
  return all;
}

/// Walks through a C struct.
class Members {
 public:
  explicit Members(const void* start) : start_(static_cast<const char*>(start)) {}

  template <class T>
  T next() {
    offset_ = (offset_ + alignof(T) - 1) / alignof(T) * alignof(T);
    T value;
    std::memcpy(&value, start_ + std::exchange(offset_, offset_ + sizeof(T)), sizeof(T));
    return value;
  }

 private:
  const char* start_;
  std::size_t offset_ = 0;
};

flatbuffers::Offset<void> write_list(flatbuffers::FlatBufferBuilder& builder, const reflection::Field& field,
                                     Members& members) {
  if (field.type()->element() == reflection::Float) {
    const int count = members.next<int>();
    return builder.CreateVector(members.next<const float*>(), count).Union();
  }
  const auto values = members.next<std::array<std::int32_t, 8>>();
  return builder.CreateVector(values.data(), std::min<std::size_t>(members.next<int>(), values.size())).Union();
}

/// Returns whether the member is other than zero.
bool write_scalar(flatbuffers::FlatBufferBuilder& builder, const reflection::Field& field, Members& members) {
  const auto add = [&](auto value) {
    builder.AddElement(field.offset(), value);
    return value != 0;
  };
  switch (field.type()->base_type()) {
    case reflection::Bool: return add(members.next<std::uint8_t>());
    case reflection::Float: return add(members.next<float>());
    case reflection::Int: return add(members.next<std::int32_t>());
    default: break;
  }
  // In LiteRT these two enums start with a value for "unknown".
  const int shift = field.name()->str() == "padding" || field.name()->str() == "mode" ? 1 : 0;
  const int value = members.next<int>();
  if (value < shift) compat::fail<Error>("its ", field.name()->str(), " is not set");
  builder.AddElement(field.offset(), static_cast<std::int8_t>(value - shift));
  return value != 0;
}

}  // namespace

OptionsTable write_options(flatbuffers::FlatBufferBuilder& builder, const Node& node) {
  if (node.builtin_data == nullptr) return {};
  const auto layout = std::ranges::find_if(layouts(), [&](const Layout& candidate) {
    return std::ranges::count(candidate.operators, static_cast<schema::BuiltinOperator>(node.code)) > 0;
  });
  if (layout == layouts().end()) compat::fail<Error>("the delegate does not take this operator");
  if (layout->table == Table::NONE) return {};
  if (layout->table == Table::FullyConnectedOptions && node.version >= kPackedWeightsVersion)
    compat::fail<Error>("in version ", node.version, " its weights may be packed for one kind of kernel");

  const std::string name = compat::concat("ulna.tflite.schema.", schema::EnumNameBuiltinOptions(layout->table));
  // The generated array is not aligned.
  using Embedded = schema::ModelBinarySchema;
  static const std::vector<std::uint8_t> bytes(Embedded::data(), Embedded::data() + Embedded::size());
  const auto& fields = *reflection::GetSchema(bytes.data())->objects()->LookupByKey(name.c_str())->fields();
  Members members(node.builtin_data);
  // A list is alone in its table, and must be written before it.
  const reflection::Field& first = *fields.LookupByKey(layout->fields[0]);
  const bool is_list = first.type()->base_type() == reflection::Vector;
  const flatbuffers::Offset<void> list = is_list ? write_list(builder, first, members) : 0;
  const flatbuffers::uoffset_t start = builder.StartTable();
  builder.AddOffset(first.offset(), list);
  bool is_last_set = false;
  for (const char* field : layout->fields) {
    if (!is_list) is_last_set = write_scalar(builder, *fields.LookupByKey(field), members);
  }
  const flatbuffers::Offset<void> table = builder.EndTable(start);
  // An older TensorFlow Lite has malloc's padding there, which cannot be told from a value in a mislabelled file.
  if (is_last_set && node.version < layout->last_field_version) {
    compat::fail<Error>("its ", layout->fields.back(), " needs version ", layout->last_field_version,
                        " of the operator, but the file says ", node.version);
  }
  return {layout->table, table};
}

}  // namespace ulna::delegate
